#include "chain/stack.h"

#include <algorithm>
#include <cmath>

#include "runtime/aligned.h"
#include "simd/kernels.h"

namespace discern {
namespace {

// Stopping EM early keeps the weights spread.
constexpr int kSteps = 60;
constexpr int kPruningStep = 55;
constexpr double kLeastWeight = 0.02;

}  // namespace

DensityStack stack_densities(const std::vector<Span<double>>& candidates) {
  const simd::MixtureKernels& kernels = simd::kernels().mixture;
  const std::size_t size = candidates.size();
  const std::size_t rows = candidates.front().size();
  const std::size_t padded = round_up(rows, simd::kMixtureRowStep);
  // Each row's densities over their sum, which has the logarithm `log_sums`.
  AlignedVector<double> densities(padded * size);
  AlignedVector<double> log_sums(padded);
  for (std::size_t c = 0; c < size; ++c) {
    std::transform(candidates[c].begin(), candidates[c].end(), &densities[c * padded],
                   [](double value) { return std::max(value, -1e100); });
  }
  kernels.normalise(densities.data(), padded, size, log_sums.data());
  for (double& density : densities) density += 1e-30;

  DensityStack stack{std::vector<double>(size, 1), std::vector<double>(rows)};
  AlignedVector<double> mixed(padded);
  const auto mix = [&] {
    const double zero = 0;
    kernels.linear_terms({densities.data(), padded, size}, {stack.weights.data(), size, 1}, &zero,
                         mixed.data());
  };
  for (int step = 1; step <= kSteps; ++step) {
    mix();
    for (std::size_t i = 0; i < padded; ++i) mixed[i] = i < rows ? 1 / mixed[i] : 0;
    std::vector<double> factors(size);
    kernels.add_inner_products({densities.data(), padded, size}, {mixed.data(), padded, 1}, padded,
                               1 / static_cast<double>(rows), factors.data(), size);
    for (std::size_t c = 0; c < size; ++c) {
      stack.weights[c] *= factors[c];
      if (step == kPruningStep && stack.weights[c] < kLeastWeight) stack.weights[c] = 0;
    }
  }
  mix();
  for (std::size_t i = 0; i < rows; ++i) {
    stack.log_densities[i] = log_sums[i] + std::log(mixed[i]);
    stack.score += stack.log_densities[i] / static_cast<double>(rows);
  }
  return stack;
}

}  // namespace discern
