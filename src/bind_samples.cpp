// What two samples need before and beside learning: stacking, equal rows, folds and shuffles.

#include <cstddef>
#include <vector>

#include "bind_classify.h"
#include "classify/copies.h"
#include "classify/permutation.h"
#include "classify/sampling.h"

using namespace discern;

RowList discern::as_rows(const Rcpp::RObject& rows, const MatrixView& x) {
  require_intact(TYPEOF(rows) == INTSXP, "rows");
  const RowList list{INTEGER_RO(rows), static_cast<std::size_t>(Rf_xlength(rows))};
  for (std::size_t i = 0; i < list.count; ++i) {
    require_intact(list.numbers[i] >= 1 && list[i] < x.rows, "rows");
  }
  return list;
}

Labelled discern::as_labelled(const Rcpp::NumericMatrix& x, const Rcpp::IntegerVector& y) {
  require_intact(y.size() == x.nrow(), "labels");
  return {view(x), y.begin()};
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

// [[Rcpp::export(rng = false)]]
std::vector<int> core_deal_folds(const std::vector<int>& strata, int folds, double seed) {
  Random random(as_seed(seed), "folds");
  return deal_folds(strata, folds, random);
}

// [[Rcpp::export(rng = false)]]
std::vector<int> core_pick_places(const std::vector<int>& strata, const std::vector<int>& wanted,
                                  double seed) {
  Random random(as_seed(seed), "thinning");
  return pick_places(strata, {wanted.begin(), wanted.end()}, random);
}

// A row for each column of `x`, and a column for each labelling, the given one first.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_permuted_sums(const Rcpp::NumericMatrix& x, const Rcpp::IntegerVector& y,
                                       int shuffles, double seed, const Rcpp::List& job) {
  const Labelled data = as_labelled(x, y);
  Team team = start(job);
  const std::vector<double> sums = permuted_sums(data.x, data.y, shuffles, as_seed(seed), team);
  return {x.ncol(), shuffles + 1, sums.begin()};
}
