#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "classify/columns.h"
#include "classify/features.h"
#include "classify/regression.h"
#include "runtime/team.h"

namespace discern {

// A product of up to three features, in increasing order. The empty product is the intercept.
struct Term {
  static constexpr std::size_t kMaxDegree = 3;

  std::array<std::size_t, kMaxDegree> factors{};
  std::size_t degree = 0;

  const std::size_t* begin() const { return factors.data(); }
  const std::size_t* end() const { return factors.data() + degree; }
  bool operator==(const Term& other) const {
    return degree == other.degree && factors == other.factors;
  }
  Term times(std::size_t feature) const;
  // Multiplies `column` by the term.
  void scale(const std::vector<Column>& features, Column& column) const;
};

// The score test of a term against the current fit, allowing for the intercept alone.
struct ScoredTerm {
  Term term;
  double slope = 0;
  double information = 0;

  double chi_square() const { return slope * slope / information; }
};

// Scores every feature, and as many products of two and of three as a fixed budget of work allows.
// Features that are `favoured`, then those that score best alone, are the first to be multiplied.
std::vector<ScoredTerm> score_terms(const Features& features, const std::vector<Column>& columns,
                                    const LogLoss& loss, const std::vector<bool>& favoured,
                                    Team& team);

}  // namespace discern
