#pragma once

// p(x) as the product over links of p(x_j | earlier links). Each factor is a weighted average of a
// proposal under a classifier's odds (odds.h) and of latent class models (classes.h).

#include <cstddef>
#include <cstdint>
#include <vector>

#include "chain/classes.h"
#include "chain/odds.h"

namespace discern::chain {

struct LinkModel {
  // The closest first.
  std::vector<std::size_t> parents;
  Proposal proposal;
  Forests classifier;
  // The weight of the proposal, and then of each class model that holds the link, in their order.
  std::vector<double> weights{1};
};

// What a walk does with a cell. R/chain-walk.R has the same numbers.
enum Task : int {
  kRead,         // Takes the value as given.
  kScore,        // Adds the log density of the value to the row's result.
  kDraw,         // Replaces the value by a draw.
  kDrawPresent,  // Likewise, but never by NA.
  kBelow,        // Adds the log probability of a lower value.
};

struct Walk {
  // Column-major, with a column for each link.
  double* values;
  std::size_t rows;
  // For each link, or for each cell.
  Span<int> tasks;
  std::uint64_t seed;
  // Whether every block of kBlockRows rows uses the same random numbers.
  bool common;
  double* results;
};

struct Chain {
  static constexpr std::size_t kBlockRows = 256;

  Links links;
  std::vector<LinkModel> models;
  std::vector<Classes> classes;

  void walk(const Walk& walk, Team& team) const;
};

// A link's held-out log density for a row, and its weights, without the classifier and with it.
struct LinkReport {
  double before = 0;
  double after = 0;
  double gain_variance = 0;
  std::vector<double> weights_before{1};
};

struct Plan {
  // For each link. See fit_proposal().
  std::vector<std::vector<double>> axis_costs;
  // For each link. See Design.
  std::vector<double> worths;
  // The sets of links that get class models.
  std::vector<std::vector<std::size_t>> blocks;
  Effort effort;
  std::uint64_t seed;
};

// Fits a chain that has its links and their parents, to rows in random order.
std::vector<LinkReport> fit(Chain& chain, MatrixView x, const Design& design, const Plan& plan,
                            Team& team);

// log(sum of weights[m] exp(terms[m])).
double log_average(Span<double> weights, Span<double> terms);

}  // namespace discern::chain
