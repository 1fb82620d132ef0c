#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "learn/columns.h"
#include "learn/features.h"
#include "learn/regression.h"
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
  // out = the term times `column`, which may be `out` itself.
  void multiply_into(const std::vector<Column>& features, const Column& column, Column& out) const;
};

// A log ratio that is a weighted sum of terms.
struct Polynomial {
  std::vector<Term> terms;
  std::vector<double> coefficients;
  // So many of the first terms were picked one by one. The rest joined in groups.
  std::size_t picked = 0;
};

// A term is related if all of its features are in a model already, or for a shape, its column.
enum Family : std::size_t { kLinear, kShape, kSquare, kPair, kTriple, kRelated, kFamilies };

// Of a term that is not the intercept, whatever the model.
Family family_of(const Term& term, const Features& features);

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
