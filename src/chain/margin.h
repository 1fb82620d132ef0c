#pragma once

// An increasing map from a column to scores that are roughly standard normal.

#include <cstddef>
#include <vector>

#include "runtime/span.h"

namespace discern {

// Linear between knots. Past the end knots z^2 grows with the logarithm of the distance, so that a
// normal score gives the column tails that fall as a power.
struct Margin {
  // Both rise strictly, and the scores run from below 0 to above.
  Span<double> knots;
  Span<double> scores;

  // Writes the scores of x, and adds the logarithm of the slope at each to `log_jacobian`.
  void apply(const double* x, std::size_t count, double* z, double* log_jacobian) const;
  double invert(double z) const;
};

struct FittedMargin {
  std::vector<double> knots;
  std::vector<double> scores;

  Margin view() const { return {knots, scores}; }
  bool is_straight() const { return knots.size() == 2; }
};

// The straight line that standardises `values`, which are on a scale near 1.
FittedMargin linear_margin(Span<double> values);

// The map under which `values` are likeliest, at a cost for each knot. It may be the straight line.
// `normal_scores` are the standard normal quantiles that go with the values once they are sorted.
FittedMargin fit_margin(Span<double> values, Span<double> normal_scores);

}  // namespace discern
