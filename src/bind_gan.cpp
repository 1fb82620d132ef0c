#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bind_network.h"
#include "gan/donors.h"
#include "gan/sampler.h"
#include "gan/trainer.h"
#include "network/evaluate.h"
#include "runtime/pages.h"

namespace {

using discern::as_columns;
using discern::as_sizes;
using discern::field;
using discern::finite_field;
using discern::Network;
using discern::require_intact;
namespace gan = discern::gan;

// R counts from 1, with 0 for none.
std::optional<std::size_t> as_optional(std::size_t place) {
  return place > 0 ? std::optional(place - 1) : std::nullopt;
}

bool has_field(const Rcpp::List& list, const char* name) {
  return list.containsElementNamed(name) && !field<Rcpp::RObject>(list, name).isNULL();
}

// R holds cells as two matrices, `numbers` and `levels`. The core wants them row by row.
std::vector<float> as_cells(const Rcpp::List& cells, const gan::Layout& layout) {
  const Rcpp::NumericMatrix stored_numbers = cells["numbers"];
  const Rcpp::NumericMatrix stored_levels = cells["levels"];
  const discern::MatrixView numbers = discern::view(stored_numbers);
  const discern::MatrixView levels = discern::view(stored_levels);
  require_intact(numbers.cols == layout.numbers && levels.cols == layout.levels.size() &&
                     numbers.rows == levels.rows && layout.cells() > 0,
                 "design");
  std::vector<float> rows(numbers.rows * layout.cells());
  float* next = rows.data();
  for (std::size_t i = 0; i < numbers.rows; ++i) {
    for (std::size_t j = 0; j < numbers.cols; ++j) *next++ = static_cast<float>(numbers(i, j));
    for (std::size_t f = 0; f < levels.cols; ++f) {
      require_intact(levels(i, f) < static_cast<double>(layout.levels[f]), "design");
      *next++ = static_cast<float>(levels(i, f));
    }
  }
  return rows;
}

std::vector<gan::Design::Pick> as_picks(const Rcpp::List& design, const gan::Layout& layout) {
  const std::vector<std::size_t>& levels = layout.levels;
  const std::vector<std::size_t> parents = as_sizes(design, "parents");
  const std::vector<double> log_chances = finite_field(design, "log_chances");
  require_intact(parents.size() == levels.size(), "parents");
  std::vector<gan::Design::Pick> by_factor(levels.size());
  std::size_t start = 0;
  const double* next = log_chances.data();
  for (std::size_t f = 0; f < levels.size(); start += levels[f++]) {
    require_intact(parents[f] <= levels.size(), "parents");
    const std::size_t size = levels[f] * (parents[f] > 0 ? levels[parents[f] - 1] : 1);
    require_intact(size <= log_chances.size() - (next - log_chances.data()), "chances");
    by_factor[f] = {f, start, as_optional(parents[f]), {next, next + size}};
    next += size;
  }
  std::vector<gan::Design::Pick> picks;
  std::vector<bool> picked(levels.size());
  for (const std::size_t f : as_columns(design, "sequence", levels.size())) {
    require_intact(!picked[f] && (parents[f] == 0 || picked[parents[f] - 1]), "sequence");
    picked[f] = true;
    picks.push_back(by_factor[f]);
  }
  require_intact(picks.size() == levels.size(), "sequence");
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
  training.reports = as_sizes(options, "reports");
  training.checkpoints = as_sizes(options, "checkpoints");
  training.seed = discern::as_seed(field<double>(options, "seed"));
  return training;
}

gan::Layout as_layout(const Rcpp::List& design) {
  const int numbers = field<int>(design, "numbers");
  const std::vector<std::size_t> levels = as_sizes(design, "levels");
  require_intact(numbers >= 0 && std::count(levels.begin(), levels.end(), 0) == 0, "design");
  return {static_cast<std::size_t>(numbers), levels};
}

// Also checks that the network fits the design.
gan::Design as_design(const Rcpp::List& list, const Network& generator) {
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

// They point into `coding`.
std::vector<gan::Margin> as_margins(const Rcpp::List& coding, std::size_t count) {
  const Rcpp::List joined = field<Rcpp::List>(coding, "margins");
  const Rcpp::NumericVector prob = discern::stored_doubles(joined, "prob");
  const Rcpp::NumericVector value = discern::stored_doubles(joined, "value");
  const std::vector<std::size_t> sizes = as_sizes(joined, "sizes");
  const std::vector<double> rows = finite_field(joined, "rows", count);
  const std::vector<double> grids = finite_field(joined, "grids", 3 * count);
  require_intact(prob.size() == value.size() && sizes.size() == count, "margins");
  std::vector<gan::Margin> margins;
  std::size_t start = 0;
  for (std::size_t j = 0; j < count; start += sizes[j++]) {
    require_intact(sizes[j] > 0 && sizes[j] <= prob.size() - start && rows[j] >= 1, "margins");
    margins.push_back({{value.begin() + start, prob.begin() + start, sizes[j]},
                       {grids[3 * j], grids[3 * j + 1], grids[3 * j + 2]},
                       rows[j]});
  }
  return margins;
}

gan::Factor as_factor(const Rcpp::List& list, std::size_t f, const gan::Layout& layout,
                      std::size_t width) {
  gan::Factor factor;
  const std::vector<std::size_t> column = as_columns(list, "column", width);
  require_intact(column.size() == 1, "column");
  factor.column = column[0];
  factor.spikes = field<std::vector<double>>(list, "spikes");
  factor.values = field<std::vector<double>>(list, "values");
  const std::size_t count = factor.values.size();
  if (has_field(list, "effects")) {
    factor.effects = finite_field(list, "effects", count * layout.numbers);
  }
  if (count == layout.levels[f]) return factor;

  factor.starts = {0};
  for (const std::size_t size : as_sizes(list, "sizes")) {
    require_intact(size > 0, "sizes");
    factor.starts.push_back(factor.starts.back() + size);
  }
  const std::size_t guide = field<std::size_t>(list, "guide");
  require_intact(factor.starts.size() == layout.levels[f] + 1 && factor.starts.back() == count &&
                     guide <= layout.levels.size(),
                 "factors");
  factor.guide = as_optional(guide);
  factor.within = finite_field(list, "within", count * (guide > 0 ? layout.levels[guide - 1] : 1));
  return factor;
}

void read_cells(const Rcpp::List& list, const gan::Layout& layout, gan::Coding& coding) {
  const std::vector<std::size_t> columns = as_columns(list, "numbers", coding.width);
  const std::vector<std::size_t> masks = as_sizes(list, "masks");
  const std::vector<Rcpp::List> factors = field<std::vector<Rcpp::List>>(list, "factors");
  require_intact(columns.size() == layout.numbers && masks.size() == layout.numbers &&
                     factors.size() == layout.levels.size(),
                 "coding");
  for (std::size_t j = 0; j < layout.numbers; ++j) {
    require_intact(masks[j] <= factors.size(), "masks");
    coding.numbers.push_back({columns[j], as_optional(masks[j])});
  }
  for (std::size_t f = 0; f < factors.size(); ++f) {
    coding.factors.push_back(as_factor(factors[f], f, layout, coding.width));
  }
  for (const std::size_t mask : masks) {
    require_intact(
        mask == 0 || layout.levels[mask - 1] <= coding.factors[mask - 1].spikes.size() + 1,
        "masks");
  }
  if (!has_field(list, "colour")) return;
  coding.colour = discern::as_network(field<Rcpp::List>(list, "colour"));
  require_intact(
      coding.colour->inputs() == layout.numbers && coding.colour->outputs() == layout.numbers,
      "colour");
  coding.margins = as_margins(list, layout.numbers);
}

// The model points into `list`. It has no maps unless `mapped`.
gan::Model as_model(const Rcpp::List& list, bool mapped) {
  Network generator = discern::as_network(field<Rcpp::List>(list, "generator"));
  gan::Design design = as_design(field<Rcpp::List>(list, "design"), generator);
  const Rcpp::List stored = field<Rcpp::List>(list, "coding");
  gan::Coding coding;
  coding.width = Rf_length(field<Rcpp::List>(field<Rcpp::List>(list, "schema"), "columns"));
  require_intact(coding.width > 0, "schema");
  read_cells(stored, design.layout, coding);
  if (mapped && coding.colour) {
    const Rcpp::NumericVector map = discern::stored_doubles(list, "map");
    std::size_t start = 0;
    for (const gan::Margin& margin : coding.margins) {
      require_intact(margin.cdf.count <= map.size() - start, "map");
      coding.maps.push_back({map.begin() + start, margin.cdf.x, margin.cdf.count});
      start += margin.cdf.count;
    }
  }
  return {std::move(generator), std::move(design), std::move(coding)};
}

}  // namespace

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
  require_intact(discriminator.inputs() == generator.outputs() && discriminator.outputs() == 1,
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
  require_intact(layout.width() == discriminator.inputs(), "design");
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

// The normal scores of a coding's numbers. With a `seed`, ties are spread at random over their
// range; with NA they are put in its middle.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_normal_scores(const Rcpp::NumericMatrix& values, const Rcpp::List& coding,
                                       double seed, const Rcpp::List& job) {
  const discern::MatrixView x = discern::view(values);
  const std::vector<std::size_t> columns = as_columns(coding, "numbers", x.cols);
  const std::vector<gan::Margin> margins = as_margins(coding, columns.size());
  const bool spread = !std::isnan(seed);
  Rcpp::NumericMatrix scores(Rcpp::no_init(values.nrow(), static_cast<int>(columns.size())));
  double* out = scores.begin();
  discern::start(job).for_blocks(
      columns.size(), 1 + 4096 / (x.rows + 1), [&](std::size_t j, std::size_t end, std::size_t) {
        discern::Random random(spread ? discern::as_seed(seed) : 0, "ties", j);
        for (; j < end; ++j) {
          for (std::size_t i = 0; i < x.rows; ++i) {
            out[i + j * x.rows] =
                margins[j].normal_score(x(i, columns[j]), spread ? random.uniform() : 0.5);
          }
        }
      });
  return scores;
}

// [[Rcpp::export(rng = false)]]
std::vector<int> core_gan_donors(const Rcpp::NumericMatrix& wanted,
                                 const Rcpp::NumericMatrix& donors, const Rcpp::List& job) {
  discern::Team team = discern::start(job);
  return gan::match_donors(discern::view(wanted), discern::view(donors), team);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_gan_rows(const Rcpp::List& stored, int rows, double seed,
                                  const Rcpp::List& job) {
  const gan::Model model = as_model(stored, true);
  Rcpp::NumericMatrix values(Rcpp::no_init(rows, static_cast<int>(model.coding.width)));
  discern::prefer_huge_pages(values.begin(), values.size());
  discern::Team team = discern::start(job);
  gan::draw_rows(model, rows, discern::as_seed(seed), team, values.begin());
  return values;
}

// At least one draw is `counted`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_gan_survey(const Rcpp::List& stored, const std::vector<int>& counted, bool match,
                           double seed, const Rcpp::List& job) {
  discern::Team team = discern::start(job);
  const gan::Survey survey =
      gan::survey(as_model(stored, false), counted, match, discern::as_seed(seed), team);
  return Rcpp::List::create(Rcpp::Named("level_counts") = survey.level_counts,
                            Rcpp::Named("map") = survey.map);
}
