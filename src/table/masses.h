#pragma once

// Which of a column's values are point masses, and which stand alone.

#include <cstddef>
#include <vector>

#include "runtime/random.h"
#include "table/tally.h"

namespace discern::table {

// A column of codes has few values, or holes between them, and hardly ever shows a new one.
bool holds_codes(const Tally& tally);

// The values that recur far more often than rounding explains, and in `min_count` units at least.
std::vector<bool> find_masses(const Tally& tally, std::size_t min_count);

// What each value is to be replaced by, so that none is left that tells of fewer than `min_count`
// units: a rare code, or a value far from all others. Most values are their own replacement.
std::vector<double> replace_lone_values(const Tally& tally, std::size_t min_count, Random& random);

}  // namespace discern::table
