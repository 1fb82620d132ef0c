#pragma once

// Conversions shared by the bind_*.cpp files.

#include <Rcpp/Lightest>
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/error.h"
#include "runtime/matrix_view.h"
#include "runtime/rows.h"
#include "runtime/team.h"

namespace discern {

// Selects the kernels and makes the team for one call, from the result of R's new_job().
Team start(const Rcpp::List& job);

// From the result of R's new_seed().
inline std::uint64_t as_seed(double seed) { return static_cast<std::uint64_t>(seed); }

inline MatrixView view(const Rcpp::NumericMatrix& x) {
  return {x.begin(), static_cast<std::size_t>(x.nrow()), static_cast<std::size_t>(x.ncol())};
}

// Checks R's row numbers, and points into them.
RowList as_rows(const Rcpp::RObject& rows, const MatrixView& x);

// An element of a stored fit. One that is absent or of another type means that the fit is damaged.
template <typename T>
T field(const Rcpp::List& fit, const char* name) {
  try {
    return Rcpp::as<T>(fit[name]);
  } catch (const std::exception&) {
    fail_damaged(name);
  }
}

// Doubles that stay in the fit's own memory, so pointers to them last as long as it does.
inline Rcpp::NumericVector stored_doubles(const Rcpp::List& fit, const char* name) {
  const Rcpp::RObject stored = field<Rcpp::RObject>(fit, name);
  require_intact(TYPEOF(stored) == REALSXP, name);
  return Rcpp::as<Rcpp::NumericVector>(stored);
}

inline std::vector<double> finite_field(const Rcpp::List& fit, const char* name) {
  std::vector<double> values = field<std::vector<double>>(fit, name);
  require_intact(
      std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); }), name);
  return values;
}

inline std::vector<double> finite_field(const Rcpp::List& fit, const char* name, std::size_t size) {
  std::vector<double> values = finite_field(fit, name);
  require_intact(values.size() == size, name);
  return values;
}

// Counts from R, which may be stored as integers or doubles.
inline std::vector<std::size_t> as_sizes(const Rcpp::List& list, const char* name) {
  std::vector<std::size_t> sizes;
  for (const int size : field<Rcpp::IntegerVector>(list, name)) {
    require_intact(size >= 0, name);
    sizes.push_back(size);
  }
  return sizes;
}

// Columns of a table `width` wide, which R numbers from 1 and the core from 0.
inline std::vector<std::size_t> as_columns(const Rcpp::List& list, const char* name,
                                           std::size_t width) {
  std::vector<std::size_t> columns = as_sizes(list, name);
  for (std::size_t& column : columns) require_intact(--column < width, name);
  return columns;
}

}  // namespace discern
