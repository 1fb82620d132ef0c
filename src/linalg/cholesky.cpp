// Each routine works down a panel of rows at a time. One call of a vector kernel takes off what the
// rows above contribute, and only the sums within the panel are left to plain loops.

#include "linalg/cholesky.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "simd/kernels.h"

namespace discern {
namespace {

constexpr std::size_t kPanel = simd::kInnerProductStep;

double dot(const double* a, const double* b, std::size_t begin, std::size_t end) {
  double sum = 0;
  for (std::size_t i = begin; i < end; ++i) sum += a[i] * b[i];
  return sum;
}

}  // namespace

double factorise(double* matrix, std::size_t dim) {
  double log_determinant = 0;
  for (std::size_t first = 0; first < dim; first += kPanel) {
    const std::size_t last = std::min(dim, first + kPanel);
    std::array<double, kPanel> floors{};
    for (std::size_t a = first; a < last; ++a) floors[a - first] = 1e-14 * matrix[a * dim + a];
    double* const panel = matrix + first * dim;
    if (first > 0) {
      simd::kernels().mixture.add_inner_products(
          {panel, dim, last - first}, {panel, dim, dim - first}, first, -1, panel + first, dim);
    }
    for (std::size_t a = first; a < last; ++a) {
      double* const own = matrix + a * dim;
      const double pivot = std::max(own[a] - dot(own, own, first, a), floors[a - first]);
      own[a] = std::sqrt(pivot);
      std::fill(own + a + 1, own + dim, 0.0);
      log_determinant += std::log(pivot);
      const double inverse = 1 / own[a];
      for (double* other = own + dim; other < matrix + dim * dim; other += dim) {
        other[a] = (other[a] - dot(own, other, first, a)) * inverse;
      }
    }
  }
  return log_determinant;
}

Precision::Precision(const double* factor, std::size_t dim)
    : dim_(dim), stride_(round_up(dim, kPanel)), root_(stride_ * dim) {
  for (std::size_t first = 0; first < dim; first += kPanel) {
    const std::size_t last = std::min(dim, first + kPanel);
    for (std::size_t b = 0; b < first; b += kPanel) {
      simd::kernels().mixture.add_inner_products({factor + first * dim + b, dim, last - first},
                                                 {column(b) + b, stride_, kPanel}, first - b, -1,
                                                 &root_[b * stride_ + first], stride_);
    }
    for (std::size_t a = first; a < last; ++a) {
      const double* const row = factor + a * dim;
      const double inverse = 1 / row[a];
      for (std::size_t b = 0; b < a; ++b) {
        double& entry = root_[b * stride_ + a];
        entry = (entry - dot(row, column(b), first, a)) * inverse;
      }
      root_[a * stride_ + a] = inverse;
    }
  }
}

double Precision::diagonal(std::size_t a) const { return dot(column(a), column(a), a, dim_); }

void Precision::multiply(double* x) const {
  std::vector<double> whitened(dim_);
  for (std::size_t b = 0; b < dim_; ++b) {
    for (std::size_t a = b; a < dim_; ++a) whitened[a] += column(b)[a] * x[b];
  }
  for (std::size_t b = 0; b < dim_; ++b) x[b] = dot(column(b), whitened.data(), b, dim_);
}

std::vector<double> Precision::trace_weights() const {
  std::vector<double> weights(dim_ * dim_);
  for (std::size_t first = 0; first < dim_; first += kPanel) {
    const std::size_t last = std::min(dim_, first + kPanel);
    simd::kernels().mixture.add_inner_products({column(0) + first, stride_, last},
                                               {column(first) + first, stride_, last - first},
                                               stride_ - first, 2, &weights[first * dim_], dim_);
    for (std::size_t b = first; b < last; ++b) {
      weights[b * dim_ + b] /= 2;
      std::fill_n(&weights[b * dim_ + b] + 1, last - b - 1, 0.0);
    }
  }
  return weights;
}

}  // namespace discern
