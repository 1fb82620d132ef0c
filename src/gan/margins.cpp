#include "gan/margins.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/sort.h"

namespace discern::gan {
namespace {

// Hastings' rational approximation, within 4.5e-4. Draws go back by a map that is matched to the
// generator, so the error cannot reach them.
double rough_normal_quantile(double p) {
  const double t = std::sqrt(-2 * std::log(std::min(p, 1 - p)));
  const double above = 2.515517 + t * (0.802853 + t * 0.010328);
  const double below = 1 + t * (1.432788 + t * (0.189269 + t * 0.001308));
  return std::copysign(t - above / below, p - 0.5);
}

}  // namespace

void Knots::apply(double* points, std::size_t size) const {
  constexpr std::size_t kBlock = 16;
  for (; size >= kBlock; size -= kBlock, points += kBlock) {
    std::array<std::size_t, kBlock> places{};
    count_up_to({x + 1, count - 1}, {points, kBlock}, places.data());
    for (std::size_t k = 0; k < kBlock; ++k) points[k] = after(places[k], points[k]);
  }
  for (std::size_t k = 0; k < size; ++k) points[k] = after(find(points[k]), points[k]);
}

double Margin::normal_score(double x, double place) const {
  if (std::isnan(x)) return x;
  const double half = 0.4999 * grid.step;
  std::size_t i = cdf.find(x + half);
  const double upper = cdf.after(i, x + half);
  // The limit from the left, which leaves out a point mass.
  while (i > 0 && cdf.x[i] >= x - half) --i;
  const double lower = cdf.after(i, x - half);
  return rough_normal_quantile(
      std::clamp(lower + place * (upper - lower), 0.5 / rows, 1 - 0.5 / rows));
}

std::vector<double> Margin::match(std::vector<double> scores) const {
  sort_numbers(scores);
  std::vector<double> quantiles(cdf.count);
  const std::size_t last = scores.size() - 1;
  for (std::size_t k = 0; k < cdf.count; ++k) {
    const double place = cdf.y[k] * static_cast<double>(last);
    const std::size_t i = static_cast<std::size_t>(place);
    const double next = scores[std::min(i + 1, last)];
    const double share = place - static_cast<double>(i);
    quantiles[k] = std::min(scores[i] + share * (next - scores[i]), next);
  }
  return quantiles;
}

}  // namespace discern::gan
