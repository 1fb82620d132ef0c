#pragma once

// A smooth test of independence for each pair of columns.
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

// Fills a square matrix with each pair's statistic over its critical value. `levels` counts the
// labels of each column, and is 0 for numbers. `critical` has the value that proves dependence on 1
// to kMostScores^2 degrees of freedom.
void weigh_dependence(MatrixView x, const std::vector<std::size_t>& levels, Span<double> critical,
                      Team& team, double* out);

}  // namespace discern
