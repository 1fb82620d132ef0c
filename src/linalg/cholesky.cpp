// The one file that includes Eigen. R's stock flags deny it wide vectors, so a large matrix goes by
// panels of rows: a vector kernel takes off what the rows above contribute, and Eigen does the
// rest.

#include "linalg/cholesky.h"

// On blocks this small its vectors gain nothing, and their types flood GCC's output with warnings.
#define EIGEN_DONT_VECTORIZE
#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "simd/kernels.h"

namespace discern {
namespace {

using Matrix = Eigen::Map<Eigen::MatrixXd>;
using Factor = Eigen::Map<const Eigen::MatrixXd>;
using Vector = Eigen::Map<Eigen::VectorXd>;

constexpr std::size_t kPanel = simd::kInnerProductStep;
using Corner = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kPanel, kPanel>;
using Sizes = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kPanel, 1>;

// The first raise of a failed diagonal, a few dozen roundings; each failure multiplies it by 16.
constexpr double kFirstRaise = 1e-14;

Eigen::Index index(std::size_t n) { return static_cast<Eigen::Index>(n); }

double dot(const double* a, const double* b, std::size_t begin, std::size_t end) {
  double sum = 0;
  for (std::size_t i = begin; i < end; ++i) sum += a[i] * b[i];
  return sum;
}

// Factorises the square of a panel that lies on the diagonal, which was `sizes` before the rows
// above were taken off.
void factorise_corner(Eigen::Ref<Eigen::MatrixXd> corner, const Sizes& sizes) {
  using Factorisation = Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>, Eigen::Upper>;
  const Corner original = corner;
  for (double raise = kFirstRaise;
       Factorisation(corner).info() != Eigen::Success && std::isfinite(raise); raise *= 16) {
    corner = original;
    corner.diagonal() += raise * sizes.cwiseMax(std::numeric_limits<double>::min());
  }
}

}  // namespace

double factorise(double* matrix, std::size_t dim) {
  Matrix all(matrix, index(dim), index(dim));
  for (std::size_t first = 0; first < dim; first += kPanel) {
    const std::size_t rows = std::min(dim - first, kPanel);
    Eigen::Block<Matrix> corner = all.block(index(first), index(first), index(rows), index(rows));
    const Sizes sizes = corner.diagonal();
    double* const panel = matrix + first * dim;
    if (first > 0) {
      simd::kernels().mixture.add_inner_products({panel, dim, rows}, {panel, dim, dim - first},
                                                 first, -1, panel + first, dim);
    }
    factorise_corner(corner, sizes);
    if (first + rows == dim) break;
    const Eigen::Matrix<double, kPanel, kPanel> root = corner;
    for (std::size_t b = first + kPanel; b < dim; ++b) {
      root.transpose().triangularView<Eigen::Lower>().solveInPlace(
          all.block<kPanel, 1>(index(first), index(b)));
    }
  }
  double log_determinant = 0;
  for (std::size_t a = 0; a < dim; ++a) {
    std::fill(matrix + a * dim + a + 1, matrix + (a + 1) * dim, 0.0);
    log_determinant += 2 * std::log(matrix[a * dim + a]);
  }
  return log_determinant;
}

void solve_lower(const double* factor, std::size_t dim, double* x) {
  Factor(factor, index(dim), index(dim))
      .transpose()
      .triangularView<Eigen::Lower>()
      .solveInPlace(Vector(x, index(dim)));
}

void solve_upper(const double* factor, std::size_t dim, double* x) {
  Factor(factor, index(dim), index(dim))
      .triangularView<Eigen::Upper>()
      .solveInPlace(Vector(x, index(dim)));
}

void solve(const double* factor, std::size_t dim, double* x) {
  solve_lower(factor, dim, x);
  solve_upper(factor, dim, x);
}

std::vector<double> regress(MatrixView covariance, Span<std::size_t> predictors,
                            std::size_t response) {
  std::vector<double> factor;
  std::vector<double> slopes;
  for (const std::size_t b : predictors) {
    slopes.push_back(covariance(b, response));
    for (const std::size_t a : predictors) factor.push_back(covariance(a, b));
  }
  factorise(factor.data(), slopes.size());
  solve(factor.data(), slopes.size(), slopes.data());
  return slopes;
}

double invert_small(double* matrix, std::size_t dim) {
  double log_determinant = 0;
  double largest = 0;
  for (std::size_t a = 0; a < dim; ++a) largest = std::max(largest, matrix[a * dim + a]);
  for (std::size_t k = 0; k < dim; ++k) {
    double* const own = matrix + k * dim;
    const double pivot = std::max(own[k], kFirstRaise * largest);
    log_determinant += std::log(pivot);
    own[k] = 1;
    for (std::size_t a = 0; a < dim; ++a) own[a] /= pivot;
    for (double* other = matrix; other < matrix + dim * dim; other += dim) {
      if (other == own) continue;
      const double multiple = std::exchange(other[k], 0.0);
      for (std::size_t a = 0; a < dim; ++a) other[a] -= multiple * own[a];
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
