#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "bind.h"
#include "density/cross_products.h"
#include "density/proposal.h"

namespace {

using discern::BlockColumns;
using discern::ClassRows;
using discern::field;
using discern::finite_field;
using discern::LatentClasses;
using discern::Margin;
using discern::MatrixView;
using discern::ProposalBlock;
using discern::require_intact;

// Whole numbers from 1 to `most`, less `origin`.
std::vector<std::size_t> count_field(const Rcpp::List& list, const char* name, std::size_t most,
                                     std::size_t origin = 0) {
  std::vector<std::size_t> counts;
  for (const double value : field<std::vector<double>>(list, name)) {
    require_intact(value >= 1 && value <= static_cast<double>(most), name);
    counts.push_back(static_cast<std::size_t>(value) - origin);
  }
  return counts;
}

BlockColumns read_columns(const Rcpp::List& block, std::size_t width) {
  BlockColumns columns;
  columns.numbers = count_field(block, "numbers", width, 1);
  columns.labels = count_field(block, "labels", width, 1);
  columns.levels = count_field(block, "levels", 1 << 16);
  require_intact(columns.levels.size() == columns.labels.size(), "levels");
  return columns;
}

bool rises(const std::vector<double>& x) {
  return std::adjacent_find(x.begin(), x.end(), std::greater_equal<>()) == x.end();
}

// The knots and scores of all columns are stored end to end.
std::vector<Margin> read_margins(const Rcpp::List& member, std::size_t count) {
  const std::vector<double> knots = finite_field(member, "knots");
  const std::vector<double> scores = finite_field(member, "scores");
  const std::vector<std::size_t> sizes = count_field(member, "knot_counts", knots.size());
  require_intact(sizes.size() == count && scores.size() == knots.size() &&
                     std::accumulate(sizes.begin(), sizes.end(), std::size_t{0}) == knots.size(),
                 "knots");
  std::vector<Margin> margins;
  std::size_t first = 0;
  for (const std::size_t size : sizes) {
    std::vector<double> x(&knots[first], &knots[first] + size);
    std::vector<double> z(&scores[first], &scores[first] + size);
    require_intact(rises(x) && rises(z) && z.front() < 0 && z.back() > 0, "knots");
    margins.emplace_back(std::move(x), std::move(z));
    first += size;
  }
  return margins;
}

LatentClasses read_classes(const Rcpp::List& member, const BlockColumns& columns) {
  const std::size_t dim = columns.numbers.size();
  LatentClasses classes;
  discern::Mixture& numbers = classes.numbers;
  numbers.dim = dim;
  numbers.diagonal = false;
  numbers.weights = finite_field(member, "weights");
  numbers.means = finite_field(member, "means");
  numbers.factors = finite_field(member, "factors");
  classes.log_tables = finite_field(member, "log_tables");
  const std::size_t size = classes.size();
  const std::size_t labels =
      std::accumulate(columns.levels.begin(), columns.levels.end(), std::size_t{0});
  require_intact(size > 0 && numbers.means.size() == size * dim &&
                     numbers.factors.size() == size * dim * dim &&
                     classes.log_tables.size() == size * labels,
                 "members");
  for (std::size_t k = 0; k < size; ++k) {
    require_intact(numbers.weights[k] > 0, "weights");
    for (std::size_t a = 0; a < dim; ++a) require_intact(numbers.pivot(k, a) > 0, "factors");
  }
  return classes;
}

Rcpp::List write_classes(const LatentClasses& classes) {
  return Rcpp::List::create(Rcpp::Named("weights") = classes.numbers.weights,
                            Rcpp::Named("means") = classes.numbers.means,
                            Rcpp::Named("factors") = classes.numbers.factors,
                            Rcpp::Named("log_tables") = classes.log_tables);
}

std::vector<Rcpp::List> list_field(const Rcpp::List& list, const char* name) {
  const Rcpp::List items = field<Rcpp::List>(list, name);
  require_intact(items.size() > 0, name);
  std::vector<Rcpp::List> lists;
  for (R_xlen_t i = 0; i < items.size(); ++i) {
    require_intact(Rcpp::is<Rcpp::List>(items[i]), name);
    lists.emplace_back(items[i]);
  }
  return lists;
}

std::vector<ProposalBlock> read_blocks(const Rcpp::List& fit, std::size_t width) {
  std::vector<ProposalBlock> blocks;
  std::vector<int> uses(width);
  for (const Rcpp::List& stored : list_field(fit, "blocks")) {
    ProposalBlock& block = blocks.emplace_back();
    block.columns = read_columns(stored, width);
    for (const std::size_t j : block.columns.numbers) ++uses[j];
    for (const std::size_t j : block.columns.labels) ++uses[j];
    for (const Rcpp::List& member : list_field(stored, "members")) {
      discern::Member& added = block.members.emplace_back();
      added.margins = read_margins(member, block.columns.numbers.size());
      added.classes = read_classes(member, block.columns);
    }
  }
  require_intact(uses == std::vector<int>(width, 1), "blocks");
  return blocks;
}

// One fit of latent classes, to the rows of `train` under given margins.
struct Trial {
  std::vector<Margin> margins;
  MatrixView train;
  MatrixView valid;
  std::vector<discern::Shrinkage> shrinkages;
  // For each shrinkage, a model and its log densities at the rows of `valid`.
  std::vector<LatentClasses> models;
  std::vector<double> log_densities;

  void run(const BlockColumns& columns, std::size_t classes, discern::Random random,
           discern::Team& team) {
    std::vector<ClassRows> rows;
    std::vector<double> unused(ClassRows::kRows);
    for (std::size_t i = 0; i < train.rows; i += ClassRows::kRows) {
      const std::size_t count = std::min(ClassRows::kRows, train.rows - i);
      rows.push_back(discern::score_rows(columns, margins, train, i, count, unused.data()));
    }
    models = discern::fit_latent_classes(rows, classes, shrinkages, columns.levels, random, team);
    log_densities.resize(valid.rows * models.size());
    for (std::size_t m = 0; m < models.size(); ++m) {
      discern::proposal_log_density({{columns, {{margins, models[m]}}}}, valid, team,
                                    log_densities.data() + m * valid.rows);
    }
  }
};

}  // namespace

// Margins for the given columns of x: straight lines unless `normal_scores` has one for each row.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_margins(const Rcpp::NumericMatrix& x, const Rcpp::List& block,
                            const std::vector<double>& normal_scores, const Rcpp::List& job) {
  const MatrixView table = discern::view(x);
  const std::vector<std::size_t> columns = read_columns(block, table.cols).numbers;
  std::vector<Margin> margins(columns.size(), Margin({-1, 1}, {-1, 1}));
  discern::start(job).for_each(columns.size(), [&](std::size_t a, std::size_t /*worker*/) {
    const std::vector<double> values(table.column(columns[a]), table.column(columns[a] + 1));
    margins[a] = normal_scores.size() == values.size() ? discern::fit_margin(values, normal_scores)
                                                       : discern::linear_margin(values);
  });
  std::vector<double> counts;
  std::vector<double> knots;
  std::vector<double> scores;
  for (const Margin& margin : margins) {
    counts.push_back(static_cast<double>(margin.knots().size()));
    knots.insert(knots.end(), margin.knots().begin(), margin.knots().end());
    scores.insert(scores.end(), margin.scores().begin(), margin.scores().end());
  }
  return Rcpp::List::create(Rcpp::Named("knot_counts") = counts, Rcpp::Named("knots") = knots,
                            Rcpp::Named("scores") = scores);
}

// Each of `trials` holds `margins`, the double matrices `train` and `valid`, and a matrix of
// `shrinkages` with one in each row.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_classes(const Rcpp::List& block, const Rcpp::List& trials, int classes,
                            double seed, const Rcpp::List& job) {
  std::vector<Trial> runs(trials.size());
  BlockColumns columns;
  for (R_xlen_t t = 0; t < trials.size(); ++t) {
    const Rcpp::List trial = trials[t];
    Trial& run = runs[t];
    run.train = discern::view(trial["train"]);
    run.valid = discern::view(trial["valid"]);
    columns = read_columns(block, run.train.cols);
    run.margins = read_margins(trial["margins"], columns.numbers.size());
    const Rcpp::NumericMatrix stored = trial["shrinkages"];
    const MatrixView s = discern::view(stored);
    for (std::size_t i = 0; i < s.rows; ++i)
      run.shrinkages.push_back({s(i, 0), s(i, 1), s(i, 2), s(i, 3), s(i, 4), s(i, 5)});
  }
  discern::Team team = discern::start(job);
  team.for_each(runs.size(), [&](std::size_t t, std::size_t /*worker*/) {
    runs[t].run(columns, classes, {discern::as_seed(seed), "latent classes", t}, team);
  });
  Rcpp::List results(trials.size());
  for (R_xlen_t t = 0; t < trials.size(); ++t) {
    Rcpp::List models(runs[t].models.size());
    for (R_xlen_t m = 0; m < models.size(); ++m) models[m] = write_classes(runs[t].models[m]);
    results[t] = Rcpp::List::create(Rcpp::Named("models") = models,
                                    Rcpp::Named("log_densities") = runs[t].log_densities);
  }
  return results;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_proposal_log_density(const Rcpp::List& fit, const Rcpp::NumericMatrix& x,
                                              const Rcpp::List& job) {
  Rcpp::NumericVector values(Rcpp::no_init(x.nrow()));
  discern::Team team = discern::start(job);
  discern::proposal_log_density(read_blocks(fit, x.ncol()), discern::view(x), team, values.begin());
  return values;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_proposal_draws(const Rcpp::List& fit, int rows, int width, double seed,
                                        const Rcpp::List& job) {
  Rcpp::NumericMatrix draws(Rcpp::no_init(rows, width));
  discern::Team team = discern::start(job);
  discern::draw_proposal(read_blocks(fit, width), rows, discern::as_seed(seed), team,
                         draws.begin());
  return draws;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_cross_products(const Rcpp::NumericMatrix& x, const Rcpp::List& job) {
  Rcpp::NumericMatrix products(x.ncol(), x.ncol());
  discern::Team team = discern::start(job);
  discern::cross_products(discern::view(x), team, products.begin());
  return products;
}
