#pragma once

#include <vector>

#include "runtime/matrix_view.h"
#include "runtime/team.h"

namespace discern::gan {

// For each row of `wanted`, whose NaN cells are free, the nearest row of `donors` that no other has
// taken, from 1. It is 0 if those that are about as near as the nearest are all taken.
std::vector<int> match_donors(MatrixView wanted, MatrixView donors, Team& team);

}  // namespace discern::gan
