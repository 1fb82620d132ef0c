#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "learn/columns.h"
#include "runtime/rows.h"

namespace discern {

// A bounded number made from a row: a curve through (knots, values), constant past its ends, of a
// weighted sum of columns. With one knot it is an indicator: values[0] where the sum equals the
// knot, and values[1] elsewhere. A curve is 0 at NA, and a knot of NA indicates NA.
struct Feature {
  static constexpr std::size_t kMaxParts = 4;
  static constexpr std::size_t kMaxKnots = 17;

  std::array<std::size_t, kMaxParts> columns{};
  std::array<double, kMaxParts> weights{1};
  std::size_t part_count = 1;
  std::array<double, kMaxKnots> knots{};
  std::array<double, kMaxKnots> values{};
  std::size_t knot_count = 0;
  // Above 0 for a shape, which refines the effect of its column and is never multiplied.
  int shape_order = 0;
  // Whether the sum is of the columns' logarithms.
  bool logged = false;

  bool is_shape() const { return shape_order > 0; }
  bool is_indicator() const { return knot_count == 1; }
  bool reads(std::size_t column) const;
  bool has_column_of(const Feature& other) const {
    return part_count == 1 && other.part_count == 1 && columns[0] == other.columns[0];
  }

  void find_sums(const MatrixView& x, RowList rows, double* sums) const;
  // Turns weighted sums into the feature's values, in place.
  void transform(double* sums, std::size_t count) const;
  void evaluate(const MatrixView& x, RowList rows, double* out) const;
  Column evaluate(const MatrixView& x, RowList rows) const;
};

using Features = std::vector<Feature>;

std::vector<Column> feature_columns(const Features& features, const MatrixView& x, RowList rows);

}  // namespace discern
