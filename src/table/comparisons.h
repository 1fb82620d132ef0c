#pragma once

#include "runtime/matrix_view.h"
#include "runtime/team.h"

namespace discern::table {

// For each column i of `a` and j of `b`, counts the rows in which a is below b, and those in which
// they are equal, at [i, j] of two column-major matrices. A row with NA counts in neither.
void compare_columns(MatrixView a, MatrixView b, Team& team, double* below, double* equal);

}  // namespace discern::table
