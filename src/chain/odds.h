#pragma once

// A link's cells are the leaves of a binary tree, and a value answers one question at each depth:
// is it above this node's cut? One classifier answers them all, starting from the log odds of the
// link's proposal, or of its margin if it is a label. Within a cell a number follows its proposal.
// Each node's two probabilities sum to 1, so the factor is normalised whatever the classifier says.

#include <cstddef>
#include <vector>

#include "chain/proposal.h"
#include "runtime/random.h"

namespace discern::chain {

// The columns that the classifier reads after the parents.
std::size_t question_width(const Link& link);

// A link's factor at some rows of its parents. All that it is given must outlive it.
class Factor {
 public:
  Factor(const Link& link, const Proposal& proposal, const Parents& rows, Placement placement);

  // For each row, the log of the probability of its value over the grid's step, or the log density
  // where there is no grid.
  std::vector<double> log_density(const Forests& classifier, Span<double> values, Team& team) const;
  // For each row, the probability of a value below its own.
  std::vector<double> cdf(const Forests& classifier, Span<double> values, Team& team) const;
  // A draw for each row, which never enters a node that has none of the first `cells`.
  std::vector<double> draw(const Forests& classifier, std::size_t cells, Random& random,
                           Team& team) const;

  struct Trained {
    Forests classifier;
    // At each row, without the classifier, and with the part of it that held the row out.
    std::vector<double> before;
    std::vector<double> after;
  };
  Trained train(Span<double> values, const Design& design, const Effort& effort, Team& team) const;

 private:
  struct Question {
    std::size_t row;
    Node node;
    double log_odds;
  };
  using Questions = std::vector<Question>;

  double standardise(std::size_t row, double score) const;
  double mass(std::size_t row, std::size_t first, std::size_t end) const;
  Question ask(std::size_t row, const Node& node) const;
  // The questions that lead to each value, row after row.
  Questions paths(Span<double> values) const;
  std::vector<double> features(const Questions& questions) const;
  void answer(const Forests& classifier, Questions& questions, Team& team) const;
  double log_density_in_cell(std::size_t row, double x) const;
  std::vector<double> sum_paths(const Questions& questions, Span<double> values) const;

  const Link& link_;
  const Proposal& proposal_;
  const Parents& rows_;
  Placement placement_;
  // The parents that are numbers, and whose distance from a cut the classifier sees.
  std::vector<std::size_t> neighbours_;
};

// The logarithm of a probability or density that may have underflowed.
inline double safe_log(double x) { return std::log(std::max(x, 1e-300)); }

// The nearest recorded value to x in one of the link's cells from `first` to `end`.
double record(const Link& link, std::size_t first, std::size_t end, double x);

}  // namespace discern::chain
