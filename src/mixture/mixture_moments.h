#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "simd/kernels.h"

namespace discern {

// The weighted rows of one component. `covariance` is laid out as Mixture::factors is.
struct Moments {
  double count = 0;
  std::vector<double> mean;
  std::vector<double> covariance;
  // How many of them hold each label.
  std::vector<double> label_counts{};
};

// Weighted sums of (x - centre) and of its products. A centre near the mean keeps them accurate.
class MomentSums {
 public:
  MomentSums(const double* centre, std::size_t dim, bool diagonal)
      : centre_(centre), diagonal_(diagonal), sums_(dim), products_(diagonal ? dim : dim * dim) {}

  // `scratch` holds x and 4 more columns.
  void add(simd::RowBlock x, const double* weights, double* scratch) {
    const simd::MixtureKernels& kernels = simd::kernels().mixture;
    count_ += diagonal_ ? kernels.add_diagonal_moments(x, weights, centre_, sums_.data(),
                                                       products_.data())
                        : kernels.add_full_moments(x, weights, centre_, scratch, sums_.data(),
                                                   products_.data());
  }

  void add(const MomentSums& other) {
    count_ += other.count_;
    for (std::size_t a = 0; a < sums_.size(); ++a) sums_[a] += other.sums_[a];
    for (std::size_t a = 0; a < products_.size(); ++a) products_[a] += other.products_[a];
  }

  double* products() { return products_.data(); }

  Moments finish() && {
    const std::size_t dim = sums_.size();
    const double count = std::max(count_, 1e-12);
    const double inverse = 1 / count;
    for (double& sum : sums_) sum /= count;
    for (std::size_t a = 0; a < dim; ++a) {
      double* const column = &products_[diagonal_ ? 0 : a * dim];
      for (std::size_t b = diagonal_ ? a : 0; b <= a; ++b) {
        column[b] = column[b] * inverse - sums_[a] * sums_[b];
      }
      column[a] = std::max(column[a], 0.0);
    }
    for (std::size_t a = 0; a < dim; ++a) sums_[a] += centre_[a];
    return {count, std::move(sums_), std::move(products_)};
  }

 private:
  const double* centre_;
  bool diagonal_;
  double count_ = 0;
  std::vector<double> sums_;
  std::vector<double> products_;
};

}  // namespace discern
