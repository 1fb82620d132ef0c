#pragma once

#include <vector>

#include "learn/regression.h"
#include "learn/terms.h"

namespace discern {

// A logistic regression on picked terms, and the scores of the `candidates` against it.
struct PickedTerms {
  const Features* features;
  const std::vector<Column>* columns;
  // 1 for each row, and 0 for padding.
  const Column* ones;
  const Response* response;
  const std::vector<Term>* terms;
  const Regression* fit;
  const std::vector<ScoredTerm>* candidates;
};

// Where the features, the indicators of a column, the shapes, the squares or the pairs differ too
// faintly to be picked but clearly as a group, the whole group joins under a ridge penalty.
Polynomial add_term_groups(const PickedTerms& picked, Team& team);

}  // namespace discern
