#include "kde/kernel_draws.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "runtime/random.h"
#include "runtime/span.h"

namespace discern::kde {
namespace {

using simd::Profile;

constexpr std::size_t kBlock = 256;

// The distance of a draw from a compact kernel's centre, over its radius. For the profile
// (1 - r^a)^b, r^a follows B(p / a, b + 1): a product of draws from B(p / a + i, 1), i <= b.
double draw_distance(Profile profile, std::size_t dimension, Random& random) {
  const int a = profile == Profile::kTriangular ? 1 : 2;
  const int b = profile == Profile::kUniform ? 0 : (profile == Profile::kBiweight ? 2 : 1);
  double log_distance = 0;
  for (int i = 0; i <= b; ++i) {
    log_distance += std::log(random.uniform()) / (static_cast<double>(dimension) + a * i);
  }
  return std::exp(log_distance);
}

// Draws from the kernel of unit covariance, as the first `count` rows of a block.
void draw_noise(const Estimate& estimate, std::size_t count, Random& random, double* noise) {
  const std::size_t dimension = estimate.rows.cols;
  for (std::size_t j = 0; j < dimension; ++j) {
    for (std::size_t i = 0; i < count; ++i) noise[j * count + i] = random.normal();
  }
  for (std::size_t i = 0; !estimate.is_gaussian() && i < count; ++i) {
    double square = 1e-300;
    for (std::size_t j = 0; j < dimension; ++j)
      square += noise[j * count + i] * noise[j * count + i];
    const double scale =
        estimate.radius * draw_distance(estimate.profile, dimension, random) / std::sqrt(square);
    for (std::size_t j = 0; j < dimension; ++j) noise[j * count + i] *= scale;
  }
}

}  // namespace

void reflect(double* x, std::size_t count, double lower, double upper) {
  const double width = upper - lower;
  const double bound = std::isfinite(lower) ? lower : upper;
  for (std::size_t i = 0; i < count; ++i) {
    if (x[i] >= lower && x[i] <= upper) continue;
    x[i] = std::isfinite(width)
               ? std::min(upper, lower + std::fabs(std::remainder(x[i] - lower, 2 * width)))
               : bound - (x[i] - bound);
  }
}

void draw(const Estimate& estimate, std::size_t rows, std::uint64_t seed, Team& team, double* out) {
  const MatrixView& x = estimate.rows;
  std::vector<double> steps(estimate.weights == nullptr ? 0 : x.rows);
  std::partial_sum(estimate.weights, estimate.weights + steps.size(), steps.begin());
  const auto pick_row = [&](Random& random) -> std::size_t {
    if (steps.empty()) return random.below(x.rows);
    const double level = random.uniform() * steps.back();
    return count_up_to({steps.data(), steps.size() - 1}, level);
  };
  const std::vector<double> zeros(x.cols);
  const std::vector<double> ones(x.cols, 1);
  const Whitening correlate = {zeros.data(), ones.data(), estimate.mix};
  team.expect(rows);
  team.for_blocks(rows, kBlock, [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    const std::size_t count = end - begin;
    Random random(seed, "kernel draws", begin);
    std::vector<std::size_t> picks(count);
    for (std::size_t& pick : picks) pick = pick_row(random);
    std::vector<double> noise(count * x.cols);
    draw_noise(estimate, count, random, noise.data());
    correlate.apply({noise.data(), count, x.cols}, 0, count, out + begin, rows);
    for (std::size_t j = 0; j < x.cols; ++j) {
      double* const column = out + j * rows + begin;
      const double bandwidth = estimate.whitening.bandwidth[j];
      for (std::size_t i = 0; i < count; ++i) column[i] = x(picks[i], j) + bandwidth * column[i];
      if (estimate.lower != nullptr) reflect(column, count, estimate.lower[j], estimate.upper[j]);
    }
    team.advance(count);
  });
}

}  // namespace discern::kde
