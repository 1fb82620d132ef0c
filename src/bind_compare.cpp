#include <vector>

#include "bind.h"
#include "bind_learn.h"
#include "compare/permutation.h"

using namespace discern;

// A row for each column of `x`, and a column for each labelling, the given one first.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_permuted_sums(const Rcpp::NumericMatrix& x, const Rcpp::IntegerVector& y,
                                       int shuffles, double seed, const Rcpp::List& job) {
  const Labelled data = as_labelled(x, y);
  Team team = start(job);
  const std::vector<double> sums = permuted_sums(data.x, data.y, shuffles, as_seed(seed), team);
  return {x.ncol(), shuffles + 1, sums.begin()};
}
