#include "bind_gan.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "bind_learn.h"
#include "gan/nearest.h"
#include "gan/sampler.h"
#include "gan/trainer.h"
#include "network/evaluate.h"
#include "runtime/pages.h"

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

namespace {

using discern::as_grid;
using discern::field;
using discern::finite_field;
using discern::require_intact;
namespace gan = discern::gan;
using Kind = gan::Relation::Kind;

Kind as_kind(const std::string& name) {
  if (name == "lookup") return Kind::kLookup;
  if (name == "linear") return Kind::kLinear;
  return name == "shares" ? Kind::kShares : Kind::kWhereKnown;
}

gan::Relation as_relation(const Rcpp::List& list, std::size_t width) {
  gan::Relation relation;
  relation.kind = as_kind(field<std::string>(list, "kind"));
  relation.column = discern::as_column(list, width);
  relation.parents = discern::as_columns(list, "parents", width);
  if (relation.kind == Kind::kLookup) {
    relation.breaks = field<std::vector<double>>(list, "breaks");
    relation.values = field<std::vector<double>>(list, "values");
    require_intact(relation.values.size() == relation.breaks.size() + 1, "relations");
    return relation;
  }
  const std::size_t terms = relation.parents.size();
  relation.levels = field<std::vector<double>>(list, "levels");
  relation.slopes = finite_field(list, "slopes", terms);
  relation.intercept = field<double>(list, "intercept");
  relation.log = field<bool>(list, "log");
  relation.exact = field<bool>(list, "exact");
  relation.na_follows = field<bool>(list, "na_follows");
  relation.grid = as_grid(finite_field(list, "grid", 3).data());
  const std::vector<double> ends = field<std::vector<double>>(list, "range");
  require_intact(relation.levels.size() == terms &&
                     ends.size() == (relation.kind == Kind::kShares ? 2 * terms + 2 : 2),
                 "relations");
  for (std::size_t k = 0; k < ends.size(); k += 2)
    relation.ranges.push_back({ends[k], ends[k + 1]});
  return relation;
}

}  // namespace

std::size_t discern::as_column(const Rcpp::List& list, std::size_t width) {
  const std::vector<std::size_t> columns = as_columns(list, "column", width);
  require_intact(columns.size() == 1, "column");
  return columns[0];
}

std::vector<gan::Margin> discern::as_margins(const Rcpp::List& coding, std::size_t count) {
  const Rcpp::List joined = field<Rcpp::List>(coding, "margins");
  const Rcpp::NumericVector prob = stored_doubles(joined, "prob");
  const Rcpp::NumericVector value = stored_doubles(joined, "value");
  const std::vector<std::size_t> sizes = as_sizes(joined, "sizes");
  const std::vector<double> rows = finite_field(joined, "rows", count);
  const std::vector<double> grids = finite_field(joined, "grids", 3 * count);
  require_intact(prob.size() == value.size() && sizes.size() == count, "margins");
  std::vector<gan::Margin> margins;
  std::size_t start = 0;
  for (std::size_t j = 0; j < count; start += sizes[j++]) {
    require_intact(sizes[j] > 0 && sizes[j] <= prob.size() - start && rows[j] >= 1, "margins");
    margins.push_back(
        {{value.begin() + start, prob.begin() + start, sizes[j]}, as_grid(&grids[3 * j]), rows[j]});
  }
  return margins;
}

std::vector<gan::Relation> discern::as_relations(const Rcpp::List& list, std::size_t width) {
  std::vector<gan::Relation> relations;
  for (R_xlen_t k = 0; k < list.size(); ++k) {
    require_intact(TYPEOF(list[k]) == VECSXP, "relations");
    relations.push_back(as_relation(list[k], width));
  }
  return relations;
}

// A copy of `values` with the residuals of linear relations in their columns' places or, if
// `restore`, with those columns rebuilt. Columns past its own are added, up to `width`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_apply_relations(const Rcpp::NumericMatrix& values, int width,
                                         const Rcpp::List& relations, bool restore) {
  Rcpp::NumericMatrix result(values.nrow(), std::max(width, values.ncol()));
  std::copy(values.begin(), values.end(), result.begin());
  const gan::Table table{result.begin(), discern::view(values).rows};
  for (const gan::Relation& relation : discern::as_relations(relations, result.ncol())) {
    require_intact(relation.kind == Kind::kLinear, "relations");
    restore ? gan::restore(relation, false, table) : gan::remove(relation, table);
    Rcpp::checkUserInterrupt();
  }
  return result;
}

// The normal scores of a coding's numbers. With a `seed`, ties are spread at random over their
// range; with NA they are put in its middle.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_normal_scores(const Rcpp::NumericMatrix& values, const Rcpp::List& coding,
                                       double seed, const Rcpp::List& job) {
  const discern::MatrixView x = discern::view(values);
  const std::vector<std::size_t> columns = discern::as_columns(coding, "numbers", x.cols);
  const std::vector<gan::Margin> margins = discern::as_margins(coding, columns.size());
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

// Places from 0.
// [[Rcpp::export(rng = false)]]
std::vector<std::size_t> core_choose_breaks(const std::vector<double>& edges,
                                            const std::vector<double>& below) {
  return gan::choose_breaks(edges, below);
}

// [[Rcpp::export(rng = false)]]
std::vector<double> core_interpolate(std::vector<double> x, const std::vector<double>& knot_x,
                                     const std::vector<double>& knot_y) {
  gan::Knots{knot_x.data(), knot_y.data(), knot_x.size()}.apply(x.data(), x.size());
  return x;
}

// `grid` is the result of R's grid_numbers().
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_snap(const Rcpp::NumericVector& x, const std::vector<double>& grid) {
  Rcpp::NumericVector result(Rcpp::no_init(x.size()));
  std::transform(x.begin(), x.end(), result.begin(), as_grid(grid.data()));
  return result;
}

namespace {

using discern::as_column;
using discern::as_columns;
using discern::field;
using discern::require_intact;
namespace gan = discern::gan;

std::vector<Rcpp::List> list_of_lists(const Rcpp::List& list, const char* name) {
  return field<std::vector<Rcpp::List>>(list, name);
}

bool has_field(const Rcpp::List& list, const char* name) {
  return list.containsElementNamed(name) && !field<Rcpp::RObject>(list, name).isNULL();
}

gan::Factor as_factor(const Rcpp::List& list, std::size_t levels, const gan::Coding& coding) {
  gan::Factor factor;
  factor.column = as_column(list, coding.width);
  factor.is_mask = field<bool>(list, "is_mask");
  factor.values = field<std::vector<double>>(list, "values");
  factor.pool_breaks = discern::finite_field(list, "pool_breaks");
  require_intact(factor.values.size() == levels + factor.pool_breaks.size(), "factors");
  if (has_field(list, "effects")) {
    factor.effects = discern::finite_field(list, "effects", levels * coding.numbers.size());
  }
  return factor;
}

void read_cells(const Rcpp::List& list, const gan::Layout& layout, gan::Coding& coding) {
  const std::vector<std::size_t> columns = as_columns(list, "numbers", coding.width);
  const std::vector<std::size_t> masks = discern::as_sizes(list, "masks");
  const std::vector<Rcpp::List> factors = list_of_lists(list, "factors");
  require_intact(columns.size() == layout.numbers && masks.size() == layout.numbers &&
                     factors.size() == layout.levels.size(),
                 "coding");
  for (std::size_t j = 0; j < layout.numbers; ++j) {
    require_intact(masks[j] <= factors.size(), "masks");
    coding.numbers.push_back({columns[j], discern::as_optional(masks[j])});
  }
  for (std::size_t f = 0; f < factors.size(); ++f) {
    coding.factors.push_back(as_factor(factors[f], layout.levels[f], coding));
  }
  if (!has_field(list, "colour")) return;
  coding.colour = discern::as_network(field<Rcpp::List>(list, "colour"));
  require_intact(
      coding.colour->inputs() == layout.numbers && coding.colour->outputs() == layout.numbers,
      "colour");
  coding.margins = discern::as_margins(list, layout.numbers);
}

std::vector<std::pair<std::size_t, std::size_t>> as_pairs(const Rcpp::List& list, const char* name,
                                                          std::size_t count) {
  const std::vector<std::size_t> ends = as_columns(list, name, count);
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t k = 1; k < ends.size(); k += 2) pairs.emplace_back(ends[k - 1], ends[k]);
  return pairs;
}

void read_rules(const Rcpp::List& list, const gan::Layout& layout, gan::Coding& coding) {
  coding.relations = discern::as_relations(field<Rcpp::List>(list, "relations"), coding.width);
  coding.orderings = as_pairs(list, "orderings", coding.width);
  std::vector<gan::Level> levels;
  for (std::size_t f = 0; f < layout.levels.size(); ++f) {
    for (std::size_t k = 0; k < layout.levels[f]; ++k) levels.push_back({f, k});
  }
  for (const auto& [first, second] : as_pairs(list, "exclusions", levels.size())) {
    coding.exclusions.emplace_back(levels[first], levels[second]);
  }
  for (const Rcpp::List& gaps : list_of_lists(list, "gaps")) {
    const std::vector<double> breaks = discern::finite_field(gaps, "breaks");
    const std::vector<double> grid = discern::finite_field(gaps, "grid", 3);
    const std::vector<double> range = discern::finite_field(gaps, "range", 2);
    require_intact(breaks.size() % 2 == 0, "gaps");
    coding.gaps.push_back({as_column(gaps, coding.width),
                           breaks,
                           field<bool>(gaps, "moved"),
                           discern::as_grid(grid.data()),
                           {range[0], range[1]}});
  }
  coding.clamp = field<bool>(list, "clamp");
}

// The model points into `list`. It has no maps unless `mapped`.
gan::Model as_model(const Rcpp::List& list, bool mapped) {
  discern::Network generator = discern::as_network(field<Rcpp::List>(list, "generator"));
  gan::Design design = discern::as_design(field<Rcpp::List>(list, "design"), generator);
  const Rcpp::List stored = field<Rcpp::List>(list, "coding");
  gan::Coding coding;
  coding.width = Rf_length(field<Rcpp::List>(field<Rcpp::List>(list, "schema"), "columns"));
  require_intact(coding.width > 0, "schema");
  read_cells(stored, design.layout, coding);
  read_rules(stored, design.layout, coding);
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

// An empty list is no refiner.
gan::Refiner as_refiner(const Rcpp::List& list, std::size_t width) {
  gan::Refiner refiner;
  if (list.size() == 0) return refiner;
  const Rcpp::List pairs = field<Rcpp::List>(list, "pairs");
  width += pairs.size();
  refiner.pairs = discern::as_relations(pairs, width);
  for (const Rcpp::List& stage : list_of_lists(list, "stages")) {
    refiner.stages.push_back({discern::as_forest(field<Rcpp::List>(stage, "trees"), width),
                              field<double>(stage, "knee"), field<double>(stage, "steepen"),
                              field<double>(stage, "ceiling")});
  }
  refiner.acceptance = field<double>(list, "acceptance");
  require_intact(refiner.acceptance > 0.001 && refiner.acceptance <= 1, "acceptance");
  return refiner;
}

}  // namespace

// `given` has a `column` and its `allowed` values for each condition.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_gan_rows(const Rcpp::List& stored, int rows, const Rcpp::List& refiner,
                         const std::vector<Rcpp::List>& given, double seed, const Rcpp::List& job) {
  const gan::Model model = as_model(stored, true);
  const std::size_t width = model.coding.width;
  std::vector<gan::Condition> conditions;
  conditions.reserve(given.size());
  for (const Rcpp::List& condition : given) {
    conditions.push_back(
        {as_column(condition, width), field<std::vector<double>>(condition, "allowed")});
  }
  Rcpp::NumericMatrix values(Rcpp::no_init(rows, static_cast<int>(width)));
  discern::prefer_huge_pages(values.begin(), values.size());
  discern::Team team = discern::start(job);
  const gan::Tally tally =
      gan::draw_rows(model, as_refiner(refiner, width), conditions, discern::as_seed(seed), team,
                     {values.begin(), static_cast<std::size_t>(rows)});
  return Rcpp::List::create(Rcpp::Named("values") = values, Rcpp::Named("tried") = tally.tried,
                            Rcpp::Named("filled") = tally.filled);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_gan_survey(const Rcpp::List& stored, int rows, bool lawful, bool match, double seed,
                           const Rcpp::List& job) {
  discern::Team team = discern::start(job);
  const gan::Survey survey =
      gan::survey(as_model(stored, lawful), rows, lawful, match, discern::as_seed(seed), team);
  return Rcpp::List::create(Rcpp::Named("tried") = survey.tried, Rcpp::Named("kept") = survey.kept,
                            Rcpp::Named("level_counts") = survey.level_counts,
                            Rcpp::Named("map") = survey.map);
}
