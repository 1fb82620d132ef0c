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

std::vector<std::size_t> sorted_rows(const double* x, std::size_t count);

// A column as the rules see it. Ties would pull a cross-validated bandwidth to 0, so each tied
// value is spread evenly over the gap to its neighbours.
struct Smoothed {
  // In the order of the recorded values, with weights that sum to 1, and where each came from.
  std::vector<double> values;
  std::vector<double> weights;
  std::vector<std::size_t> rows;
  bool is_weighted = false;
  double count = 0;  // Kish's effective number of rows.
  double centre = 0;
  // The fences lie so far out, three times the width of the central 90%, that only gross outliers
  // are beyond them. The spread is the standard deviation of the other values.
  double lower_fence = 0;
  double upper_fence = 0;
  double spread = 0;
  // The spread, or less if the values fall into narrow clusters; and the widest gap between such
  // clusters, in their own spreads.
  double local_spread = 0;
  double separation = 0;
  // The smallest bandwidth that hides the column's rounding, and the share of rows that are tied.
  double least = 0;
  double tied = 0;

  // As above, at rising probabilities, while the values are sorted.
  std::vector<double> quantiles(std::vector<double> probabilities) const;
};

// A `stream` other than 0 shuffles each tie, which keeps the offsets of different columns
// unrelated.
Smoothed smooth_column(const double* x, const double* weights, std::size_t count,
                       std::size_t stream);

}  // namespace discern::kde
