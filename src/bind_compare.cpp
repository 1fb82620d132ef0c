#include <algorithm>
#include <cstddef>
#include <vector>

#include "bind.h"
#include "bind_learn.h"
#include "compare/box_search.h"
#include "compare/nearest.h"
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

// A row for each column of `x`, and a column for each set of signs.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_flipped_sums(const Rcpp::NumericMatrix& x, int flips, double seed,
                                      const Rcpp::List& job) {
  Team team = start(job);
  const std::vector<double> sums = flipped_sums(view(x), flips, as_seed(seed), team);
  return {x.ncol(), flips, sums.begin()};
}

// A row for each element of x'y, and a column for each order of the rows, the given one first.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_permuted_products(const Rcpp::NumericMatrix& x,
                                           const Rcpp::NumericMatrix& y, int shuffles, double seed,
                                           const Rcpp::List& job) {
  require_intact(x.nrow() == y.nrow(), "rows");
  Team team = start(job);
  const std::vector<double> products =
      permuted_products(view(x), view(y), shuffles, as_seed(seed), team);
  return {x.ncol() * y.ncol(), shuffles + 1, products.begin()};
}

// `options` holds `ordered`, `weights` and `signed`. See meets_conditions() for the result.
// [[Rcpp::export(rng = false)]]
Rcpp::IntegerMatrix core_find_box(const Rcpp::IntegerMatrix& codes,
                                  const std::vector<double>& target, const Rcpp::List& options,
                                  const Rcpp::List& job) {
  const std::vector<double> ordered = finite_field(options, "ordered", codes.ncol());
  require_intact(!target.empty() && target.size() == static_cast<std::size_t>(codes.nrow()) &&
                     std::all_of(codes.begin(), codes.end(), [](int code) { return code >= 0; }),
                 "design");
  Team team = start(job);
  const std::vector<Condition> box = find_box({codes.begin(),
                                               {ordered.begin(), ordered.end()},
                                               target,
                                               finite_field(options, "weights", target.size()),
                                               field<bool>(options, "signed")},
                                              team);
  Rcpp::IntegerMatrix result(static_cast<int>(box.size()), 4);
  for (std::size_t k = 0; k < box.size(); ++k) {
    result(k, 0) = static_cast<int>(box[k].column) + 1;
    result(k, 1) = box[k].low;
    result(k, 2) = box[k].high;
    result(k, 3) = static_cast<int>(box[k].excluded);
  }
  return result;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_nearest_rows(const Rcpp::NumericMatrix& queries, const Rcpp::NumericMatrix& points,
                             int rank, const Rcpp::List& job) {
  if (queries.ncol() != points.ncol() || rank < 1 || rank > points.nrow()) {
    fail("The points do not suit the queries.");
  }
  Team team = start(job);
  std::vector<int> rows;
  std::vector<double> squares;
  for (const Neighbour& found : find_neighbours(view(queries), view(points), rank, team)) {
    rows.push_back(static_cast<int>(found.row) + 1);
    squares.push_back(found.square_distance);
  }
  return Rcpp::List::create(Rcpp::Named("row") = rows, Rcpp::Named("square_distance") = squares);
}
