#pragma once

// Factorisations of the covariance matrices of EM. Matrices are column-major, and only their upper
// triangles are read.

#include <cstddef>
#include <vector>

#include "runtime/aligned.h"

namespace discern {

// Overwrites a covariance with the R of R'R, and returns its log determinant. A pivot lost to
// rounding is replaced by the size of that rounding, so the result is always a valid factor.
double factorise(double* matrix, std::size_t dim);

// The inverse of the covariance R'R.
class Precision {
 public:
  Precision(const double* factor, std::size_t dim);

  double diagonal(std::size_t a) const;
  // Replaces x by the inverse times x.
  void multiply(double* x) const;
  // Its upper triangle with the entries off the diagonal doubled, so that an inner product with
  // the upper triangle of a covariance is the trace of their product.
  std::vector<double> trace_weights() const;

 private:
  const double* column(std::size_t b) const { return &root_[b * stride_]; }

  std::size_t dim_;
  std::size_t stride_;
  // The lower triangular inverse of R', whose columns' inner products are the entries.
  AlignedVector<double> root_;
};

}  // namespace discern
