#pragma once

// The value of a formula between columns. See R/table-rule-formulas.R.

#include <cstddef>
#include <vector>

#include "runtime/matrix_view.h"
#include "runtime/span.h"
#include "runtime/team.h"
#include "table/grid.h"

namespace discern::table {

struct Formula {
  struct Term {
    std::size_t column;
    double slope;
    // The term is the indicator of this level or, if that is NaN, the column itself.
    double level;
    // Values that count as NA.
    std::vector<double> codes;
  };

  std::vector<Term> terms;
  bool log = false;
};

// Writes the slopes times the terms, plus `rest`: one number, or one for each row. Given a `grid`,
// that sum is taken back to the column's own scale and rounded.
void evaluate(const Formula& formula, MatrixView x, Span<double> rest, const Grid* grid, Team& team,
              double* out);

}  // namespace discern::table
