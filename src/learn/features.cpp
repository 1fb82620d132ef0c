#include "learn/features.h"

#include <algorithm>
#include <cmath>

#include "table/equal_rows.h"

namespace discern {
namespace {

void apply_indicator(const Feature& feature, std::size_t count, double* sums) {
  const double knot = feature.knots[0];
  const double slack = std::isinf(knot) ? 0 : kRoundingError * std::abs(knot);
  const bool marks_missing = std::isnan(knot);
  for (std::size_t i = 0; i < count; ++i) {
    const bool match =
        marks_missing ? std::isnan(sums[i]) : sums[i] >= knot - slack && sums[i] <= knot + slack;
    sums[i] = feature.values[match ? 0 : 1];
  }
}

void apply_curve(const Feature& feature, std::size_t count, double* sums) {
  const double* knots = feature.knots.data();
  const double* values = feature.values.data();
  const std::size_t last = feature.knot_count - 1;
  for (std::size_t i = 0; i < count; ++i) {
    const double u = std::min(std::max(sums[i], knots[0]), knots[last]);
    std::size_t k = 0;
    for (std::size_t pieces = last; pieces > 1; pieces -= pieces / 2) {
      k += pieces / 2 * static_cast<std::size_t>(u >= knots[k + pieces / 2]);
    }
    const double along = (u - knots[k]) / (knots[k + 1] - knots[k]);
    sums[i] = std::isnan(u) ? 0 : values[k] + along * (values[k + 1] - values[k]);
  }
}

}  // namespace

bool Feature::reads(std::size_t column) const {
  return std::count(columns.begin(), columns.begin() + part_count, column) > 0;
}

void Feature::find_sums(const MatrixView& x, RowList rows, double* sums) const {
  std::fill_n(sums, rows.count, 0.0);
  for (std::size_t part = 0; part < part_count; ++part) {
    const double* column = x.column(columns[part]);
    const double weight = weights[part];
    if (logged) {
      for (std::size_t i = 0; i < rows.count; ++i) sums[i] += weight * std::log(column[rows[i]]);
    } else {
      for (std::size_t i = 0; i < rows.count; ++i) sums[i] += weight * column[rows[i]];
    }
  }
}

void Feature::transform(double* sums, std::size_t count) const {
  (is_indicator() ? apply_indicator : apply_curve)(*this, count, sums);
}

void Feature::evaluate(const MatrixView& x, RowList rows, double* out) const {
  find_sums(x, rows, out);
  transform(out, rows.count);
}

Column Feature::evaluate(const MatrixView& x, RowList rows) const {
  Column column = zero_column(rows.count);
  evaluate(x, rows, column.data());
  return column;
}

std::vector<Column> feature_columns(const Features& features, const MatrixView& x, RowList rows) {
  std::vector<Column> columns;
  columns.reserve(features.size());
  for (const Feature& feature : features) columns.push_back(feature.evaluate(x, rows));
  return columns;
}

}  // namespace discern
