#pragma once

// The distinct finite values of a column, in order. Values that differ by rounding error are one.

#include <cstddef>
#include <vector>

#include "runtime/span.h"
#include "table/grid.h"

namespace discern::table {

// `weights` and `units` are empty, or have an element for each row. Units count from 1.
struct Column {
  Span<double> x;
  Span<double> weights;
  Span<int> units;
};

struct Tally {
  explicit Tally(const Column& column);

  std::size_t size() const { return values.size(); }

  Grid grid;
  std::vector<double> values;
  // How many units hold each value. Evidence and `min_count` go by these, and shares by weight.
  std::vector<double> holders;
  std::vector<double> weights;
  // If rows share units, those of value i are units[starts[i]] to units[starts[i + 1] - 1].
  std::vector<int> units;
  std::vector<std::size_t> starts;

  // The last value of the shortest run from `from`, in steps of `direction`, that `count` units
  // hold between them; or the last value of all. Values that are `skipped` do not count.
  std::size_t reach(std::size_t from, int direction, std::size_t count,
                    const std::vector<bool>& skipped = {}) const;
};

}  // namespace discern::table
