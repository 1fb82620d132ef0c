#include <algorithm>
#include <vector>

#include "bind.h"
#include "correct/raking.h"
#include "correct/tilt.h"

namespace {

// From a matrix whose two columns are the log weights and the log ratios.
discern::ScoredRows as_scored_rows(const Rcpp::NumericMatrix& scores) {
  const discern::MatrixView columns = discern::view(scores);
  if (columns.cols != 2 || columns.rows < 2)
    discern::fail("A round needs two scores for each of several rows.");
  return {{columns.column(0), columns.rows}, {columns.column(1), columns.rows}};
}

Rcpp::List write_tilt(const discern::SettledTilt& settled) {
  using Rcpp::Named;
  const discern::Tilt& tilt = settled.tilt;
  return Rcpp::List::create(Named("step") = tilt.step, Named("ceiling") = tilt.ceiling,
                            Named("floor") = tilt.floor, Named("cap") = tilt.cap,
                            Named("log_normaliser") = settled.log_normaliser,
                            Named("cost") = settled.cost, Named("log_change") = settled.log_change,
                            Named("change_variance") = settled.change_variance);
}

discern::CapLimits as_limits(const Rcpp::List& options) {
  return {options["most_candidates"], options["lost_mass"]};
}

using Columns = std::vector<std::vector<double>>;

}  // namespace

// A round for each of the `steps` and `ceilings` in `options`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_settle_tilts(const Rcpp::NumericMatrix& pool, const Rcpp::List& options,
                             const Rcpp::List& job) {
  const std::vector<double> steps = discern::finite_field(options, "steps");
  const std::vector<double> ceilings = discern::finite_field(options, "ceilings", steps.size());
  const discern::CapLimits limits = as_limits(options);
  const double least_kept = options["least_kept"];
  const discern::ScoredRows draws = as_scored_rows(pool);
  std::vector<discern::SettledTilt> settled(steps.size());
  discern::start(job).for_each(steps.size(), [&](std::size_t i, std::size_t /*worker*/) {
    settled[i] = discern::settle_tilt(steps[i], ceilings[i], draws, limits, least_kept);
  });
  Rcpp::List rounds(settled.size());
  for (R_xlen_t i = 0; i < rounds.size(); ++i) rounds[i] = write_tilt(settled[i]);
  return rounds;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_apply_tilt(const Rcpp::List& round, const Rcpp::NumericVector& log_weights,
                                    const Rcpp::NumericVector& log_ratios) {
  const auto number = [&](const char* name) {
    return discern::finite_field(round, name, 1).front();
  };
  const discern::Tilt tilt{number("step"), number("ceiling"), number("floor"), number("cap")};
  if (log_weights.size() != log_ratios.size()) discern::fail("Each row needs one log ratio.");
  Rcpp::NumericVector tilted(Rcpp::no_init(log_weights.size()));
  std::transform(
      log_weights.begin(), log_weights.end(), log_ratios.begin(), tilted.begin(),
      [&](double log_weight, double log_ratio) { return tilt.apply(log_weight, log_ratio); });
  return tilted;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_rake(const Rcpp::NumericMatrix& candidates, const std::vector<double>& log_weights,
                     const Rcpp::NumericMatrix& real, const std::vector<double>& weights,
                     const Rcpp::List& knots, const Rcpp::List& limits, const Rcpp::List& job) {
  std::vector<discern::RakedColumn> columns;
  for (const std::vector<double>& own : Rcpp::as<Columns>(knots)) columns.push_back({own, {}});
  discern::Team team = discern::start(job);
  const discern::Raked raked =
      discern::rake(columns, discern::view(candidates), log_weights, {discern::view(real), weights},
                    as_limits(limits), team);
  Columns factors;
  for (const discern::RakedColumn& column : columns) factors.push_back(column.factors);
  using Rcpp::Named;
  return Rcpp::List::create(Named("factors") = factors, Named("cap") = raked.cap,
                            Named("log_normaliser") = raked.log_normaliser,
                            Named("cost") = raked.cost);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_raking_terms(const Rcpp::List& raking, const Rcpp::NumericMatrix& x,
                                      const Rcpp::List& job) {
  const Columns knots = discern::field<Columns>(raking, "knots");
  const Columns factors = discern::field<Columns>(raking, "factors");
  const discern::MatrixView rows = discern::view(x);
  discern::require_intact(knots.size() == rows.cols && factors.size() == rows.cols, "raking");
  std::vector<discern::RakedColumn> columns;
  for (std::size_t j = 0; j < rows.cols; ++j) {
    discern::require_intact(!knots[j].empty() && factors[j].size() == knots[j].size() + 1,
                            "raking");
    columns.push_back({knots[j], factors[j]});
  }
  Rcpp::NumericVector terms(Rcpp::no_init(x.nrow()));
  discern::Team team = discern::start(job);
  discern::raking_terms(columns, rows, team, terms.begin());
  return terms;
}

// Some `rows` of x, with the columns of R's choose_pairs() after its own.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_add_pairs(const Rcpp::NumericMatrix& x, const Rcpp::RObject& rows,
                                   const Rcpp::List& pairs) {
  const discern::MatrixView table = discern::view(x);
  const discern::RowList list = discern::as_rows(rows, table);
  const std::vector<std::size_t> first = discern::as_columns(pairs, "first", table.cols);
  const std::vector<std::size_t> second = discern::as_columns(pairs, "second", table.cols);
  const std::vector<double> slopes = discern::finite_field(pairs, "slopes", first.size());
  discern::require_intact(second.size() == first.size(), "pairs");
  Rcpp::NumericMatrix wider(
      Rcpp::no_init(static_cast<int>(list.count), static_cast<int>(table.cols + first.size())));
  double* next = wider.begin();
  for (std::size_t j = 0; j < table.cols; ++j) {
    for (std::size_t i = 0; i < list.count; ++i) *next++ = table(list[i], j);
  }
  const discern::MatrixView own = discern::view(wider);
  for (std::size_t k = 0; k < first.size(); ++k) {
    for (std::size_t i = 0; i < list.count; ++i) {
      *next++ = own(i, first[k]) + slopes[k] * own(i, second[k]);
    }
  }
  return wider;
}
