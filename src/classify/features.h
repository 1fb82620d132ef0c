#pragma once

#include <cstddef>
#include <vector>

#include "classify/columns.h"
#include "runtime/matrix_view.h"
#include "runtime/team.h"

namespace discern {

// Rows of a table, counted from 0.
using RowList = std::vector<int>;

// A table whose rows are labelled 1 (real) or 0 (fake).
struct Labelled {
  MatrixView x;
  const int* y = nullptr;
};

// A bounded number made from a row: a curve through (knots, values), constant past its ends, of a
// weighted sum of columns. With one knot it is an indicator: values[0] where the sum equals the
// knot, and values[1] elsewhere. A curve is 0 at NA, and a knot of NA indicates NA.
struct Feature {
  static constexpr std::size_t kMaxParts = 4;
  static constexpr std::size_t kMaxKnots = 17;

  // The arrays belong to the caller.
  const int* columns = nullptr;  // Counted from 1.
  const double* weights = nullptr;
  std::size_t part_count = 0;
  const double* knots = nullptr;
  const double* values = nullptr;
  std::size_t knot_count = 0;
  // Above 0 for a shape, which refines the effect of its column and is never multiplied.
  int shape_order = 0;

  bool is_shape() const { return shape_order > 0; }
  bool is_indicator() const { return knot_count == 1; }
  bool has_column_of(const Feature& other) const {
    return part_count == 1 && other.part_count == 1 && columns[0] == other.columns[0];
  }
  void evaluate(const MatrixView& x, const int* rows, std::size_t count, double* out) const;
};

using Features = std::vector<Feature>;

std::vector<Column> feature_columns(const Features& features, const MatrixView& x, const int* rows,
                                    std::size_t count);

// The length of each row's features after they are multiplied by the square matrix `whitening`.
void find_radii(const Features& features, const MatrixView& whitening, const MatrixView& x,
                const RowList& rows, Team& team, double* out);

// log(real rows / fake rows), which turns a log ratio into log odds.
double prior_log_odds(const Labelled& data, const RowList& rows);

}  // namespace discern
