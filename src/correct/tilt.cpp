#include "correct/tilt.h"

#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "runtime/sort.h"
#include "simd/kernels.h"

namespace discern {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double mean_of(const std::vector<double>& x) {
  return std::reduce(x.begin(), x.end()) / static_cast<double>(x.size());
}

double squared_standard_error(const std::vector<double>& x) {
  const double mean = mean_of(x);
  double squares = 0;
  for (const double value : x) squares += (value - mean) * (value - mean);
  return squares / static_cast<double>(x.size() * (x.size() - 1));
}

std::vector<double> apply_tilt(const Tilt& tilt, ScoredRows rows) {
  std::vector<double> tilted(rows.log_weights.size());
  for (std::size_t i = 0; i < tilted.size(); ++i)
    tilted[i] = tilt.apply(rows.log_weights[i], rows.log_ratios[i]);
  return tilted;
}

}  // namespace

Weights::Weights(Span<double> log_weights) : values(log_weights.begin(), log_weights.end()) {
  const double top = *std::max_element(values.begin(), values.end());
  // The bound keeps squares clear of subnormal numbers, which are slow.
  for (double& value : values) value = std::max(value - top, -300.0);
  simd::kernels().math.exp(values.data(), values.size());
  const double mean = mean_of(values);
  for (double& value : values) value /= mean;
  log_mean = top + std::log(mean);
}

double lowest_cap(std::vector<double> log_weights, const CapLimits& limits) {
  sort_numbers(log_weights);
  const std::size_t count = log_weights.size();
  const std::vector<double> weights = Weights(log_weights).values;
  // The sum of the weights if they are capped at each.
  std::vector<double> masses(count);
  std::partial_sum(weights.begin(), weights.end(), masses.begin());
  for (std::size_t i = 0; i < count; ++i)
    masses[i] += static_cast<double>(count - 1 - i) * weights[i];
  std::size_t cap = count - 1;
  while (cap > 0 &&
         weights[cap] * static_cast<double>(count) > limits.most_candidates * masses[cap])
    --cap;
  const double needed = (1 - limits.lost_mass) * masses[cap];
  while (cap > 0 && masses[cap - 1] >= needed) --cap;
  return log_weights[cap];
}

SettledTilt settle_tilt(double step, double ceiling, ScoredRows pool, const CapLimits& limits,
                        double least_kept) {
  const Weights before(pool.log_weights);
  Tilt tilt{step, ceiling, -kInfinity, kInfinity};
  tilt.cap = lowest_cap(apply_tilt(tilt, pool), limits);
  tilt.floor = Weights(apply_tilt(tilt, pool)).log_mean - before.log_mean + std::log(least_kept);

  const Weights after(apply_tilt(tilt, pool));
  std::vector<double> changes(after.values.size());
  double squares = 0;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    changes[i] = after.values[i] - before.values[i];
    squares += after.values[i] * after.values[i];
  }
  return {tilt, after.log_mean, squares / static_cast<double>(changes.size()),
          after.log_mean - before.log_mean, squared_standard_error(changes)};
}

}  // namespace discern
