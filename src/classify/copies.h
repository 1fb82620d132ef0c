#pragma once

#include "runtime/matrix_view.h"
#include "runtime/team.h"

namespace discern {

// Writes, for each row, the first row that equals it, counted from 1. NA equals NA.
void find_first_equal_rows(const MatrixView& x, Team& team, int* first);

}  // namespace discern
