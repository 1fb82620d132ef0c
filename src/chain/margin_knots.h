#pragma once

// Chooses the knots of a margin. They sit on sorted values, at their normal scores.

#include <cstddef>
#include <limits>
#include <vector>

#include "runtime/span.h"

namespace discern {

// The fewest rows in a piece of a margin, and its least width.
constexpr double kLeastPieceRows = 4;
constexpr double kLeastPieceWidth = 1e-9;

struct KnotChoice {
  std::vector<std::size_t> ranks;
  // Up to a constant, and less the cost of the knots.
  double log_likelihood = -std::numeric_limits<double>::infinity();
  // Of the lines before the first knot and after the last.
  double low_slope = 0;
  double high_slope = 0;
};

KnotChoice search_knots(Span<double> sorted, Span<double> scores);

}  // namespace discern
