#include <algorithm>
#include <cmath>
#include <vector>

#include "bind.h"
#include "mixture/mixture_draws.h"
#include "mixture/mixture_search.h"

namespace {

using discern::field;
using discern::finite_field;
using discern::Mixture;
using discern::require_intact;

// R holds a row for each component, and the core a column.
std::vector<double> transpose(const std::vector<double>& values, std::size_t rows) {
  const std::size_t cols = values.size() / rows;
  std::vector<double> result(values.size());
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < cols; ++j) result[j + i * cols] = values[i + j * rows];
  }
  return result;
}

Mixture read_mixture(const Rcpp::List& fit, std::size_t dim) {
  Mixture mixture;
  mixture.dim = dim;
  mixture.diagonal = !fit.containsElementNamed("factors");
  mixture.weights = field<std::vector<double>>(fit, "weights");
  const std::size_t k = mixture.size();
  const auto is_share = [](double weight) { return weight >= 0 && weight <= 1; };
  require_intact(k > 0 && std::all_of(mixture.weights.begin(), mixture.weights.end(), is_share),
                 "weights");
  mixture.means = transpose(finite_field(fit, "mean", k * dim), k);
  const char* const spread = mixture.diagonal ? "sd" : "factors";
  mixture.factors = finite_field(fit, spread, k * mixture.factor_size());
  if (mixture.diagonal) mixture.factors = transpose(mixture.factors, k);
  for (std::size_t j = 0; j < k; ++j) {
    for (std::size_t a = 0; a < dim; ++a) require_intact(mixture.pivot(j, a) > 0, spread);
  }
  return mixture;
}

// Points into a list of `values` and `weights`.
discern::MixtureTable read_table(const Rcpp::List& rows) {
  const Rcpp::NumericMatrix values(discern::stored_doubles(rows, "values"));
  const Rcpp::NumericVector weights = discern::stored_doubles(rows, "weights");
  require_intact(weights.size() == 0 || weights.size() == values.nrow(), "weights");
  return {discern::view(values), {weights.begin(), static_cast<std::size_t>(weights.size())}};
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_mixture_log_density(const Rcpp::List& fit, const Rcpp::NumericMatrix& x,
                                             bool has_gaps, const Rcpp::List& job) {
  Rcpp::NumericVector values(Rcpp::no_init(x.nrow()));
  discern::Team team = discern::start(job);
  discern::mixture_log_density(read_mixture(fit, x.ncol()), discern::view(x), has_gaps, team,
                               values.begin());
  return values;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_mixture_posterior(const Rcpp::List& fit, const Rcpp::NumericMatrix& x,
                                           const Rcpp::List& job) {
  const Mixture mixture = read_mixture(fit, x.ncol());
  Rcpp::NumericMatrix shares(Rcpp::no_init(x.nrow(), static_cast<int>(mixture.size())));
  discern::Team team = discern::start(job);
  discern::mixture_posterior(mixture, discern::view(x), team, shares.begin());
  return shares;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_mixture_draw_missing(const Rcpp::List& fit, const Rcpp::NumericMatrix& x,
                                              double seed, const Rcpp::List& job) {
  Rcpp::NumericMatrix draws(x.nrow(), x.ncol(), x.begin());
  discern::Team team = discern::start(job);
  discern::draw_missing(read_mixture(fit, x.ncol()), draws.begin(), x.nrow(),
                        discern::as_seed(seed), team);
  return draws;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_mixture_cdf(const Rcpp::List& fit, const Rcpp::NumericVector& x,
                                     const Rcpp::List& job) {
  Rcpp::NumericVector values(Rcpp::no_init(x.size()));
  discern::Team team = discern::start(job);
  discern::mixture_cdf(read_mixture(fit, 1), x.begin(), x.size(), team, values.begin());
  return values;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_mixture_draws(const Rcpp::List& fit, int rows, int dim, double seed,
                                       const Rcpp::List& job) {
  Rcpp::NumericMatrix draws(Rcpp::no_init(rows, dim));
  discern::Team team = discern::start(job);
  discern::draw_mixture(read_mixture(fit, dim), rows, discern::as_seed(seed), team, draws.begin());
  return draws;
}

// The rows, from 1, with the least and the greatest value of each column.
// [[Rcpp::export(rng = false)]]
std::vector<double> core_extreme_rows(const Rcpp::NumericMatrix& x) {
  const discern::MatrixView values = discern::view(x);
  std::vector<double> rows;
  for (std::size_t j = 0; j < values.cols; ++j) {
    const double* column = values.column(j);
    const double* end = column + values.rows;
    // No comparison prefers NaN, so only a start on one could keep it.
    const double* begin = std::find_if(column, end - 1, [](double x) { return !std::isnan(x); });
    rows.push_back(static_cast<double>(std::min_element(begin, end) - column + 1));
    rows.push_back(static_cast<double>(std::max_element(begin, end) - column + 1));
  }
  return rows;
}

// Structures are numbered from 0, in the order of discern::Covariance.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_mixture(const Rcpp::List& rows, const Rcpp::List& sample,
                            const Rcpp::List& options, const Rcpp::List& job) {
  const discern::MixtureTable x = read_table(rows);
  const discern::ColumnScales columns{finite_field(options, "centres", x.numbers.cols),
                                      finite_field(options, "scales", x.numbers.cols),
                                      finite_field(options, "blurs", x.numbers.cols)};
  discern::MixtureOptions search{
      field<std::size_t>(options, "fewest"), field<std::size_t>(options, "most"), {}};
  for (const double code : field<std::vector<double>>(options, "covariances")) {
    search.covariances.push_back(static_cast<discern::Covariance>(static_cast<int>(code)));
  }
  discern::Team team = discern::start(job);
  const discern::MixtureFit fit =
      discern::fit_mixture(x, read_table(sample), columns, search, team);
  std::vector<double> candidates;
  for (const discern::MixtureCandidate& candidate : fit.candidates) {
    candidates.insert(candidates.end(), {static_cast<double>(candidate.covariance),
                                         static_cast<double>(candidate.components),
                                         candidate.parameters, candidate.score});
  }
  const Mixture& mixture = fit.state.mixture;
  return Rcpp::List::create(
      Rcpp::Named("weights") = mixture.weights, Rcpp::Named("means") = mixture.means,
      Rcpp::Named("factors") = mixture.factors,
      Rcpp::Named("covariance") = static_cast<double>(fit.state.covariance),
      Rcpp::Named("parameters") = fit.state.parameters, Rcpp::Named("candidates") = candidates);
}
