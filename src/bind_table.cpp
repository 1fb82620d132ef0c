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
#include "table/histogram.h"
#include "table/masses.h"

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

// [[Rcpp::export(rng = false)]]
bool core_all_ascii(const Rcpp::CharacterVector& text) {
  const SEXP* strings = STRING_PTR_RO(text);
  return std::all_of(strings, strings + text.size(), [](SEXP string) {
    const char* next = CHAR(string);
    while (*next != 0 && static_cast<unsigned char>(*next) < 128) ++next;
    return *next == 0;
  });
}

// A copy that shares no memory with `x`.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject core_copy(const Rcpp::RObject& x) { return Rcpp::clone(x); }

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

namespace {

// From R's as_core_column(), which it points into.
table::Column as_table_column(const Rcpp::List& list) {
  const Rcpp::NumericVector x = stored_doubles(list, "x");
  const Rcpp::NumericVector weights = stored_doubles(list, "weights");
  const Rcpp::IntegerVector units = list["units"];
  const auto fits = [&](int unit) { return unit >= 1 && unit <= x.size(); };
  if ((weights.size() > 0 && weights.size() != x.size()) ||
      (units.size() > 0 && units.size() != x.size()) ||
      !std::all_of(units.begin(), units.end(), fits)) {
    fail("Each row needs one weight and one unit.");
  }
  // Units that are all distinct say nothing, and cost time.
  const bool shared = units.size() > 0 && *std::max_element(units.begin(), units.end()) < x.size();
  return {{x.begin(), static_cast<std::size_t>(x.size())},
          {weights.begin(), static_cast<std::size_t>(weights.size())},
          {units.begin(), shared ? static_cast<std::size_t>(units.size()) : 0}};
}

// The stream depends on every value, so that no one who lacks the data can retrace it.
Random stream_of(const table::Tally& tally) {
  std::uint64_t seed = tally.size();
  const double span = tally.values.back() - tally.values.front();
  for (std::size_t i = 0; i < tally.size(); ++i) {
    // Places are coarse enough that a change of units seldom moves them.
    const double place = span > 0 ? 997 * ((tally.values[i] - tally.values[0]) / span) + 0.3 : 0;
    seed = mix_bits(seed + (std::isfinite(place) ? static_cast<std::uint64_t>(place) : 0));
  }
  return {seed, "profile"};
}

// A fraction or a percentage is known by values that come close to its top.
std::vector<double> natural_bounds(const table::Tally& tally, const std::vector<bool>& masses) {
  constexpr double kNone = std::numeric_limits<double>::infinity();
  if (tally.size() == 0 || tally.values[0] < 0) return {-kNone, kNone};
  const double near_top = tally.values[tally.reach(tally.size() - 1, -1, 10)];
  for (const double top : {1.0, 100.0}) {
    const double gap = top - tally.values.back();
    const bool close =
        gap == 0 ? masses.back() || near_top > 0.9 * top
                 : gap > 0 && gap < tally.values.back() - near_top && near_top > 0.9 * top;
    if (close) return {0, top};
  }
  return {0, kNone};
}

}  // namespace

// See R/table-profile.R.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_profile(const Rcpp::List& column, int min_count, bool with_margin) {
  using Rcpp::Named;
  const table::Column read = as_table_column(column);
  const table::Tally tally(read);
  const std::vector<bool> masses = table::find_masses(tally, min_count);
  const double total = std::accumulate(tally.weights.begin(), tally.weights.end(), 0.0);
  std::vector<double> values;
  std::vector<double> shares;
  for (std::size_t i = 0; i < tally.size(); ++i) {
    if (!masses[i]) continue;
    values.push_back(tally.values[i]);
    shares.push_back(tally.weights[i] / total);
  }
  Rcpp::RObject margin;
  if (with_margin && tally.size() > 0) {
    Random random = stream_of(tally);
    const table::Quantiles knots = table::fit_margin(tally, masses, min_count, random);
    margin = Rcpp::List::create(Named("prob") = knots.prob, Named("value") = knots.value);
  }
  const table::Grid grid = tally.grid;
  return Rcpp::List::create(
      Named("grid") = Rcpp::NumericVector::create(
          Named("origin") = grid.origin, Named("step") = grid.step, Named("scale") = grid.scale),
      Named("masses") = Rcpp::List::create(Named("value") = values, Named("share") = shares),
      Named("coded") = table::holds_codes(tally), Named("bounds") = natural_bounds(tally, masses),
      Named("margin") = margin,
      Named("rows") = static_cast<double>(
          std::count_if(read.x.begin(), read.x.end(), [](double x) { return std::isfinite(x); })));
}

// The column, with others in place of the values that tell of fewer than `min_count` units.
// [[Rcpp::export(rng = false)]]
std::vector<double> core_hide_lone_values(const Rcpp::List& column, int min_count) {
  const table::Column read = as_table_column(column);
  std::vector<double> x(read.x.begin(), read.x.end());
  const table::Tally tally(read);
  if (tally.size() == 0) return x;
  Random random = stream_of(tally);
  const std::vector<double> replacements = table::replace_lone_values(tally, min_count, random);
  if (replacements == tally.values) return x;
  for (double& value : x) {
    if (!std::isfinite(value)) continue;
    const double on_grid = tally.grid.scale > 0 ? tally.grid(value) : value;
    const std::size_t i = std::max<std::size_t>(count_up_to(tally.values, on_grid), 1) - 1;
    if (replacements[i] != tally.values[i]) value = replacements[i];
  }
  return x;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_snap_values(const Rcpp::NumericVector& x,
                                     const std::vector<double>& grid) {
  require_intact(grid.size() == 3, "grid");
  Rcpp::NumericVector result(Rcpp::no_init(x.size()));
  std::transform(x.begin(), x.end(), result.begin(), table::Grid{grid[0], grid[1], grid[2]});
  return result;
}
