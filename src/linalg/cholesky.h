#pragma once

// Cholesky factors A = R'R. Matrices are column-major, and only their upper triangles are read.

#include <cstddef>
#include <vector>

#include "runtime/aligned.h"
#include "runtime/matrix_view.h"
#include "runtime/span.h"

namespace discern {

// Overwrites A with R, and returns the log determinant of A. Where rounding has cost A its
// definiteness, its diagonal is first raised by about that rounding, so R is always a valid factor.
double factorise(double* matrix, std::size_t dim);

// Each replaces x by the solution y of its equation.
void solve_lower(const double* factor, std::size_t dim, double* x);  // R'y = x
void solve_upper(const double* factor, std::size_t dim, double* x);  // R y = x
void solve(const double* factor, std::size_t dim, double* x);        // A y = x

// The least-squares slopes of one variable on others, from both triangles of their covariance.
std::vector<double> regress(MatrixView covariance, Span<std::size_t> predictors,
                            std::size_t response);

// Overwrites both triangles of a small A with its inverse, and returns the log determinant of A. It
// is the sweep operator, for the many matrices of two or three rows that missing values bring.
double invert_small(double* matrix, std::size_t dim);

// The inverse of A.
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
