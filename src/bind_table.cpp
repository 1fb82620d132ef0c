// The checks of R's table.R that touch every column or every cell.

#include <array>
#include <numeric>

#include "bind.h"
#include "simd/kernels.h"

// Which columns are bare numbers, with no class or shape to look into.
// [[Rcpp::export(rng = false)]]
Rcpp::LogicalVector core_bare_numbers(const Rcpp::List& columns) {
  Rcpp::LogicalVector bare(columns.size());
  for (R_xlen_t j = 0; j < columns.size(); ++j) {
    const SEXP column = columns[j];
    const bool numeric = TYPEOF(column) == REALSXP || TYPEOF(column) == INTSXP;
    bare[j] = static_cast<int>(numeric && Rf_isObject(column) == 0 && Rf_isArray(column) == 0);
  }
  return bare;
}

// x * 0 is 0 for a finite x and NaN for any other. Several sums run abreast, for speed.
// [[Rcpp::export(rng = false)]]
bool core_all_finite(const Rcpp::RObject& doubles) {
  const double* x = REAL_RO(doubles);
  const std::size_t size = Rf_xlength(doubles);
  std::array<double, 8> sums{};
  std::size_t i = 0;
  for (; i + sums.size() <= size; i += sums.size()) {
    DISCERN_UNROLL
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += x[i + k] * 0;
  }
  for (; i < size; ++i) sums[0] += x[i] * 0;
  return std::accumulate(sums.begin(), sums.end(), 0.0) == 0;
}
