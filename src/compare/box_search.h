#pragma once

// Subgroup discovery: the box of rows whose mean of a target stands out most from the rest.

#include <cstddef>
#include <tuple>
#include <vector>

#include "runtime/team.h"

namespace discern {

// The rows whose code in a column is from `low` to `high` or, if `excluded`, is neither that nor 0.
struct Condition {
  std::size_t column;
  int low;
  int high;
  bool excluded;

  bool holds(int code) const {
    const bool in_range = code >= low && code <= high;
    return excluded ? !in_range && code > 0 : in_range;
  }
  bool operator<(const Condition& other) const {
    return std::tie(column, low, high, excluded) <
           std::tie(other.column, other.low, other.high, other.excluded);
  }
};

struct BoxProblem {
  // Column by column, with 0 for NA and no code below that.
  const int* codes;
  // For each column, whether its codes are cut in two, and not taken one at a time.
  std::vector<bool> ordered;
  std::vector<double> target;
  std::vector<double> weights;
  // Whether a low mean counts, as well as a high one.
  bool is_signed;
};

// By a beam search on the chi-squared statistic, less a cost for each condition. Empty if no box
// pays its cost.
std::vector<Condition> find_box(const BoxProblem& problem, Team& team);

}  // namespace discern
