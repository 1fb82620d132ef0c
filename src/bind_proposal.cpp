#include "bind_proposal.h"

#include <vector>

#include "density/cross_products.h"
#include "density/dependence.h"
#include "runtime/pages.h"

namespace {

// R numbers columns from 1.
std::vector<std::size_t> as_columns(std::vector<std::size_t> numbers) {
  for (std::size_t& number : numbers) --number;
  return numbers;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_to_coordinates(const Rcpp::List& coordinates, const Rcpp::NumericMatrix& x,
                                        const Rcpp::List& job) {
  Rcpp::NumericMatrix z(Rcpp::no_init(x.nrow(), x.ncol()));
  discern::Team team = discern::start(job);
  discern::to_coordinates(discern::read_coordinates(coordinates, x.ncol()), discern::view(x), team,
                          z.begin());
  return z;
}

// [[Rcpp::export(rng = false)]]
std::vector<std::size_t> core_find_blocks(const Rcpp::NumericMatrix& z,
                                          const std::vector<std::size_t>& levels,
                                          const std::vector<double>& critical,
                                          const Rcpp::List& job) {
  if (critical.size() < discern::kMostScores * discern::kMostScores) {
    discern::fail("Each number of degrees of freedom needs a critical value.");
  }
  discern::Team team = discern::start(job);
  return discern::find_blocks(discern::view(z), levels, critical, team);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_trends(const Rcpp::NumericMatrix& z, const std::vector<std::size_t>& columns,
                           const Rcpp::List& job) {
  discern::Team team = discern::start(job);
  return discern::write_trends(discern::fit_trends(discern::view(z), as_columns(columns), team));
}

// Each of `splits` holds the double matrices `train` and `valid`, and the doubles `normal_scores`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_proposal(const Rcpp::NumericMatrix& z, const std::vector<std::size_t>& levels,
                             const Rcpp::List& groups, const Rcpp::List& splits, double seed,
                             const Rcpp::List& job) {
  std::vector<discern::BlockColumns> blocks(groups.size());
  for (R_xlen_t b = 0; b < groups.size(); ++b) {
    for (const std::size_t j : as_columns(groups[b])) blocks[b].add(j, levels[j]);
  }
  std::vector<discern::Fold> folds;
  for (const Rcpp::List split : splits) {
    const Rcpp::NumericVector scores = split["normal_scores"];
    folds.push_back({discern::view(split["train"]),
                     discern::view(split["valid"]),
                     {scores.begin(), static_cast<std::size_t>(scores.size())}});
  }
  discern::Team team = discern::start(job);
  const discern::ProposalFit fit =
      discern::fit_proposal(discern::view(z), blocks, folds, discern::as_seed(seed), team);
  return Rcpp::List::create(Rcpp::Named("trial") = discern::write_blocks(fit.trial),
                            Rcpp::Named("final") = discern::write_blocks(fit.final),
                            Rcpp::Named("score") = fit.score);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_proposal_log_density(const Rcpp::List& fit, const Rcpp::NumericMatrix& x,
                                              const Rcpp::List& job) {
  Rcpp::NumericVector values(Rcpp::no_init(x.nrow()));
  discern::Team team = discern::start(job);
  discern::read_proposal(fit, x.ncol()).log_density(discern::view(x), team, values.begin());
  return values;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_proposal_draws(const Rcpp::List& fit, int rows, int width, double seed,
                                        const Rcpp::List& job) {
  Rcpp::NumericMatrix draws(Rcpp::no_init(rows, width));
  discern::prefer_huge_pages(draws.begin(), draws.size());
  discern::Team team = discern::start(job);
  discern::read_proposal(fit, width).draw(rows, discern::as_seed(seed), team, draws.begin());
  return draws;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_cross_products(const Rcpp::NumericMatrix& x,
                                        const std::vector<double>& weights, const Rcpp::List& job) {
  if (!weights.empty() && weights.size() != discern::view(x).rows)
    discern::fail("Each row of the table needs one weight.");
  Rcpp::NumericMatrix products(x.ncol(), x.ncol());
  discern::Team team = discern::start(job);
  discern::cross_products(discern::view(x), weights, team, products.begin());
  return products;
}
