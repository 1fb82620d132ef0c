#include <algorithm>
#include <cmath>
#include <vector>

#include "bind.h"
#include "exact/crossings.h"
#include "exact/dynamics.h"

namespace {

using discern::field;
using discern::Gaussians;
using discern::require_intact;

// From the result of R's as_mixture().
Gaussians read_gaussians(const Rcpp::List& mixture) {
  const std::vector<double> means = field<std::vector<double>>(mixture, "mean");
  const std::vector<double> sds = field<std::vector<double>>(mixture, "sd");
  const std::vector<double> weights = field<std::vector<double>>(mixture, "weights");
  require_intact(!means.empty(), "mean");
  require_intact(sds.size() == means.size() || sds.size() == 1, "sd");
  require_intact(weights.size() == means.size(), "weights");
  Gaussians terms(means.size());
  for (std::size_t i = 0; i < terms.size(); ++i) {
    terms[i] = {means[i], sds[sds.size() == 1 ? 0 : i], weights[i]};
    require_intact(std::isfinite(means[i]), "mean");
    require_intact(std::isfinite(terms[i].sd) && terms[i].sd > 0, "sd");
    require_intact(weights[i] >= 0 && weights[i] <= 1, "weights");
  }
  return terms;
}

void check_ends(const std::vector<double>& ends) {
  const auto is_nan = [](double end) { return std::isnan(end); };
  require_intact(ends.size() % 2 == 0 && std::none_of(ends.begin(), ends.end(), is_nan) &&
                     std::is_sorted(ends.begin(), ends.end()),
                 "intervals");
}

}  // namespace

// The intervals on which p / (p + q) >= threshold, their finite ends, and the integral of p - q
// over them.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_optimal_intervals(const Rcpp::List& p, const Rcpp::List& q, double threshold,
                                  const Rcpp::List& job) {
  discern::Team team = discern::start(job);
  const discern::Contrast contrast =
      discern::contrast(read_gaussians(p), read_gaussians(q), threshold, team);
  const std::vector<double>& ends = contrast.ends;
  std::vector<double> lower;
  std::vector<double> upper;
  std::vector<double> crossings;
  for (std::size_t i = 0; i < ends.size(); ++i) {
    (i % 2 == 0 ? lower : upper).push_back(ends[i]);
    if (std::isfinite(ends[i])) crossings.push_back(ends[i]);
  }
  return Rcpp::List::create(Rcpp::Named("lower") = lower, Rcpp::Named("upper") = upper,
                            Rcpp::Named("crossings") = crossings,
                            Rcpp::Named("gap") = contrast.gap);
}

// [[Rcpp::export(rng = false)]]
double core_interval_mass(const Rcpp::List& mixture, const std::vector<double>& ends) {
  check_ends(ends);
  return discern::mass(read_gaussians(mixture), ends);
}

// `dynamics` is numbered from 0, in the order of discern::Dynamics.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_train_mixture(const Rcpp::List& target, const Rcpp::List& start,
                              const std::vector<double>& ends, const Rcpp::List& options,
                              const Rcpp::List& job) {
  check_ends(ends);
  const discern::DynamicsOptions settings{
      static_cast<discern::Dynamics>(field<int>(options, "dynamics")),
      field<std::size_t>(options, "steps"), field<std::size_t>(options, "unroll"),
      field<double>(options, "step_size")};
  discern::Team team = discern::start(job);
  const discern::Trajectory path =
      discern::train_mixture(read_gaussians(target), read_gaussians(start), ends, settings, team);
  return Rcpp::List::create(Rcpp::Named("means") = path.means, Rcpp::Named("tv") = path.tv,
                            Rcpp::Named("objective") = path.objective,
                            Rcpp::Named("ends") = path.ends,
                            Rcpp::Named("interval_counts") = path.interval_counts);
}
