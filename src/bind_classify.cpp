#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "bind.h"
#include "bind_network.h"
#include "classify/copies.h"
#include "classify/features.h"
#include "classify/logistic.h"
#include "classify/mlp.h"
#include "classify/permutation.h"
#include "classify/regression.h"
#include "classify/screen.h"

namespace discern {
namespace {

RowList as_rows(const Rcpp::IntegerVector& rows, const MatrixView& x) {
  RowList list(rows.begin(), rows.end());
  for (int& row : list) {
    require_intact(row >= 1 && static_cast<std::size_t>(row) <= x.rows, "rows");
    --row;
  }
  return list;
}

Labelled as_labelled(const Rcpp::NumericMatrix& x, const Rcpp::IntegerVector& y) {
  require_intact(y.size() == x.nrow(), "labels");
  return {view(x), y.begin()};
}

// Features from the matrices of R's new_features(), which it keeps alive.
class StoredFeatures {
 public:
  StoredFeatures(const Rcpp::List& stored, const MatrixView& x)
      : columns_(field<Rcpp::IntegerVector>(stored, "columns")),
        weights_(field<Rcpp::NumericVector>(stored, "weights")),
        knots_(field<Rcpp::NumericVector>(stored, "knots")),
        values_(field<Rcpp::NumericVector>(stored, "values")) {
    const std::size_t count = columns_.size() / Feature::kMaxParts;
    require_intact(weights_.size() == columns_.size() && values_.size() == knots_.size() &&
                       static_cast<std::size_t>(knots_.size()) == count * Feature::kMaxKnots,
                   "features");
    for (std::size_t j = 0; j < count; ++j) {
      Feature& feature = features_.emplace_back();
      feature.columns = columns_.begin() + j * Feature::kMaxParts;
      feature.weights = weights_.begin() + j * Feature::kMaxParts;
      feature.knots = knots_.begin() + j * Feature::kMaxKnots;
      feature.values = values_.begin() + j * Feature::kMaxKnots;
      for (std::size_t k = 0; k < Feature::kMaxParts && feature.columns[k] != 0; ++k) {
        require_intact(static_cast<std::size_t>(feature.columns[k]) <= x.cols, "features");
        ++feature.part_count;
      }
      feature.knot_count = 1;
      while (feature.knot_count < Feature::kMaxKnots &&
             !std::isnan(feature.knots[feature.knot_count])) {
        ++feature.knot_count;
      }
    }
  }

  const Features& get() const { return features_; }

 private:
  Rcpp::IntegerVector columns_;
  Rcpp::NumericVector weights_;
  Rcpp::NumericVector knots_;
  Rcpp::NumericVector values_;
  Features features_;
};

// In R, `terms` has a column for each term: its features counted from 1, then zeros.
Polynomial as_polynomial(const Rcpp::List& model, std::size_t feature_count) {
  Polynomial polynomial{{}, field<std::vector<double>>(model, "coefficients")};
  const std::vector<std::size_t> factors = as_sizes(model, "terms");
  require_intact(factors.size() == polynomial.coefficients.size() * Term::kMaxDegree, "terms");
  polynomial.terms.resize(polynomial.coefficients.size());
  for (std::size_t k = 0; k < factors.size(); ++k) {
    require_intact(factors[k] <= feature_count, "terms");
    Term& term = polynomial.terms[k / Term::kMaxDegree];
    if (factors[k] > 0) term = term.times(factors[k] - 1);
  }
  return polynomial;
}

Rcpp::List wrap_polynomial(const Polynomial& polynomial) {
  Rcpp::IntegerMatrix terms(Term::kMaxDegree, polynomial.terms.size());
  for (std::size_t j = 0; j < polynomial.terms.size(); ++j) {
    std::size_t k = 0;
    for (const std::size_t factor : polynomial.terms[j]) terms(k++, j) = factor + 1;
  }
  return Rcpp::List::create(Rcpp::Named("terms") = terms,
                            Rcpp::Named("coefficients") = polynomial.coefficients);
}

MlpOptions as_mlp_options(const Rcpp::List& list) {
  MlpOptions options;
  options.hidden = as_sizes(list, "hidden");
  options.batch_size = field<std::size_t>(list, "batch_size");
  options.max_steps = field<std::size_t>(list, "max_steps");
  options.check_every = field<std::size_t>(list, "check_every");
  options.patience = field<std::size_t>(list, "patience");
  options.learning_rate = field<double>(list, "learning_rate");
  options.weight_decay = field<double>(list, "weight_decay");
  options.input_penalty = field<double>(list, "input_penalty");
  return options;
}

Column as_column(const double* values, std::size_t rows) {
  Column column = zero_column(rows);
  std::copy_n(values, rows, column.begin());
  return column;
}

}  // namespace
}  // namespace discern

using namespace discern;

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_feature_matrix(const Rcpp::List& features, const Rcpp::NumericMatrix& x,
                                        const Rcpp::IntegerVector& rows) {
  const StoredFeatures stored(features, view(x));
  const RowList list = as_rows(rows, view(x));
  Rcpp::NumericMatrix result(list.size(), stored.get().size());
  for (std::size_t j = 0; j < stored.get().size(); ++j) {
    stored.get()[j].evaluate(view(x), list.data(), list.size(), result.begin() + j * list.size());
  }
  return result;
}

// A matrix of one column.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_row_radii(const Rcpp::List& model, const Rcpp::NumericMatrix& x,
                                   const Rcpp::IntegerVector& rows, const Rcpp::List& job) {
  const StoredFeatures stored(field<Rcpp::List>(model, "features"), view(x));
  const Rcpp::NumericVector whitening = field<Rcpp::NumericVector>(model, "whitening");
  const std::size_t count = stored.get().size();
  require_intact(static_cast<std::size_t>(whitening.size()) == count * count, "whitening");
  Rcpp::NumericMatrix result(rows.size(), 1);
  Team team = start(job);
  find_radii(stored.get(), {whitening.begin(), count, count}, view(x), as_rows(rows, view(x)), team,
             result.begin());
  return result;
}

// A model for each set of rows.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_logistic(const Rcpp::NumericMatrix& x, const Rcpp::IntegerVector& y,
                             const Rcpp::List& features, const Rcpp::IntegerVector& shape_orders,
                             const Rcpp::List& row_sets, const Rcpp::List& job) {
  const Labelled data = as_labelled(x, y);
  const StoredFeatures stored(features, data.x);
  Features marked = stored.get();
  require_intact(static_cast<std::size_t>(shape_orders.size()) == marked.size(), "features");
  for (std::size_t j = 0; j < marked.size(); ++j) marked[j].shape_order = shape_orders[j];
  std::vector<RowList> sets;
  for (R_xlen_t k = 0; k < row_sets.size(); ++k) sets.push_back(as_rows(row_sets[k], data.x));
  std::vector<Polynomial> models(sets.size());
  Team team = start(job);
  team.expect(sets.size());
  team.for_each(sets.size(), [&](std::size_t k, std::size_t) {
    models[k] = fit_logistic(data, marked, sets[k], team);
    team.advance();
  });
  Rcpp::List result(models.size());
  for (std::size_t k = 0; k < models.size(); ++k) result[k] = wrap_polynomial(models[k]);
  return result;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_predict_logistic(const Rcpp::List& model, const Rcpp::NumericMatrix& x,
                                          const Rcpp::IntegerVector& rows, const Rcpp::List& job) {
  const StoredFeatures stored(field<Rcpp::List>(model, "features"), view(x));
  Rcpp::NumericVector result(Rcpp::no_init(rows.size()));
  Team team = start(job);
  predict_logistic(as_polynomial(model, stored.get().size()), stored.get(), view(x),
                   as_rows(rows, view(x)), team, result.begin());
  return result;
}

// A network for each task, a list of `features`, `train`, `valid` and `options`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_mlp(const Rcpp::NumericMatrix& x, const Rcpp::IntegerVector& y,
                        const Rcpp::List& tasks, double seed, const Rcpp::List& job) {
  struct Task {
    StoredFeatures features;
    RowList train;
    RowList valid;
    MlpOptions options;
  };
  const Labelled data = as_labelled(x, y);
  std::vector<Task> work;
  for (R_xlen_t k = 0; k < tasks.size(); ++k) {
    const Rcpp::List task = tasks[k];
    work.push_back({{task["features"], data.x},
                    as_rows(task["train"], data.x),
                    as_rows(task["valid"], data.x),
                    as_mlp_options(task["options"])});
  }
  std::vector<std::optional<Network>> networks(work.size());
  Team team = start(job);
  team.expect(work.size());
  team.for_each(work.size(), [&](std::size_t k, std::size_t) {
    Random random(as_seed(seed), "classifier network", k);
    const Task& task = work[k];
    networks[k] =
        fit_mlp(data, task.features.get(), task.train, task.valid, task.options, random, team);
    team.advance();
  });
  Rcpp::List result(work.size());
  for (std::size_t k = 0; k < work.size(); ++k) {
    result[k] = wrap_network(networks[k]->widths(), networks[k]->save());
  }
  return result;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_predict_mlp(const Rcpp::List& model, const Rcpp::NumericMatrix& x,
                                     const Rcpp::IntegerVector& rows, const Rcpp::List& job) {
  const StoredFeatures stored(field<Rcpp::List>(model, "features"), view(x));
  const Network network = as_network(field<Rcpp::List>(model, "network"));
  require_intact(network.inputs() == stored.get().size(), "network");
  Rcpp::NumericVector result(Rcpp::no_init(rows.size()));
  Team team = start(job);
  predict_mlp(network, stored.get(), view(x), as_rows(rows, view(x)), team, result.begin());
  return result;
}

// [[Rcpp::export(rng = false)]]
std::vector<double> core_screen_columns(const Rcpp::NumericMatrix& x, const Rcpp::IntegerVector& y,
                                        const Rcpp::IntegerVector& rows,
                                        const Rcpp::NumericVector& log_ratio,
                                        const Rcpp::List& job) {
  require_intact(log_ratio.size() == rows.size(), "rows");
  Team team = start(job);
  return screen_columns(as_labelled(x, y), as_rows(rows, view(x)), log_ratio.begin(), team);
}

// Weighted logistic regression of `y`, from 0 to 1, on the columns of `design`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_regression(const Rcpp::NumericMatrix& design, const Rcpp::NumericVector& y,
                           const Rcpp::NumericVector& weights, double ridge) {
  const MatrixView x = view(design);
  require_intact(y.size() == design.nrow() && weights.size() == y.size(), "labels");
  simd::select();
  std::vector<Column> columns;
  for (std::size_t j = 0; j < x.cols; ++j) columns.push_back(as_column(x.column(j), x.rows));
  const Response response{as_column(y.begin(), x.rows), as_column(weights.begin(), x.rows),
                          zero_column(x.rows)};
  const Regression fit(response, columns, ridge, std::vector<double>(x.cols));
  std::vector<double> z_values(x.cols);
  for (std::size_t j = 0; j < x.cols; ++j) z_values[j] = fit.z_value(j);
  return Rcpp::List::create(Rcpp::Named("coefficients") = fit.coefficients(),
                            Rcpp::Named("z") = z_values, Rcpp::Named("loss") = fit.loss().value);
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

// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_first_equal_rows(const Rcpp::NumericMatrix& x, const Rcpp::List& job) {
  Rcpp::IntegerVector first(Rcpp::no_init(x.nrow()));
  Team team = start(job);
  find_first_equal_rows(view(x), team, first.begin());
  return first;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_stack_rows(const Rcpp::NumericMatrix& top,
                                    const Rcpp::NumericMatrix& bottom, const Rcpp::List& job) {
  require_intact(top.ncol() == bottom.ncol(), "schema");
  Rcpp::NumericMatrix result(Rcpp::no_init(top.nrow() + bottom.nrow(), top.ncol()));
  Team team = start(job);
  stack_rows(view(top), view(bottom), team, result.begin());
  return result;
}
