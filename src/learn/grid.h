#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "learn/model.h"

namespace discern {

// A log ratio for each cell of a grid. Along each axis a value's bin is the number of cuts at or
// below it, and NA is below all. The bins of the last axis run fastest.
struct Grid {
  std::vector<std::size_t> columns;
  std::vector<std::vector<double>> cuts;
  std::vector<double> log_ratios;
};

// The grid on a few columns under which the labels are most probable, each cell's odds being
// unknown. Trees find a cut only if it gains by itself; here all cuts are in place from the start
// and move in turn, so the sharp edges of a pure interaction are found to the row.
// The search starts from even grids on the `suspects` and, in a narrow table, on all columns.
// The result has no axes if none of these shows a difference.
Grid fit_grid(const Labelled& data, RowList rows, const std::vector<std::size_t>& suspects,
              Team& team);

class GridModel : public Model {
 public:
  explicit GridModel(Grid grid) : grid_(std::move(grid)) {}

  void predict(const MatrixView& x, RowList rows, Team& team, double* out) const override;

 private:
  Grid grid_;
};

}  // namespace discern
