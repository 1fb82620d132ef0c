#pragma once

// Raking with hat functions. Each column has a positive factor that is linear between knots and
// constant past them, with one more value for NA. The factors are scaled in turn until the weighted
// mean of every hat is that of the real rows. Between the end knots the hats span the straight
// lines, so means are matched as well as shares.

#include <cstddef>
#include <vector>

#include "correct/tilt.h"
#include "runtime/matrix_view.h"
#include "runtime/span.h"
#include "runtime/team.h"

namespace discern {

struct RakedColumn {
  std::vector<double> knots;  // At least one, rising.
  std::vector<double> factors;
};

struct WeightedRows {
  MatrixView x;
  Span<double> weights;
};

struct Raked {
  double cap;
  double log_normaliser;
  double cost;
};

// Fits the factors of the `columns`, for candidates with the given log weights.
Raked rake(std::vector<RakedColumn>& columns, MatrixView candidates, Span<double> log_weights,
           WeightedRows real, const CapLimits& limits, Team& team);

// The log of the product of each row's factors.
void raking_terms(const std::vector<RakedColumn>& columns, MatrixView x, Team& team, double* terms);

}  // namespace discern
