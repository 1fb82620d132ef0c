#pragma once

#include "runtime/matrix_view.h"
#include "runtime/team.h"

namespace discern {

// Writes x'x to the square, column-major matrix `out`, which must hold zeros. R's own BLAS takes
// many seconds over a wide x, and cannot be interrupted.
void cross_products(MatrixView x, Team& team, double* out);

}  // namespace discern
