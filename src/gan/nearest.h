#pragma once

#include <cstddef>
#include <vector>

#include "gan/layout.h"
#include "runtime/matrix_view.h"
#include "runtime/team.h"

namespace discern::gan {

// For each draw, 1 if the nearest real row is among the first `held_out`, and 0 if not. Rows that
// are equally near share the verdict. Both tables hold cells row by row.
std::vector<double> nearest_is_held_out(const std::vector<float>& draws,
                                        const std::vector<float>& real, std::size_t held_out,
                                        const Layout& layout, Team& team);

// For each row of `wanted`, whose NaN cells are free, the nearest row of `donors` that no other has
// taken, from 1. It is 0 if those that are about as near as the nearest are all taken.
std::vector<int> match_donors(MatrixView wanted, MatrixView donors, Team& team);

}  // namespace discern::gan
