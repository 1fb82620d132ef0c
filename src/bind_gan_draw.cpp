#include <algorithm>
#include <utility>
#include <vector>

#include "bind_boost.h"
#include "bind_gan.h"
#include "gan/sampler.h"
#include "runtime/pages.h"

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
