#pragma once

#include <cstddef>
#include <vector>

#include "runtime/rows.h"
#include "runtime/team.h"

namespace discern {

// Values this close, relative to their size, differ only by rounding, as 0.1 + 0.2 and 0.3 do.
constexpr double kRoundingError = 2e-15;

// Writes the rows of `top` and then those of `bottom`. A value within rounding error of a short
// decimal becomes that decimal, so that no classifier can tell samples apart by their arithmetic.
void join_samples(const MatrixView& top, const MatrixView& bottom, Team& team, double* out);

// Writes, for each row, the first row that equals it, counted from 1. NA equals NA.
void find_first_equal_rows(const MatrixView& x, Team& team, int* first);

// Writes a whole number below 2^52 for each row: a hash of its values in `columns`, after the
// rounding of join_samples().
void find_row_keys(const MatrixView& x, RowList rows, const std::vector<std::size_t>& columns,
                   double* keys);

}  // namespace discern
