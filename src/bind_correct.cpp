#include <algorithm>
#include <vector>

#include "bind.h"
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
                            Named("cost") = settled.cost, Named("gain") = settled.gain,
                            Named("gain_se") = settled.gain_se);
}

}  // namespace

// A round for each of the `steps` and `ceilings` in `options`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_settle_tilts(const Rcpp::NumericMatrix& pool, const Rcpp::NumericMatrix& held_out,
                             const Rcpp::List& options, const Rcpp::List& job) {
  const std::vector<double> steps = discern::finite_field(options, "steps");
  const std::vector<double> ceilings = discern::finite_field(options, "ceilings", steps.size());
  const discern::TiltLimits limits{options["most_candidates"], options["least_kept"]};
  const discern::ScoredRows draws = as_scored_rows(pool);
  const discern::ScoredRows rows = as_scored_rows(held_out);
  std::vector<discern::SettledTilt> settled(steps.size());
  discern::start(job).for_each(steps.size(), [&](std::size_t i, std::size_t /*worker*/) {
    settled[i] = discern::settle_tilt(steps[i], ceilings[i], draws, rows, limits);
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
