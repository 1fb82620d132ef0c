#include "bind_learn.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bind.h"
#include "bind_network.h"
#include "learn/feature_design.h"
#include "learn/grid.h"
#include "learn/logistic.h"
#include "learn/lookup.h"
#include "learn/mlp.h"
#include "learn/neighbours.h"
#include "learn/polynomial.h"
#include "learn/radial.h"
#include "learn/regression.h"
#include "learn/sampling.h"
#include "learn/screen.h"
#include "learn/tree_model.h"

using namespace discern;

Labelled discern::as_labelled(const Rcpp::NumericMatrix& x, const Rcpp::IntegerVector& y) {
  require_intact(y.size() == x.nrow(), "labels");
  return {view(x), y.begin()};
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

namespace {

Rcpp::List wrap_features(const Features& features) {
  const int count = static_cast<int>(features.size());
  Rcpp::IntegerMatrix columns(Feature::kMaxParts, count);
  Rcpp::NumericMatrix weights(Feature::kMaxParts, count);
  Rcpp::NumericMatrix knots(Feature::kMaxKnots, count);
  Rcpp::NumericMatrix values(Feature::kMaxKnots, count);
  Rcpp::IntegerMatrix shape(1, count);
  Rcpp::LogicalMatrix logged(1, count);
  for (int j = 0; j < count; ++j) {
    const Feature& feature = features[j];
    for (std::size_t k = 0; k < feature.part_count; ++k) {
      columns(k, j) = static_cast<int>(feature.columns[k]) + 1;
      weights(k, j) = feature.weights[k];
    }
    for (std::size_t k = 0; k < Feature::kMaxKnots; ++k) {
      knots(k, j) = k < feature.knot_count ? feature.knots[k] : NA_REAL;
      values(k, j) = feature.values[k];
    }
    shape[j] = feature.shape_order;
    logged[j] = static_cast<int>(feature.logged);
  }
  return Rcpp::List::create(Rcpp::Named("columns") = columns, Rcpp::Named("weights") = weights,
                            Rcpp::Named("knots") = knots, Rcpp::Named("values") = values,
                            Rcpp::Named("shape") = shape, Rcpp::Named("logged") = logged);
}

}  // namespace

Features discern::as_features(const Rcpp::List& stored, std::size_t width) {
  const Rcpp::IntegerVector columns = field<Rcpp::IntegerVector>(stored, "columns");
  const Rcpp::NumericVector weights = field<Rcpp::NumericVector>(stored, "weights");
  const Rcpp::NumericVector knots = field<Rcpp::NumericVector>(stored, "knots");
  const Rcpp::NumericVector values = field<Rcpp::NumericVector>(stored, "values");
  const Rcpp::IntegerVector shape = field<Rcpp::IntegerVector>(stored, "shape");
  const R_xlen_t count = shape.size();
  const std::vector<double> logged = stored.containsElementNamed("logged")
                                         ? finite_field(stored, "logged", count)
                                         : std::vector<double>(count);
  // The matrices may have any height, so that no stored fit depends on the core's own sizes.
  const R_xlen_t parts = count > 0 ? columns.size() / count : 1;
  const R_xlen_t points = count > 0 ? knots.size() / count : 1;
  require_intact(parts <= R_xlen_t{Feature::kMaxParts} && columns.size() == count * parts &&
                     points >= 1 && points <= R_xlen_t{Feature::kMaxKnots} &&
                     knots.size() == count * points && weights.size() == columns.size() &&
                     values.size() == knots.size(),
                 "features");
  Features features(count);
  for (R_xlen_t j = 0; j < count; ++j) {
    Feature& feature = features[j];
    std::copy_n(weights.begin() + j * parts, parts, feature.weights.begin());
    std::copy_n(knots.begin() + j * points, points, feature.knots.begin());
    std::copy_n(values.begin() + j * points, points, feature.values.begin());
    const int* numbers = columns.begin() + j * parts;
    feature.part_count = std::find(numbers, numbers + parts, 0) - numbers;
    for (std::size_t k = 0; k < feature.part_count; ++k) {
      feature.columns[k] = static_cast<std::size_t>(numbers[k]) - 1;
      require_intact(feature.columns[k] < width, "features");
    }
    const auto absent = [](double knot) { return std::isnan(knot); };
    feature.knot_count =
        std::find_if(feature.knots.begin() + 1, feature.knots.begin() + points, absent) -
        feature.knots.begin();
    feature.shape_order = shape.begin()[j];
    feature.logged = logged[j] != 0;
  }
  return features;
}

// `kinds` says of each column whether it is `labelled`, and whether it is `ordered`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_design_features(const Rcpp::NumericMatrix& x, const Rcpp::RObject& rows,
                                const Rcpp::List& kinds, const Rcpp::List& job) {
  const std::vector<double> labelled = finite_field(kinds, "labelled", x.ncol());
  const std::vector<double> ordered = finite_field(kinds, "ordered", x.ncol());
  std::vector<ColumnKind> columns(x.ncol());
  for (int j = 0; j < x.ncol(); ++j) columns[j] = {labelled[j] != 0, ordered[j] != 0};
  Team team = start(job);
  return wrap_features(design_features(view(x), as_rows(rows, view(x)), columns, team));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_feature_matrix(const Rcpp::List& features, const Rcpp::NumericMatrix& x,
                                        const Rcpp::RObject& rows) {
  const Features read = as_features(features, x.ncol());
  const RowList list = as_rows(rows, view(x));
  Rcpp::NumericMatrix result(static_cast<int>(list.count), static_cast<int>(read.size()));
  for (std::size_t j = 0; j < read.size(); ++j) {
    read[j].evaluate(view(x), list, result.begin() + j * list.count);
  }
  return result;
}

namespace {

using discern::field;
using discern::finite_field;
using discern::require_intact;
using discern::boost::Feature;
using discern::boost::Forest;
using discern::boost::Move;
using discern::boost::Problem;

// A stored move is its feature, and a column of these bytes: from, to, low and span.
constexpr std::size_t kMoveBytes = 4;

template <typename Numbers>
bool all_within(const Numbers& numbers, int low, std::size_t high) {
  return std::all_of(numbers.begin(), numbers.end(),
                     [&](int n) { return n >= low && static_cast<std::size_t>(n) <= high; });
}

// The problem points into `x`, `y` and `task`, whose vectors must have their types already.
Problem read_problem(const Rcpp::NumericMatrix& x, const Rcpp::NumericVector& y,
                     const std::vector<int>& levels, const Rcpp::List& task) {
  const Rcpp::NumericVector offset = task["offset"];
  const Rcpp::NumericVector weights = task["weights"];
  const Rcpp::RObject chosen = task["columns"];
  std::vector<int> columns(x.ncol());
  std::iota(columns.begin(), columns.end(), 1);
  if (!chosen.isNULL()) columns = Rcpp::as<std::vector<int>>(chosen);
  if (y.size() != x.nrow() || (offset.size() > 1 && offset.size() != x.nrow()) ||
      (weights.size() > 0 && weights.size() != x.nrow())) {
    discern::fail("Each row of the table needs one value.");
  }
  if (levels.size() != discern::view(x).cols || !all_within(columns, 1, x.ncol())) {
    discern::fail("A column lies outside the table.");
  }
  const auto number = [&](const char* name) { return Rcpp::as<double>(task[name]); };
  const auto count = [&](const char* name) { return Rcpp::as<std::size_t>(task[name]); };
  return {discern::view(x),
          {y.begin(), offset.begin(), static_cast<std::size_t>(offset.size()),
           weights.size() > 0 ? weights.begin() : nullptr},
          discern::as_rows(task["train"], discern::view(x)),
          discern::as_rows(task["valid"], discern::view(x)),
          columns,
          levels,
          {{count("leaves"), number("min_leaf"), number("ridge"), number("rate")},
           count("rounds"),
           count("patience"),
           count("bins")}};
}

Rcpp::IntegerVector sizes_of(const std::vector<std::size_t>& starts) {
  Rcpp::IntegerVector sizes(starts.size() - 1);
  for (R_xlen_t i = 0; i < sizes.size(); ++i)
    sizes[i] = static_cast<int>(starts[i + 1] - starts[i]);
  return sizes;
}

// Where each of the stretches with the stored sizes starts. They must cover `total` items.
std::vector<std::size_t> read_starts(const Rcpp::List& list, const char* name, std::size_t total) {
  const Rcpp::IntegerVector sizes = field<Rcpp::IntegerVector>(list, name);
  require_intact(all_within(sizes, 0, total), name);
  std::vector<std::size_t> starts{0};
  for (const int size : sizes) starts.push_back(starts.back() + size);
  require_intact(starts.back() == total, name);
  return starts;
}

Rcpp::List write_features(const std::vector<Feature>& features) {
  std::vector<int> columns;
  std::vector<int> first_labels;
  std::vector<int> labels;
  std::vector<int> cut_counts;
  std::vector<double> cuts;
  for (const Feature& feature : features) {
    columns.push_back(static_cast<int>(feature.column) + 1);
    first_labels.push_back(static_cast<int>(feature.first_label));
    labels.push_back(static_cast<int>(feature.labels));
    cut_counts.push_back(static_cast<int>(feature.cuts.size()));
    cuts.insert(cuts.end(), feature.cuts.begin(), feature.cuts.end());
  }
  return Rcpp::List::create(Rcpp::Named("column") = columns,
                            Rcpp::Named("first_label") = first_labels,
                            Rcpp::Named("labels") = labels, Rcpp::Named("cut_counts") = cut_counts,
                            Rcpp::Named("cuts") = cuts);
}

std::vector<Feature> read_features(const Rcpp::List& list, std::size_t width) {
  const Rcpp::IntegerVector columns = field<Rcpp::IntegerVector>(list, "column");
  const Rcpp::IntegerVector first_labels = field<Rcpp::IntegerVector>(list, "first_label");
  const Rcpp::IntegerVector labels = field<Rcpp::IntegerVector>(list, "labels");
  const Rcpp::NumericVector cuts = field<Rcpp::NumericVector>(list, "cuts");
  const std::vector<std::size_t> starts = read_starts(list, "cut_counts", cuts.size());
  require_intact(all_within(columns, 1, width) && all_within(labels, 0, Feature::kMostLabels) &&
                     first_labels.size() == columns.size() && labels.size() == columns.size() &&
                     starts.size() == static_cast<std::size_t>(columns.size()) + 1,
                 "features");
  std::vector<Feature> features(columns.size());
  for (R_xlen_t j = 0; j < columns.size(); ++j) {
    require_intact(starts[j + 1] - starts[j] <= Feature::kMostCuts, "cuts");
    features[j].column = columns[j] - 1;
    features[j].first_label = first_labels[j];
    features[j].labels = labels[j];
    features[j].cuts.assign(cuts.begin() + starts[j], cuts.begin() + starts[j + 1]);
  }
  return features;
}

Rcpp::List write_trees(const Forest& forest) {
  Rcpp::IntegerVector features(forest.moves.size());
  Rcpp::RawVector bytes(kMoveBytes * forest.moves.size());
  for (R_xlen_t i = 0; i < features.size(); ++i) {
    const Move& move = forest.moves[i];
    features[i] = static_cast<int>(move.feature) + 1;
    const std::array<std::uint8_t, kMoveBytes> parts{move.from, move.to, move.low, move.span};
    std::copy(parts.begin(), parts.end(), bytes.begin() + kMoveBytes * i);
  }
  return Rcpp::List::create(Rcpp::Named("move_counts") = sizes_of(forest.move_starts),
                            Rcpp::Named("feature") = features, Rcpp::Named("moves") = bytes,
                            Rcpp::Named("leaf_counts") = sizes_of(forest.value_starts),
                            Rcpp::Named("values") = forest.values);
}

void read_trees(const Rcpp::List& list, Forest& forest) {
  const Rcpp::IntegerVector features = field<Rcpp::IntegerVector>(list, "feature");
  const Rcpp::RawVector bytes = field<Rcpp::RawVector>(list, "moves");
  forest.values = finite_field(list, "values");
  forest.move_starts = read_starts(list, "move_counts", features.size());
  forest.value_starts = read_starts(list, "leaf_counts", forest.values.size());
  require_intact(all_within(features, 1, forest.features.size()) &&
                     bytes.size() == static_cast<R_xlen_t>(kMoveBytes) * features.size() &&
                     forest.move_starts.size() == forest.value_starts.size(),
                 "trees");
  forest.moves.resize(features.size());
  const int* feature = features.begin();
  for (std::size_t t = 0; t < forest.trees(); ++t) {
    std::size_t last_leaf = 0;
    for (std::size_t i = forest.move_starts[t]; i < forest.move_starts[t + 1]; ++i) {
      const std::uint8_t* part = bytes.begin() + kMoveBytes * i;
      forest.moves[i] = {static_cast<std::uint32_t>(feature[i] - 1), part[0], part[1], part[2],
                         part[3]};
      last_leaf = std::max<std::size_t>(last_leaf, part[1]);
    }
    require_intact(last_leaf < forest.value_starts[t + 1] - forest.value_starts[t], "trees");
  }
}

Rcpp::List write_fit(const discern::boost::Fit& fit) {
  const std::size_t rounds = fit.forest.trees();
  return Rcpp::List::create(Rcpp::Named("intercept") = fit.forest.intercept,
                            Rcpp::Named("features") = write_features(fit.forest.features),
                            Rcpp::Named("trees") = write_trees(fit.forest),
                            Rcpp::Named("rounds") = static_cast<int>(rounds),
                            Rcpp::Named("gain") = fit.gains,
                            Rcpp::Named("loss") = fit.losses.empty() ? NA_REAL : fit.losses[rounds],
                            Rcpp::Named("losses") = fit.losses);
}

}  // namespace

Rcpp::List discern::write_forest(const Forest& forest) {
  return Rcpp::List::create(Rcpp::Named("intercept") = forest.intercept,
                            Rcpp::Named("features") = write_features(forest.features),
                            Rcpp::Named("trees") = write_trees(forest));
}

Forest discern::as_forest(const Rcpp::List& model, std::size_t width) {
  Forest forest;
  forest.intercept = field<double>(model, "intercept");
  require_intact(std::isfinite(forest.intercept), "intercept");
  forest.features = read_features(field<Rcpp::List>(model, "features"), width);
  read_trees(field<Rcpp::List>(model, "trees"), forest);
  return forest;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_boosts(const Rcpp::NumericMatrix& x, const Rcpp::NumericVector& y,
                           const std::vector<int>& levels, const Rcpp::List& tasks,
                           const Rcpp::List& job) {
  std::vector<Problem> problems;
  for (R_xlen_t i = 0; i < tasks.size(); ++i)
    problems.push_back(read_problem(x, y, levels, tasks[i]));
  discern::Team team = discern::start(job);
  const std::vector<discern::boost::Fit> fits = discern::boost::fit(problems, team);
  Rcpp::List models(tasks.size());
  for (R_xlen_t i = 0; i < models.size(); ++i) models[i] = write_fit(fits[i]);
  return models;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_predict_boost(const Rcpp::List& model, const Rcpp::NumericMatrix& x,
                                       const Rcpp::RObject& rows, const Rcpp::List& job) {
  const Forest forest = discern::as_forest(model, x.ncol());
  const RowList list = discern::as_rows(rows, discern::view(x));
  Rcpp::NumericVector log_odds(Rcpp::no_init(static_cast<R_xlen_t>(list.count)));
  discern::Team team = discern::start(job);
  forest.predict(discern::view(x), list, team, log_odds.begin());
  return log_odds;
}

namespace {

// A task holds `x`, `y`, `weights` (or NULL) and `rows`.
// `read` turns a task into a function of the team, which may run on any thread, and `write` turns
// that function's result into an R object.
template <typename Result, typename Read, typename Write>
Rcpp::List run_tasks(const Rcpp::List& tasks, const Rcpp::List& job, const Read& read,
                     const Write& write) {
  std::vector<std::function<Result(Team&)>> work;
  for (const Rcpp::List task : tasks) {
    const Rcpp::RObject x = task["x"];
    const Rcpp::RObject y = task["y"];
    // A converted copy would not outlive this loop.
    require_intact(TYPEOF(x) == REALSXP && TYPEOF(y) == INTSXP, "labels");
    Labelled data = as_labelled(Rcpp::NumericMatrix(x), Rcpp::IntegerVector(y));
    if (const Rcpp::RObject weights = task["weights"]; !weights.isNULL()) {
      require_intact(TYPEOF(weights) == REALSXP && Rf_xlength(weights) == Rf_xlength(y), "weights");
      data.weights = REAL(weights);
    }
    work.push_back(read(task, data, as_rows(task["rows"], data.x)));
  }
  std::vector<std::optional<Result>> results(work.size());
  Team team = start(job);
  team.expect(work.size());
  team.for_each(work.size(), [&](std::size_t k, std::size_t) {
    results[k] = work[k](team);
    team.advance();
  });
  Rcpp::List written(results.size());
  for (std::size_t k = 0; k < results.size(); ++k) written[k] = write(*results[k]);
  return written;
}

Rcpp::List wrap_polynomial(const Polynomial& polynomial) {
  Rcpp::IntegerMatrix terms(Term::kMaxDegree, polynomial.terms.size());
  for (std::size_t j = 0; j < polynomial.terms.size(); ++j) {
    std::size_t k = 0;
    for (const std::size_t factor : polynomial.terms[j]) terms(k++, j) = factor + 1;
  }
  return Rcpp::List::create(Rcpp::Named("terms") = terms,
                            Rcpp::Named("coefficients") = polynomial.coefficients,
                            Rcpp::Named("picked") = polynomial.picked);
}

Rcpp::List wrap_grid(const Grid& grid) {
  std::vector<int> columns(grid.columns.begin(), grid.columns.end());
  for (int& column : columns) ++column;
  return Rcpp::List::create(Rcpp::Named("columns") = columns, Rcpp::Named("cuts") = grid.cuts,
                            Rcpp::Named("log_ratios") = grid.log_ratios);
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
  options.seed = as_seed(field<double>(list, "seed"));
  return options;
}

}  // namespace

// A task also holds `features`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_logistic(const Rcpp::List& tasks, const Rcpp::List& job) {
  const auto read = [](const Rcpp::List& task, const Labelled& data, RowList rows) {
    return [=, features = as_features(task["features"], data.x.cols)](Team& team) {
      return fit_logistic(data, features, rows, team);
    };
  };
  return run_tasks<Polynomial>(tasks, job, read, wrap_polynomial);
}

// A task also holds `valid`, `features` and `options`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_mlp(const Rcpp::List& tasks, const Rcpp::List& job) {
  const auto read = [](const Rcpp::List& task, const Labelled& data, RowList rows) {
    return [=, features = as_features(task["features"], data.x.cols),
            valid = as_rows(task["valid"], data.x), options = as_mlp_options(task["options"])](
               Team& team) { return fit_mlp(data, features, rows, valid, options, team); };
  };
  return run_tasks<Network>(tasks, job, read, [](const Network& network) {
    return wrap_network(network.widths(), network.save());
  });
}

// A task also holds `columns`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_grid(const Rcpp::List& tasks, const Rcpp::List& job) {
  const auto read = [](const Rcpp::List& task, const Labelled& data, RowList rows) {
    return [=, columns = as_columns(task, "columns", data.x.cols)](Team& team) {
      return fit_grid(data, rows, columns, team);
    };
  };
  return run_tasks<Grid>(tasks, job, read, wrap_grid);
}

// A task also holds the `log_ratios` so far at those rows.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_screen_columns(const Rcpp::List& tasks, const Rcpp::List& job) {
  const auto read = [](const Rcpp::List& task, const Labelled& data, RowList rows) {
    return [=, log_ratios = finite_field(task, "log_ratios", rows.count)](Team& team) {
      return screen_columns(data, rows, log_ratios.data(), team);
    };
  };
  return run_tasks<std::vector<double>>(
      tasks, job, read, [](const std::vector<double>& margins) { return Rcpp::wrap(margins); });
}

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
  std::vector<std::size_t> columns = as_columns(model, "columns", width);
  const Rcpp::NumericVector cells = stored_doubles(model, "cells");
  const std::vector<double> log_ratios = finite_field(model, "log_ratios");
  const MatrixView values{cells.begin(), log_ratios.size() - 1, columns.size()};
  require_intact(
      !log_ratios.empty() && values.rows * values.cols == static_cast<std::size_t>(cells.size()),
      "cells");
  return std::make_unique<LookupModel>(std::move(columns), values, log_ratios);
}

std::unique_ptr<Model> as_neighbours(const Rcpp::List& model, std::size_t width) {
  Features features = features_of(model, width);
  const std::size_t count = features.size();
  const auto rows_of = [&](const char* name) {
    const Rcpp::NumericVector values = stored_doubles(model, name);
    require_intact(count > 0 && values.size() % count == 0, name);
    return MatrixView{values.begin(), values.size() / count, count};
  };
  return std::make_unique<NeighbourModel>(std::move(features), rows_of("real"), rows_of("fake"),
                                          field<bool>(model, "leave_one_out"));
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
  if (kind == "neighbours") return as_neighbours(model, width);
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
