#pragma once

#include <vector>

#include "runtime/rows.h"
#include "runtime/team.h"

namespace discern {

// Which columns, alone or in pairs, explain what `log_ratio` (a value for each of `rows`) leaves
// unexplained. Rows are binned by rank on coarse and fine grids, and the residuals are tested by
// chi-square with Bonferroni's correction, so a pattern of any shape is found. Returns, for each
// column, how far its best z is above the threshold of significance.
std::vector<double> screen_columns(const Labelled& data, RowList rows, const double* log_ratio,
                                   Team& team);

}  // namespace discern
