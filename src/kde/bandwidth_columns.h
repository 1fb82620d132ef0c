#pragma once

// What the bandwidth rules need to know of each column. Weights are positive, only their ratios
// matter, and null weights are equal.

#include <cstddef>
#include <vector>

namespace discern::kde {

// With equal weights, the usual standard deviation.
double weighted_sd(const double* x, const double* weights, std::size_t count);

// Each value stands at the middle of its weight, and the first and last at 0 and 1: type 7.
std::vector<double> quantiles(const double* x, const double* weights, std::size_t count,
                              std::vector<double> probabilities);

struct ColumnProfile {
  double centre;
  // The fences lie so far out, three times the width of the central 90%, that only gross outliers
  // are beyond them. The spread is the standard deviation of the other values.
  double lower_fence;
  double upper_fence;
  double spread;
  // The spread within clusters, where a gap between them is 80 times as long, and otherwise NaN.
  double within;
  // The distinct values.
  std::vector<double> levels;
};

// Also writes each row's place among the levels, from 1, to `ranks`.
ColumnProfile profile_column(const double* x, const double* weights, std::size_t count, int* ranks);

}  // namespace discern::kde
