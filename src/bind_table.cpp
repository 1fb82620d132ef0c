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
#include "table/comparisons.h"
#include "table/equal_rows.h"
#include "table/formula.h"
#include "table/histogram.h"
#include "table/masses.h"
#include "table/scans.h"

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
  std::vector<double> from;
  std::vector<double> to;
  for (std::size_t i = 0; i < tally.size(); ++i) {
    if (replacements[i] == tally.values[i]) continue;
    // A value stands for those up to the next, which differ from it by rounding error.
    from.insert(from.end(),
                {tally.values[i], i + 1 < tally.size() ? tally.values[i + 1] : R_PosInf});
    to.push_back(replacements[i]);
  }
  for (double& value : x) {
    const std::size_t passed = count_up_to(from, tally.grid.scale > 0 ? tally.grid(value) : value);
    if (passed % 2 == 1) value = to[passed / 2];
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

// Each row's cell, from 1, among the classes of some `sides`; 0 if it has no class on one of them.
// See R/table-rule-sides.R.
// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_rule_cells(const Rcpp::NumericMatrix& values,
                                    const std::vector<Rcpp::List>& sides) {
  const MatrixView x = view(values);
  Rcpp::IntegerVector result(values.nrow(), 1);
  int* cells = result.begin();
  constexpr std::size_t kBlock = 128;
  std::int64_t stride = 1;
  for (const Rcpp::List& side : sides) {
    const std::vector<std::size_t> column = as_columns(side, "column", x.cols);
    const Rcpp::NumericVector stored = field<Rcpp::NumericVector>(side, "breaks");
    const Span<double> breaks(stored.begin(), stored.size());
    const Rcpp::IntegerVector classes = field<Rcpp::IntegerVector>(side, "classes");
    require_intact(column.size() == 1 && classes.size() == stored.size() + 2, "rules");
    const auto [least, most] = std::minmax_element(classes.begin(), classes.end());
    require_intact(*least >= 0 && stride * *most <= std::numeric_limits<int>::max(), "rules");
    const double* from = x.column(column[0]);
    const int* class_of = classes.begin();
    const int step = static_cast<int>(stride);
    for (std::size_t begin = 0; begin < x.rows; begin += kBlock) {
      const std::size_t size = std::min(kBlock, x.rows - begin);
      std::array<std::size_t, kBlock> passed{};
      count_up_to(breaks, {from + begin, size}, passed.data());
      for (std::size_t i = 0; i < size; ++i) {
        const int own = class_of[std::isnan(from[begin + i]) ? breaks.size() + 1 : passed[i]];
        int& cell = cells[begin + i];
        cell = static_cast<int>(own > 0 && cell > 0) * (cell + step * (own - 1));
      }
    }
    stride *= *most;
  }
  return result;
}

namespace {

table::Codes as_codes(const Rcpp::IntegerMatrix& codes) {
  if (std::any_of(codes.begin(), codes.end(), [](int code) { return code < 0; })) {
    fail("Codes must not be negative.");
  }
  return {codes.begin(), static_cast<std::size_t>(codes.nrow()),
          static_cast<std::size_t>(codes.ncol())};
}

}  // namespace

// `search` has the `first` and `second` column of each key, and the `children` to try. The result
// has a column for each find: the key's number and the child.
// [[Rcpp::export(rng = false)]]
Rcpp::IntegerMatrix core_find_followers(const Rcpp::IntegerMatrix& ranks, const Rcpp::List& search,
                                        const Rcpp::List& job) {
  const std::vector<std::size_t> first = as_columns(search, "first", ranks.ncol());
  const std::vector<std::size_t> second = as_columns(search, "second", ranks.ncol());
  std::vector<table::Key> keys;
  for (std::size_t k = 0; k < first.size(); ++k) keys.push_back({first[k], second.at(k)});
  Team team = start(job);
  const std::vector<std::vector<std::size_t>> found = table::find_followers(
      as_codes(ranks), keys, as_columns(search, "children", ranks.ncol()), team);
  std::vector<std::size_t> cells;
  for (std::size_t k = 0; k < found.size(); ++k) {
    for (const std::size_t child : found[k]) cells.insert(cells.end(), {k + 1, child + 1});
  }
  return {2, static_cast<int>(cells.size() / 2), cells.begin()};
}

// A column for each cell: its two columns, its two classes, and the evidence.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_find_empty_cells(const Rcpp::IntegerMatrix& classes, double allowed,
                                          double least_evidence, const Rcpp::List& job) {
  Team team = start(job);
  std::vector<double> out;
  for (const table::EmptyCell& cell :
       table::find_empty_cells(as_codes(classes), allowed, least_evidence, team)) {
    const std::array<std::size_t, 4> places{cell.columns[0] + 1, cell.columns[1] + 1,
                                            cell.classes[0], cell.classes[1]};
    out.insert(out.end(), places.begin(), places.end());
    out.push_back(cell.evidence);
  }
  return {5, static_cast<int>(out.size() / 5), out.begin()};
}

// A column for each edge, with its fields in order.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_find_edges(const Rcpp::NumericMatrix& numbers,
                                    const Rcpp::IntegerMatrix& classes, double least_evidence,
                                    const Rcpp::List& job) {
  if (numbers.nrow() != classes.nrow()) fail("The tables differ in height.");
  Team team = start(job);
  std::vector<double> out;
  for (const table::Edge& edge :
       table::find_edges(view(numbers), as_codes(classes), least_evidence, team)) {
    const std::array<std::size_t, 4> places{edge.number + 1, edge.column + 1, edge.level,
                                            edge.others ? 1U : 0U};
    out.insert(out.end(), places.begin(), places.end());
    out.insert(out.end(), {edge.inside, edge.outside, edge.holders, edge.evidence});
  }
  return {8, static_cast<int>(out.size() / 8), out.begin()};
}

// `a` and `b` have the same rows.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_compare_columns(const Rcpp::NumericMatrix& a, const Rcpp::NumericMatrix& b,
                                const Rcpp::List& job) {
  Rcpp::NumericMatrix below(a.ncol(), b.ncol());
  Rcpp::NumericMatrix equal(a.ncol(), b.ncol());
  Team team = start(job);
  table::compare_columns(view(a), view(b), team, below.begin(), equal.begin());
  return Rcpp::List::create(Rcpp::Named("below") = below, Rcpp::Named("equal") = equal);
}

// See src/table/formula.h. The result is `rounded` to the rule's grid, or left on its scale.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_formula(const Rcpp::List& rule, const Rcpp::NumericMatrix& values,
                                 const std::vector<double>& rest, bool rounded,
                                 const Rcpp::List& job) {
  const MatrixView x = view(values);
  const std::vector<std::size_t> parents = as_columns(rule, "parents", x.cols);
  const std::vector<double> slopes = finite_field(rule, "slopes", parents.size());
  const std::vector<double> levels = field<std::vector<double>>(rule, "levels");
  const Rcpp::List codes = field<Rcpp::List>(rule, "codes");
  const std::vector<double> numbers = finite_field(rule, "grid", 3);
  require_intact(levels.size() == parents.size() && (rest.size() == 1 || rest.size() == x.rows) &&
                     static_cast<std::size_t>(codes.size()) == parents.size() + 1,
                 "rules");
  table::Formula formula{{}, field<bool>(rule, "log")};
  for (std::size_t k = 0; k < parents.size(); ++k) {
    const Rcpp::RObject own = codes[static_cast<R_xlen_t>(k) + 1];
    formula.terms.push_back({parents[k], slopes[k], levels[k], {}});
    if (!own.isNULL()) formula.terms[k].codes = Rcpp::as<std::vector<double>>(own);
  }
  const table::Grid grid{numbers[0], numbers[1], numbers[2]};
  Rcpp::NumericVector result(Rcpp::no_init(values.nrow()));
  Team team = start(job);
  table::evaluate(formula, x, rest, rounded ? &grid : nullptr, team, result.begin());
  return result;
}
