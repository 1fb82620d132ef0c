#pragma once

#include "runtime/matrix_view.h"
#include "runtime/span.h"
#include "runtime/team.h"

namespace discern {

// Writes x' diag(row_weights) x, or x'x for no weights, to the square, column-major matrix `out`,
// which must hold zeros. R's own BLAS takes many seconds over a wide x, and cannot be interrupted.
void cross_products(MatrixView x, Span<double> row_weights, Team& team, double* out);

}  // namespace discern
