#pragma once

// Reflecting the kernels in the bounds is the same as summing over the mirror images of the query.

#include <cstddef>
#include <vector>

#include "kde/kernel_estimate.h"

namespace discern::kde {

class Images {
 public:
  explicit Images(const Estimate& estimate);

  // The columns that have a bound.
  const std::vector<std::size_t>& columns() const { return columns_; }
  bool is_inside(const MatrixView& x, std::size_t row) const;

  // The square of how many bandwidths past the bounds a Gaussian kernel's images can matter, once
  // those summed so far have a mean of exp(log_mean). An image g outside along any column is at
  // least g from every point.
  double square_reach(double log_mean) const;
  // Whether a short list takes in every image that matters within this reach.
  bool covers(double square_reach) const;
  // At least as many combinations as a long list of this reach would make.
  double most_within(double square_reach) const;

  // Lists the row's images along each column, and returns how many combinations they make. Unless
  // `long_list`, it stops at widest_reach().
  double list(const MatrixView& x, std::size_t row, double square_reach, bool long_list = false);
  // The row's own value in the b-th of columns(), and then its images, in the units of the data.
  std::vector<double>& along(std::size_t b) { return values_[b]; }
  // Steps through the combinations other than the row itself, as an odometer does, and writes each
  // in whitened units.
  bool next(double* z);

 private:
  // Both are in bandwidths.
  double width(std::size_t j) const;
  double widest_reach(std::size_t j) const;

  const Estimate& estimate_;
  std::vector<std::size_t> columns_;
  std::vector<std::vector<double>> values_;
  std::vector<std::size_t> choice_;
  std::vector<double> image_;
};

// For a Gaussian kernel with correlation, the log of the mean profile over all images of a row,
// however far they lie. It visits every point, so it is for rows with too many images to list.
double log_mean_over_far_images(const Estimate& estimate, const MatrixView& x, std::size_t row,
                                Team& team);

}  // namespace discern::kde
