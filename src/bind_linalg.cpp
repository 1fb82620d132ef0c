#include <vector>

#include "bind.h"
#include "linalg/cross_products.h"

using namespace discern;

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
