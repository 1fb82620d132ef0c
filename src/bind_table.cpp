// The parts of R's table*.R that touch every column or every cell.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "bind.h"
#include "runtime/pages.h"
#include "simd/kernels.h"
#include "table/equal_rows.h"

using namespace discern;

namespace {

// Column `j`, counted from 1, of a matrix or a vector, through `convert`, and with NA for NaN.
template <typename Column, typename Convert>
Column convert_column(const Rcpp::NumericVector& values, int j, const Convert& convert) {
  const bool is_matrix = Rf_isMatrix(values) != 0;
  const R_xlen_t rows = is_matrix ? Rf_nrows(values) : values.size();
  discern::require_intact(j >= 1 && j <= (is_matrix ? Rf_ncols(values) : 1), "schema");
  Column column(Rcpp::no_init(rows));
  const double* from = values.begin() + (j - 1) * rows;
  std::transform(from, from + rows, column.begin(), [&, missing = Column::get_na()](double x) {
    return std::isnan(x) ? missing : convert(x);
  });
  return column;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_double_column(const Rcpp::NumericVector& values, int j, bool round) {
  return convert_column<Rcpp::NumericVector>(values, j,
                                             [=](double x) { return round ? std::rint(x) : x; });
}

// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_integer_column(const Rcpp::NumericVector& values, int j) {
  return convert_column<Rcpp::IntegerVector>(values, j, [](double x) {
    constexpr double most = std::numeric_limits<int>::max();
    return static_cast<int>(std::rint(std::clamp(x, -most, most)));
  });
}

// Label number k becomes codes[k], and any other number NA.
// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_label_column(const Rcpp::NumericVector& values, int j,
                                      const std::vector<int>& codes) {
  return convert_column<Rcpp::IntegerVector>(values, j, [&](double x) {
    const bool known = x >= 1 && x <= static_cast<double>(codes.size());
    return known ? codes[static_cast<int>(x) - 1] : NA_INTEGER;
  });
}

// Which columns are bare numbers or logicals, with no class or shape to look into.
// [[Rcpp::export(rng = false)]]
Rcpp::LogicalVector core_bare_numbers(const Rcpp::List& columns) {
  Rcpp::LogicalVector bare(columns.size());
  for (R_xlen_t j = 0; j < columns.size(); ++j) {
    const SEXP column = columns[j];
    const bool numeric =
        TYPEOF(column) == REALSXP || TYPEOF(column) == INTSXP || TYPEOF(column) == LGLSXP;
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

// rbind() of double matrices with the same columns, several times as fast.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_stack_rows(const std::vector<Rcpp::NumericMatrix>& parts) {
  int rows = 0;
  for (const Rcpp::NumericMatrix& part : parts) {
    if (part.ncol() != parts.front().ncol()) discern::fail("The tables differ in width.");
    rows += part.nrow();
  }
  Rcpp::NumericMatrix stacked(Rcpp::no_init(rows, parts.empty() ? 0 : parts.front().ncol()));
  double* next = stacked.begin();
  discern::prefer_huge_pages(next, stacked.size());
  for (int j = 0; j < stacked.ncol(); ++j) {
    for (const Rcpp::NumericMatrix& part : parts) {
      next = std::copy_n(discern::view(part).column(j), part.nrow(), next);
    }
  }
  return stacked;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_join_samples(const Rcpp::NumericMatrix& top,
                                      const Rcpp::NumericMatrix& bottom, const Rcpp::List& job) {
  require_intact(top.ncol() == bottom.ncol(), "schema");
  Rcpp::NumericMatrix result(Rcpp::no_init(top.nrow() + bottom.nrow(), top.ncol()));
  Team team = start(job);
  join_samples(view(top), view(bottom), team, result.begin());
  return result;
}

// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_first_equal_rows(const Rcpp::NumericMatrix& x, const Rcpp::List& job) {
  Rcpp::IntegerVector first(Rcpp::no_init(x.nrow()));
  Team team = start(job);
  find_first_equal_rows(view(x), team, first.begin());
  return first;
}

// `part` holds the `rows` and the `columns` to read.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_row_keys(const Rcpp::NumericMatrix& x, const Rcpp::List& part) {
  const RowList rows = as_rows(part["rows"], view(x));
  Rcpp::NumericVector keys(Rcpp::no_init(static_cast<R_xlen_t>(rows.count)));
  find_row_keys(view(x), rows, as_columns(part, "columns", x.ncol()), keys.begin());
  return keys;
}
