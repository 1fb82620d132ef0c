#pragma once

// A column's margin: its point masses on top of a histogram of the other values.

#include <cstddef>
#include <vector>

#include "runtime/random.h"
#include "table/tally.h"

namespace discern::table {

// A piecewise linear quantile function. A point mass has a knot at its foot and one at its top.
struct Quantiles {
  std::vector<double> prob;
  std::vector<double> value;
};

// The breaks lie between observed values, and a bin holds `min_count` units at least, so that the
// histogram neither holds nor replays a value.
Quantiles fit_margin(const Tally& tally, const std::vector<bool>& masses, std::size_t min_count,
                     Random& random);

}  // namespace discern::table
