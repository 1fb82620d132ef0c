#pragma once

// Splits columns into blocks that show no dependence on each other. A model for each block has far
// fewer parameters than one for all, which is what lets idle columns cost next to nothing.
//
// Each column becomes a few orthonormal scores. For independent columns, n times the sum of the
// squared cross-correlations of their scores is chi-squared, whatever the margins.

#include <cstddef>
#include <vector>

#include "runtime/matrix_view.h"
#include "runtime/span.h"
#include "runtime/team.h"

namespace discern {

// The most scores of a column.
constexpr std::size_t kMostScores = 12;

// For each column, the first column of its block. `levels` counts the labels of each, and is 0 for
// numbers. `critical` has the value that proves dependence on 1 to kMostScores^2 degrees of
// freedom.
std::vector<std::size_t> find_blocks(MatrixView x, const std::vector<std::size_t>& levels,
                                     Span<double> critical, Team& team);

}  // namespace discern
