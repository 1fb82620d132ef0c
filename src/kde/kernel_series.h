#pragma once

// Gaussian sums over a crowded cell, from a power series about its centre. With d a point's offset
// from the centre and t the query's,
//   exp(-|t - d|^2 / 2) = exp(-|t|^2 / 2) exp(-|d|^2 / 2) exp(t . d),
// and the series of the last factor separates t from d, so the sum over d is taken once.

#include <cstddef>

#include "kde/kernel_index.h"

namespace discern::kde {

// In bandwidths: wide enough for few cells to be in reach, and narrow enough for their series to
// hold to about 1e-7.
constexpr double cell_width(std::size_t dimension) { return dimension == 1 ? 1.0 : 2.0; }

constexpr std::size_t series_size(std::size_t dimension) {
  return dimension == 1 ? simd::kSeriesTerms : simd::kSeriesTerms * simd::kSeriesTerms;
}

// Fewer points are summed as quickly as their series.
constexpr std::size_t least_cell_count(std::size_t dimension) { return dimension == 1 ? 32 : 96; }

struct Approximation {
  double value;
  double error;  // A bound on it, which is infinite where the series is of no use.
};

// Writes the series of a leaf to `coefficients`, which are 0.
void expand(const Index& index, const double* leaf, double* coefficients);

// The leaf's sum of weight * exp((shift - |z - point|^2) / 2).
Approximation series_density(const Index& index, const double* leaf, const double* z, double shift);

// In one dimension, the leaf's sum of weight * Phi(z - point).
Approximation series_cdf(const Index& index, const double* leaf, double z);

// Keeps the errors of the series used in one sum within a share of that sum.
class ErrorBudget {
 public:
  explicit ErrorBudget(double share) : share_(share) {}

  // A cell may take half of what is left, so that some remains for those after it.
  bool accept(const Approximation& cell, double sum_so_far) {
    const bool affordable = 2 * cell.error <= share_ * (sum_so_far + cell.value) - spent_;
    if (affordable) spent_ += cell.error;
    return affordable;
  }
  void rescale(double factor) { spent_ *= factor; }

 private:
  double share_;
  double spent_ = 0;
};

}  // namespace discern::kde
