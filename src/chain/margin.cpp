#include "chain/margin.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "simd/kernels.h"

namespace discern {
namespace {

// For a standard normal score, the chance of lying a distance d past an end knot falls about as
// d^-index. Under a straight margin a class may be as wide as the column's range, and must still
// have a mean.
double tail_index(const Margin& margin, double edge) {
  return margin.knots.size() == 2 ? edge * edge : 4;
}

double slope_of(const Margin& margin, std::size_t piece) {
  return (margin.scores[piece + 1] - margin.scores[piece]) /
         (margin.knots[piece + 1] - margin.knots[piece]);
}

}  // namespace

void Margin::apply(const double* x, std::size_t count, double* z, double* log_jacobian) const {
  std::array<double, 128> slopes;
  for (std::size_t first = 0; first < count; first += slopes.size()) {
    const std::size_t size = std::min(slopes.size(), count - first);
    for (std::size_t i = first; i < first + size; ++i) {
      const double value = x[i];
      const std::size_t piece = find_piece(knots, value);
      const double slope = slopes[i - first] = slope_of(*this, piece);
      if (value >= knots.front() && value <= knots.back()) {
        z[i] = scores[piece] + slope * (value - knots[piece]);
        continue;
      }
      const std::size_t end = value < knots.front() ? 0 : knots.size() - 1;
      const double edge = scores[end];
      const double index = tail_index(*this, edge);
      const double scaled = (value - knots[end]) * slope * edge / index;
      const double growth = std::log1p(std::min(scaled, std::numeric_limits<double>::max()));
      z[i] = std::copysign(std::sqrt(edge * edge + 2 * index * growth), edge);
      log_jacobian[i] += std::log(edge / z[i]) - growth;
    }
    simd::kernels().math.log(slopes.data(), size);
    for (std::size_t i = 0; i < size; ++i) log_jacobian[first + i] += slopes[i];
  }
}

double Margin::invert(double z) const {
  const std::size_t piece = find_piece(scores, z);
  const double run = (knots[piece + 1] - knots[piece]) / (scores[piece + 1] - scores[piece]);
  if (z >= scores.front() && z <= scores.back()) return knots[piece] + (z - scores[piece]) * run;
  const std::size_t end = z < 0 ? 0 : knots.size() - 1;
  const double edge = scores[end];
  const double index = tail_index(*this, edge);
  const double growth = std::min((z * z - edge * edge) / (2 * index), 100.0);
  return knots[end] + std::expm1(growth) * index * run / edge;
}

}  // namespace discern
