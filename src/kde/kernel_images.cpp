#include "kde/kernel_images.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/cholesky.h"

namespace discern::kde {
namespace {

// A Gaussian kernel falls below the rounding error of its peak this many bandwidths out.
constexpr double kNegligible = 9;

int bound_count(const Estimate& estimate, std::size_t j) {
  return (std::isfinite(estimate.lower[j]) ? 1 : 0) + (std::isfinite(estimate.upper[j]) ? 1 : 0);
}

// Between two bounds, the images along a column lie on two evenly spaced lattices. For each point,
// this walks the columns in turn and tries images outwards from the mean that the kernel has given
// the columns before, for as long as the squared distance so far could still matter. Columns with
// fewer bounds come first, so that a row far out along one does not widen the search along another.
class FarImages {
 public:
  FarImages(const Estimate& estimate, const MatrixView& x, std::size_t row, Team& team)
      : estimate_(estimate),
        images_(estimate),
        x_(x),
        row_(row),
        team_(team),
        order_(x.cols),
        factor_(x.cols * x.cols),
        residuals_(x.cols) {
    const std::size_t p = x.cols;
    std::iota(order_.begin(), order_.end(), 0);
    std::stable_sort(order_.begin(), order_.end(), [&](std::size_t a, std::size_t b) {
      return bound_count(estimate, a) < bound_count(estimate, b);
    });
    for (std::size_t b = 0; b < p; ++b) {
      const double* column = estimate.mix + order_[b] * p;
      for (std::size_t a = 0; a <= b; ++a) {
        factor_[b * p + a] =
            std::inner_product(column, column + p, estimate.mix + order_[a] * p, 0.0);
      }
    }
    factorise(factor_.data(), p);
  }

  double log_mean() {
    for (point_ = 0; point_ < estimate_.rows.rows; ++point_) visit(0, 0);
    return log_mean_;
  }

 private:
  void visit(std::size_t k, double square) {
    if (++visits_ % 65536 == 0) team_.poll();
    if (k == order_.size()) return add_term(square);
    const std::size_t j = order_[k];
    const double* column = &factor_[k * order_.size()];
    const double mean = std::inner_product(column, column + k, residuals_.begin(), 0.0);
    const auto attempt = [&](double gap) {
      residuals_[k] = gap / column[k];
      const double total = square + residuals_[k] * residuals_[k];
      const bool matters = total < limit_;
      if (matters) visit(k + 1, total);
      return matters;
    };
    const double lower = estimate_.lower[j];
    const double upper = estimate_.upper[j];
    const double bandwidth = estimate_.whitening.bandwidth[j];
    const double period = 2 * (upper - lower) / bandwidth;
    const double value = x_(row_, j);
    const double mirror = std::isfinite(lower) ? lower : upper;
    for (const double image : {value, mirror - (value - mirror)}) {
      const double gap = (image - estimate_.rows(point_, j)) / bandwidth - mean;
      if (!std::isfinite(period)) {
        attempt(gap);
        continue;
      }
      const double nearest = std::remainder(gap, period);
      for (int turns = 0; attempt(nearest + turns * period);) ++turns;
      for (int turns = 1; attempt(nearest - turns * period);) ++turns;
    }
  }

  void add_term(double square) {
    const double weight = estimate_.weights == nullptr ? 1 : estimate_.weights[point_];
    const double term = std::log(weight / estimate_.index.root()[kWeight]) - square / 2;
    log_mean_ = std::max(log_mean_, term) + std::log1p(std::exp(-std::fabs(log_mean_ - term)));
    limit_ = images_.square_reach(log_mean_);
  }

  const Estimate& estimate_;
  const Images images_;
  const MatrixView& x_;
  std::size_t row_;
  Team& team_;
  std::vector<std::size_t> order_;
  // The Cholesky factor of the kernel's correlation, with the columns in that order.
  std::vector<double> factor_;
  std::vector<double> residuals_;
  std::size_t point_ = 0;
  std::size_t visits_ = 0;
  double log_mean_ = -HUGE_VAL;
  double limit_ = HUGE_VAL;
};

}  // namespace

Images::Images(const Estimate& estimate) : estimate_(estimate) {
  for (std::size_t j = 0; estimate.lower != nullptr && j < estimate.rows.cols; ++j) {
    if (bound_count(estimate, j) > 0) columns_.push_back(j);
  }
  values_.resize(columns_.size());
}

bool Images::is_inside(const MatrixView& x, std::size_t row) const {
  return std::all_of(columns_.begin(), columns_.end(), [&](std::size_t j) {
    return x(row, j) >= estimate_.lower[j] && x(row, j) <= estimate_.upper[j];
  });
}

double Images::square_reach(double log_mean) const {
  const double margin = 3.0 * static_cast<double>(columns_.size() + 1);
  return 2 * (margin - log_mean - std::log(std::max(estimate_.tolerance, 1e-16)));
}

double Images::width(std::size_t j) const {
  return (estimate_.upper[j] - estimate_.lower[j]) / estimate_.whitening.bandwidth[j];
}

// Without correlation, an image any farther out is much farther from every point than the row
// itself is. With it a far image can be the nearest, and a short list stops where densities
// underflow.
double Images::widest_reach(std::size_t j) const {
  if (!estimate_.is_gaussian()) return estimate_.radius;
  return width(j) + (estimate_.mix == nullptr ? kNegligible : 39);
}

bool Images::covers(double square_reach) const {
  return estimate_.mix == nullptr ||
         std::all_of(columns_.begin(), columns_.end(),
                     [&](std::size_t j) { return std::sqrt(square_reach) <= widest_reach(j); });
}

double Images::most_within(double square_reach) const {
  double count = 1;
  for (const std::size_t j : columns_) count *= 3 + 2 * std::sqrt(square_reach) / width(j);
  return count;
}

double Images::list(const MatrixView& x, std::size_t row, double square_reach, bool long_list) {
  double count = 1;
  for (std::size_t b = 0; b < columns_.size(); ++b) {
    const std::size_t j = columns_[b];
    const double lower = estimate_.lower[j];
    const double upper = estimate_.upper[j];
    const double distance =
        std::min(std::sqrt(square_reach), long_list ? HUGE_VAL : widest_reach(j)) *
        estimate_.whitening.bandwidth[j];
    std::vector<double>& values = values_[b];
    values.assign(1, x(row, j));
    double below = x(row, j) - lower;
    double above = upper - x(row, j);
    while (true) {
      const bool has_below = below <= distance && std::isfinite(below);
      const bool has_above = above <= distance && std::isfinite(above);
      if (!has_below && !has_above) break;
      if (has_below) values.push_back(lower - below);
      if (has_above) values.push_back(upper + above);
      require_intact(values.size() < 100000, "bounds");
      below = std::exchange(above, below + (upper - lower)) + (upper - lower);
    }
    count *= static_cast<double>(values.size());
  }
  choice_.assign(columns_.size(), 0);
  image_.resize(x.cols);
  for (std::size_t j = 0; j < x.cols; ++j) image_[j] = x(row, j);
  return count;
}

bool Images::next(double* z) {
  for (std::size_t b = 0; b < columns_.size(); ++b) {
    choice_[b] = (choice_[b] + 1) % values_[b].size();
    image_[columns_[b]] = values_[b][choice_[b]];
    if (choice_[b] == 0) continue;
    estimate_.whitening.apply({image_.data(), 1, image_.size()}, 0, 1, z, 1);
    return true;
  }
  return false;
}

double log_mean_over_far_images(const Estimate& estimate, const MatrixView& x, std::size_t row,
                                Team& team) {
  return FarImages(estimate, x, row, team).log_mean();
}

}  // namespace discern::kde
