#pragma once

#include <cstddef>
#include <vector>

#include "learn/features.h"
#include "runtime/team.h"

namespace discern {

struct ColumnKind {
  bool labelled = false;
  // Numbers are ordered, and labels may be.
  bool ordered = true;
};

// Rows past this many are not read in the search for relations among columns.
constexpr std::size_t kRelationRows = 5000;

// The features of a table, designed from `rows` without regard to their classes.
//
// Numbers get a line, normal scores too if they are far from normal, and shapes. Labels, the values
// of a column that has few, point masses, NA and infinities get indicators. Where a column nearly
// follows from a few others, as a total does from its parts or a ratio from its terms, what is left
// of it is a feature: a difference in that thin direction is invisible in the columns themselves.
Features design_features(const MatrixView& x, RowList rows, const std::vector<ColumnKind>& kinds,
                         Team& team);

}  // namespace discern
