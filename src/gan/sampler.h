#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gan/coding.h"
#include "runtime/span.h"
#include "runtime/team.h"

namespace discern::gan {

// Fills a column-major `table` with draws. Columns that the coding lacks are NaN.
void draw_rows(const Model& model, std::size_t rows, std::uint64_t seed, Team& team, double* table);

struct Survey {
  std::vector<double> level_counts;  // One for each indicator.
  std::vector<double> map;           // The score at each knot of each margin.
};

// Looks at those draws of draw_rows(), from the same seed, that are `counted`. It counts their
// levels and, if `match`, matches their scores to the margins.
Survey survey(const Model& model, Span<int> counted, bool match, std::uint64_t seed, Team& team);

}  // namespace discern::gan
