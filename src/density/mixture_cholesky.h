#pragma once

// Factorisations of the small covariance matrices of EM. Matrices are column-major, and only their
// upper triangles are read.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

namespace discern {

// Overwrites a covariance with the R of R'R, and returns its log determinant. A pivot lost to
// rounding is replaced by the size of that rounding, so the result is always a valid factor.
inline double factorise(double* matrix, std::size_t dim) {
  double log_determinant = 0;
  for (std::size_t a = 0; a < dim; ++a) {
    double* const row = matrix + a * dim;
    const double pivot =
        std::max(row[a] - std::transform_reduce(row, row + a, row, 0.0), 1e-14 * row[a]);
    row[a] = std::sqrt(pivot);
    log_determinant += std::log(pivot);
    const double inverse = 1 / row[a];
    for (std::size_t b = a + 1; b < dim; ++b) {
      double* const column = matrix + b * dim;
      column[a] = (column[a] - std::transform_reduce(row, row + a, column, 0.0)) * inverse;
    }
  }
  return log_determinant;
}

// The lower triangular inverse of R'. The inverse covariance holds its columns' inner products.
inline std::vector<double> invert_factor(const double* factor, std::size_t dim) {
  std::vector<double> inverse(dim * dim);
  for (std::size_t b = 0; b < dim; ++b) {
    double* const column = &inverse[b * dim];
    for (std::size_t a = b; a < dim; ++a) {
      const double* const row = factor + a * dim;
      const double known = std::transform_reduce(row + b, row + a, column + b, 0.0);
      column[a] = ((a == b ? 1 : 0) - known) / row[a];
    }
  }
  return inverse;
}

// Entry (a, b) of the inverse covariance, for a <= b, from the result of invert_factor().
inline double precision(const std::vector<double>& inverse, std::size_t dim, std::size_t a,
                        std::size_t b) {
  const double* const column = &inverse[b * dim];
  return std::transform_reduce(column + b, column + dim, &inverse[a * dim + b], 0.0);
}

}  // namespace discern
