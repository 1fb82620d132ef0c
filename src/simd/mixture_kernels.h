#pragma once

#include <cstddef>
#include <cstdint>

namespace discern::simd {

// The mixture kernels take rows in multiples of this.
constexpr std::size_t kMixtureRowStep = 32;

// A column-major block of rows, without gaps.
struct RowBlock {
  const double* data;
  std::size_t rows;
  std::size_t cols;
};

// Moments and inner products are taken over lengths that are multiples of this.
constexpr std::size_t kInnerProductStep = 8;

// Some columns of a column-major matrix.
struct Columns {
  const double* data;
  std::size_t stride;
  std::size_t count;

  Columns from(std::size_t j) const { return {data + j * stride, stride, count - j}; }
};

// A table has a row for each label, with an entry for each class, padded to a multiple of this.
constexpr std::size_t kClassStep = 8;

// Rows of labels, one after another. Each label is its place among those of all columns.
struct LabelBlock {
  const std::uint32_t* data;
  std::size_t rows;
  std::size_t cols;
};

struct MixtureKernels {
  // out = constant - |z|^2 / 2, where z = (x - mean) * inverse_scale.
  void (*diagonal_terms)(RowBlock x, const double* mean, const double* inverse_scale,
                         double constant, double* out);
  // The same where R'z = x - mean, for the upper triangular, column-major `factor` R, whose
  // diagonal has the reciprocals `inverse_scale`. `scratch` holds kMixtureRowStep rows.
  void (*full_terms)(RowBlock x, const double* mean, const double* inverse_scale,
                     const double* factor, double constant, double* scratch, double* out);
  // Replaces each row z of a block by mean + R'z, which undoes the step of full_terms().
  void (*colour)(double* z, std::size_t rows, std::size_t cols, const double* mean,
                 const double* factor);
  // Column j of `out` is constants[j] + x times column j of `slopes`.
  void (*linear_terms)(RowBlock x, Columns slopes, const double* constants, double* out);
  // Writes the log of each row's sum of exp(terms), and turns the terms into shares of that sum.
  void (*normalise)(double* terms, std::size_t rows, std::size_t components, double* log_sums);
  // With c = x - centre, adds the weighted sums of c to `sums` and of c^2 to `squares`, and
  // returns the sum of the weights.
  double (*add_diagonal_moments)(RowBlock x, const double* weights, const double* centre,
                                 double* sums, double* squares);
  // The same with the upper triangle of c c' for `products`. `scratch` holds x and 4 more columns.
  double (*add_full_moments)(RowBlock x, const double* weights, const double* centre,
                             double* scratch, double* sums, double* products);
  // Adds scale times the inner product of columns a_i and b_j to out[i + j * out_stride].
  void (*add_inner_products)(Columns a, Columns b, std::size_t length, double scale, double* out,
                             std::size_t out_stride);
  // Adds to each row's term for a class the entries of its labels. `terms` has a column of
  // `stride` for each class, padded as the table is.
  void (*add_label_terms)(LabelBlock labels, const double* table, std::size_t classes,
                          std::size_t stride, double* terms);
  // Lists and counts the rows whose share is above `least`.
  // They are numbered from `first`, and come in multiples of kClassStep.
  std::size_t (*rows_above)(const double* shares, std::size_t rows, double least,
                            std::uint32_t first, std::uint32_t* listed, double* listed_shares);
};

}  // namespace discern::simd
