// Stored models, checked and made ready to predict.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "bind_boost.h"
#include "bind_classify.h"
#include "bind_network.h"
#include "classify/grid.h"
#include "classify/lookup.h"
#include "classify/mlp.h"
#include "classify/polynomial.h"
#include "classify/radial.h"
#include "classify/tree_model.h"

using namespace discern;

namespace {

Features features_of(const Rcpp::List& model, std::size_t width) {
  return as_features(field<Rcpp::List>(model, "features"), width);
}

// `terms` has a column for each term: its features counted from 1, then zeros.
std::unique_ptr<Model> as_polynomial(const Rcpp::List& model, std::size_t width) {
  const std::shared_ptr<const Features> features =
      std::make_shared<const Features>(features_of(model, width));
  Polynomial polynomial{{}, finite_field(model, "coefficients")};
  const std::vector<std::size_t> factors = as_sizes(model, "terms");
  require_intact(factors.size() == polynomial.coefficients.size() * Term::kMaxDegree, "terms");
  polynomial.terms.resize(polynomial.coefficients.size());
  for (std::size_t k = 0; k < factors.size(); ++k) {
    require_intact(factors[k] <= features->size(), "terms");
    Term& term = polynomial.terms[k / Term::kMaxDegree];
    if (factors[k] > 0) term = term.times(factors[k] - 1);
  }
  return std::make_unique<PolynomialModel>(std::move(polynomial), features);
}

std::unique_ptr<Model> as_network_model(const Rcpp::List& model, std::size_t width) {
  Features features = features_of(model, width);
  Network network = as_network(field<Rcpp::List>(model, "network"));
  require_intact(network.inputs() == features.size(), "network");
  return std::make_unique<NetworkModel>(std::move(network), std::move(features));
}

std::unique_ptr<Model> as_trees(const Rcpp::List& model, std::size_t width) {
  std::vector<boost::Forest> bag;
  for (const Rcpp::RObject trees : field<Rcpp::List>(model, "bag")) {
    require_intact(TYPEOF(trees) == VECSXP, "bag");
    bag.push_back(as_forest(Rcpp::List(trees), width));
  }
  return std::make_unique<TreeModel>(std::move(bag));
}

std::unique_ptr<Model> as_radial(const Rcpp::List& model, std::size_t width) {
  Features features = features_of(model, width);
  std::vector<double> whitening = finite_field(model, "whitening");
  require_intact(!features.empty() && whitening.size() % features.size() == 0, "whitening");
  const bool has_inner = model.containsElementNamed("inner");
  return std::make_unique<RadialModel>(std::move(features), std::move(whitening),
                                       has_inner ? as_model(model["inner"], 1) : nullptr);
}

std::unique_ptr<Model> as_grid(const Rcpp::List& model, std::size_t width) {
  Grid grid{as_columns(model, "columns", width), {}, finite_field(model, "log_ratios")};
  for (const Rcpp::RObject cuts : field<Rcpp::List>(model, "cuts")) {
    require_intact(TYPEOF(cuts) == REALSXP, "cuts");
    grid.cuts.push_back(Rcpp::as<std::vector<double>>(cuts));
  }
  double cells = 1;
  for (const std::vector<double>& cuts : grid.cuts) cells *= static_cast<double>(cuts.size() + 1);
  require_intact(grid.cuts.size() == grid.columns.size() && cells == grid.log_ratios.size(),
                 "cuts");
  return std::make_unique<GridModel>(std::move(grid));
}

std::unique_ptr<Model> as_lookup(const Rcpp::List& model, std::size_t width) {
  std::vector<double> keys = finite_field(model, "keys");
  std::vector<double> log_ratios = finite_field(model, "log_ratios", keys.size() + 1);
  return std::make_unique<LookupModel>(as_columns(model, "columns", width), std::move(keys),
                                       std::move(log_ratios));
}

Blend as_blend(const Rcpp::List& blend, std::size_t width) {
  const Rcpp::List models = field<Rcpp::List>(blend, "models");
  const std::vector<double> weights = finite_field(blend, "weights", models.size());
  std::vector<Blend::Member> members;
  for (R_xlen_t k = 0; k < models.size(); ++k) {
    const Rcpp::RObject model = models[k];
    if (model.isNULL()) continue;
    members.push_back(
        {as_model(model, width), weights[k], as_columns(Rcpp::List(model), "columns", width)});
  }
  const double limit = field<double>(blend, "limit");
  require_intact(limit > 0, "limit");
  return {std::move(members), limit};
}

}  // namespace

std::unique_ptr<Model> discern::as_model(const Rcpp::RObject& stored, std::size_t width) {
  if (stored.isNULL()) return std::make_unique<Blend>(std::vector<Blend::Member>(), 0);
  require_intact(TYPEOF(stored) == VECSXP, "models");
  const Rcpp::List model(stored);
  const std::string kind = field<std::string>(model, "kind");
  if (kind == "polynomial") return as_polynomial(model, width);
  if (kind == "network") return as_network_model(model, width);
  if (kind == "trees") return as_trees(model, width);
  if (kind == "radial") return as_radial(model, width);
  if (kind == "grid") return as_grid(model, width);
  if (kind == "lookup") return as_lookup(model, width);
  require_intact(kind == "blend", "models");
  return std::make_unique<Blend>(as_blend(model, width));
}

// For each model, its log ratios at its own set of rows.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_log_ratios(const Rcpp::List& models, const Rcpp::NumericMatrix& x,
                           const Rcpp::List& row_sets, const Rcpp::List& job) {
  require_intact(models.size() == row_sets.size(), "rows");
  Rcpp::List result(models.size());
  std::vector<std::unique_ptr<Model>> read;
  std::vector<Prediction> predictions;
  for (R_xlen_t k = 0; k < models.size(); ++k) {
    const RowList rows = as_rows(row_sets[k], view(x));
    Rcpp::NumericVector log_ratios(Rcpp::no_init(static_cast<R_xlen_t>(rows.count)));
    result[k] = log_ratios;
    read.push_back(as_model(models[k], x.ncol()));
    predictions.push_back({read.back().get(), rows, log_ratios.begin()});
  }
  Team team = start(job);
  predict_with_progress(predictions, view(x), team);
  return result;
}

// A column for each of the blend's `columns`: its log ratios when that one is put in `order`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_shuffled_log_ratios(const Rcpp::List& blend, const Rcpp::NumericMatrix& x,
                                             const Rcpp::RObject& order, const Rcpp::List& job) {
  const std::vector<std::size_t> columns = as_columns(blend, "columns", x.ncol());
  const RowList rows = as_rows(order, view(x));
  require_intact(rows.count == view(x).rows, "rows");
  Rcpp::NumericMatrix result(x.nrow(), static_cast<int>(columns.size()));
  Team team = start(job);
  as_blend(blend, x.ncol()).predict_shuffled(view(x), columns, rows, team, result.begin());
  return result;
}
