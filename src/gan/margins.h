#pragma once

// Between a numeric column's values and a generator's scores. The margins are the profile's.

#include <cstddef>
#include <vector>

#include "runtime/span.h"
#include "table/grid.h"

namespace discern::gan {

// A piecewise linear function through `count` knots with sorted x, constant beyond them. Where
// knots share an x, the last one counts.
struct Knots {
  const double* x;
  const double* y;
  std::size_t count;

  // The last knot that is not past `at`, or the first.
  std::size_t find(double at) const { return count_up_to({x + 1, count - 1}, at); }

  // The value at a point from knot i to the next.
  double after(std::size_t i, double at) const {
    if (i + 1 == count || at <= x[i]) return y[i];
    return y[i] + (y[i + 1] - y[i]) * ((at - x[i]) / (x[i + 1] - x[i]));
  }

  // Replaces each of the points, which are not NaN, by its value.
  void apply(double* points, std::size_t size) const;
};

struct Margin {
  Knots cdf;  // From values to probabilities.
  table::Grid grid;
  double rows;  // How many it was fitted to.

  // A rounded or tied value covers a range of probabilities, and `place`, from 0 to 1, says where
  // in that range it is put. That is at least half a row from 0 and from 1.
  double normal_score(double x, double place) const;

  // The quantile of `scores` at each knot's probability.
  std::vector<double> match(std::vector<double> scores) const;
};

}  // namespace discern::gan
