#include "bind_gan.h"

#include <algorithm>
#include <string>
#include <vector>

#include "gan/nearest.h"
#include "gan/trainer.h"
#include "network/evaluate.h"

namespace {

using discern::as_design;
using discern::as_layout;
using discern::field;
using discern::Network;
namespace gan = discern::gan;

// R holds cells as two matrices, `numbers` and `levels`. The core wants them row by row.
std::vector<float> as_cells(const Rcpp::List& cells, const gan::Layout& layout) {
  const Rcpp::NumericMatrix stored_numbers = cells["numbers"];
  const Rcpp::NumericMatrix stored_levels = cells["levels"];
  const discern::MatrixView numbers = discern::view(stored_numbers);
  const discern::MatrixView levels = discern::view(stored_levels);
  discern::require_intact(numbers.cols == layout.numbers && levels.cols == layout.levels.size() &&
                              numbers.rows == levels.rows && layout.cells() > 0,
                          "design");
  std::vector<float> rows(numbers.rows * layout.cells());
  float* next = rows.data();
  for (std::size_t i = 0; i < numbers.rows; ++i) {
    for (std::size_t j = 0; j < numbers.cols; ++j) *next++ = static_cast<float>(numbers(i, j));
    for (std::size_t f = 0; f < levels.cols; ++f) {
      discern::require_intact(levels(i, f) < static_cast<double>(layout.levels[f]), "design");
      *next++ = static_cast<float>(levels(i, f));
    }
  }
  return rows;
}

std::vector<gan::Design::Pick> as_picks(const Rcpp::List& design, const gan::Layout& layout) {
  const std::vector<std::size_t>& levels = layout.levels;
  const std::vector<std::size_t> parents = discern::as_sizes(design, "parents");
  const std::vector<double> log_chances = discern::finite_field(design, "log_chances");
  discern::require_intact(parents.size() == levels.size(), "parents");
  std::vector<gan::Design::Pick> by_factor(levels.size());
  std::size_t start = 0;
  const double* next = log_chances.data();
  for (std::size_t f = 0; f < levels.size(); start += levels[f++]) {
    discern::require_intact(parents[f] <= levels.size(), "parents");
    const std::size_t size = levels[f] * (parents[f] > 0 ? levels[parents[f] - 1] : 1);
    discern::require_intact(size <= log_chances.size() - (next - log_chances.data()), "chances");
    by_factor[f] = {f, start, discern::as_optional(parents[f]), {next, next + size}};
    next += size;
  }
  std::vector<gan::Design::Pick> picks;
  std::vector<bool> picked(levels.size());
  for (const std::size_t f : discern::as_columns(design, "sequence", levels.size())) {
    discern::require_intact(!picked[f] && (parents[f] == 0 || picked[parents[f] - 1]), "sequence");
    picked[f] = true;
    picks.push_back(by_factor[f]);
  }
  discern::require_intact(picks.size() == levels.size(), "sequence");
  return picks;
}

gan::Training as_training(const Rcpp::List& options) {
  gan::Training training;
  const std::string loss = field<std::string>(options, "loss");
  training.game.loss = loss == "minimax"       ? gan::Loss::kMinimax
                       : loss == "wasserstein" ? gan::Loss::kWasserstein
                                               : gan::Loss::kNonSaturating;
  training.game.penalty = field<double>(options, "penalty");
  training.game.batch_size = field<std::size_t>(options, "batch_size");
  training.simultaneous = field<std::string>(options, "updates") == "simultaneous";
  training.optimizer.adam = field<std::string>(options, "optimizer") == "adam";
  training.optimizer.beta1 = 0;
  training.optimizer.beta2 = 0.99;
  training.optimizer.average_rate = field<bool>(options, "anneal") ? 0.002 : 0;
  training.ridge = field<double>(options, "ridge");
  training.decay = field<bool>(options, "anneal");
  const Rcpp::NumericVector rates = options["learning_rate"];
  training.generator_rate = rates[0];
  training.discriminator_rate = rates[1];
  training.steps = field<std::size_t>(options, "steps");
  training.reports = discern::as_sizes(options, "reports");
  training.checkpoints = discern::as_sizes(options, "checkpoints");
  training.seed = discern::as_seed(field<double>(options, "seed"));
  return training;
}

}  // namespace

gan::Layout discern::as_layout(const Rcpp::List& design) {
  const int numbers = field<int>(design, "numbers");
  const std::vector<std::size_t> levels = as_sizes(design, "levels");
  require_intact(numbers >= 0 && std::count(levels.begin(), levels.end(), 0) == 0, "design");
  return {static_cast<std::size_t>(numbers), levels};
}

gan::Design discern::as_design(const Rcpp::List& list, const Network& generator) {
  gan::Design design;
  design.layout = as_layout(list);
  design.normals = field<int>(list, "normals");
  design.residual = field<bool>(list, "residual");
  design.picks = as_picks(list, design.layout);
  design.logit_gain = field<float>(list, "logit_gain");
  require_intact(design.normals <= generator.inputs() &&
                     design.layout.width() == generator.outputs() &&
                     design.inputs() == generator.inputs(),
                 "design");
  return design;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_new_network(const std::vector<int>& widths, double output_gain, double seed) {
  discern::Random random(discern::as_seed(seed), "network");
  const Network network({widths.begin(), widths.end()}, random, output_gain);
  return discern::wrap_network(network.widths(), network.save());
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_gan_train(const Rcpp::List& networks, const Rcpp::List& design,
                          const Rcpp::List& cells, const Rcpp::List& options,
                          const Rcpp::List& job) {
  Network generator = discern::as_network(field<Rcpp::List>(networks, "generator"));
  Network discriminator = discern::as_network(field<Rcpp::List>(networks, "discriminator"));
  discern::require_intact(
      discriminator.inputs() == generator.outputs() && discriminator.outputs() == 1,
      "discriminator");
  discern::Team team = discern::start(job);
  const gan::History history =
      gan::train(generator, discriminator, as_design(design, generator),
                 as_cells(cells, as_layout(design)), as_training(options), team);

  std::vector<double> losses;
  for (const gan::Losses& mean : history.losses) {
    losses.insert(losses.end(), {mean.objective, mean.penalty, mean.generator});
  }
  Rcpp::List checkpoints;
  for (const gan::Checkpoint& saved : history.checkpoints) {
    checkpoints.push_back(Rcpp::List::create(
        Rcpp::Named("generator") = discern::wrap_network(generator.widths(), saved.generator),
        Rcpp::Named("discriminator") =
            discern::wrap_network(discriminator.widths(), saved.discriminator)));
  }
  return Rcpp::List::create(Rcpp::Named("losses") = losses,
                            Rcpp::Named("checkpoints") = checkpoints);
}

// [[Rcpp::export(rng = false)]]
std::vector<double> core_gan_score(const Rcpp::List& network, const Rcpp::List& design,
                                   const Rcpp::List& cells, const Rcpp::List& job) {
  using discern::Pass;
  const Network discriminator = discern::as_network(network);
  const gan::Layout layout = as_layout(design);
  discern::require_intact(layout.width() == discriminator.inputs(), "design");
  const std::vector<float> rows = as_cells(cells, layout);
  std::vector<double> scores(rows.size() / layout.cells());
  discern::Team team = discern::start(job);
  discern::evaluate(
      discriminator, scores.size(), team,
      [&](Pass& pass, std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
          layout.spread(&rows[i * layout.cells()], pass.input()[i - begin]);
        }
      },
      [&](Pass& pass, std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) scores[i] = pass.output()[i - begin][0];
      });
  return scores;
}

// [[Rcpp::export(rng = false)]]
std::vector<double> core_gan_nearest(const Rcpp::List& draws, const Rcpp::List& real, int held_out,
                                     const Rcpp::List& design, const Rcpp::List& job) {
  const gan::Layout layout = as_layout(design);
  discern::Team team = discern::start(job);
  return gan::nearest_is_held_out(as_cells(draws, layout), as_cells(real, layout), held_out, layout,
                                  team);
}
