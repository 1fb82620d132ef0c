#include <algorithm>
#include <cstddef>
#include <vector>

#include "bind.h"
#include "classify/regression.h"

using namespace discern;

namespace {

Column as_column(const double* values, std::size_t rows) {
  Column column = zero_column(rows);
  std::copy_n(values, rows, column.begin());
  return column;
}

Response as_response(const Rcpp::NumericVector& y, const Rcpp::NumericVector& weights) {
  require_intact(weights.size() == y.size(), "labels");
  simd::select();
  return {as_column(y.begin(), y.size()), as_column(weights.begin(), y.size()),
          zero_column(y.size())};
}

// `values` holds a run for each column, as long as `y`.
std::size_t column_count(const Rcpp::NumericVector& values, const Rcpp::NumericVector& y) {
  require_intact(y.size() > 0 && values.size() % y.size() == 0, "labels");
  return values.size() / y.size();
}

}  // namespace

// The weighted log loss of each column of `log_odds`, for `y` from 0 to 1.
// [[Rcpp::export(rng = false)]]
std::vector<double> core_log_losses(const Rcpp::NumericVector& log_odds,
                                    const Rcpp::NumericVector& y,
                                    const Rcpp::NumericVector& weights) {
  const Response response = as_response(y, weights);
  std::vector<double> losses(column_count(log_odds, y));
  LogLoss loss;
  for (std::size_t j = 0; j < losses.size(); ++j) {
    loss.update(response, as_column(log_odds.begin() + j * y.size(), y.size()));
    losses[j] = loss.value;
  }
  return losses;
}

// `options` holds `ridge` and `least_z`.
// [[Rcpp::export(rng = false)]]
std::vector<double> core_nonnegative_regression(const Rcpp::NumericVector& design,
                                                const Rcpp::NumericVector& y,
                                                const Rcpp::NumericVector& weights,
                                                const Rcpp::List& options) {
  std::vector<Column> columns(column_count(design, y));
  for (std::size_t j = 0; j < columns.size(); ++j) {
    columns[j] = as_column(design.begin() + j * y.size(), y.size());
  }
  return nonnegative_regression(as_response(y, weights), std::move(columns),
                                field<double>(options, "ridge"), field<double>(options, "least_z"));
}
