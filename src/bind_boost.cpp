#include "bind_boost.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "bind_classify.h"

namespace {

using discern::field;
using discern::finite_field;
using discern::require_intact;
using discern::RowList;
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
  const Rcpp::RObject chosen = task["columns"];
  std::vector<int> columns(x.ncol());
  std::iota(columns.begin(), columns.end(), 1);
  if (!chosen.isNULL()) columns = Rcpp::as<std::vector<int>>(chosen);
  if (y.size() != x.nrow() || (offset.size() > 1 && offset.size() != x.nrow())) {
    discern::fail("Each row of the table needs one value.");
  }
  if (levels.size() != discern::view(x).cols || !all_within(columns, 1, x.ncol())) {
    discern::fail("A column lies outside the table.");
  }
  const auto number = [&](const char* name) { return Rcpp::as<double>(task[name]); };
  const auto count = [&](const char* name) { return Rcpp::as<std::size_t>(task[name]); };
  return {discern::view(x),
          {y.begin(), offset.begin(), static_cast<std::size_t>(offset.size())},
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
