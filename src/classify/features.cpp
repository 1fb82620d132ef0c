#include "classify/features.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "classify/copies.h"

namespace discern {
namespace {

void apply_indicator(const Feature& feature, std::size_t count, double* sums) {
  const double knot = feature.knots[0];
  const double slack = kRoundingError * std::abs(knot);
  const bool marks_missing = std::isnan(knot);
  for (std::size_t i = 0; i < count; ++i) {
    const bool match = marks_missing ? std::isnan(sums[i]) : std::abs(sums[i] - knot) <= slack;
    sums[i] = feature.values[match ? 0 : 1];
  }
}

void apply_curve(const Feature& feature, std::size_t count, double* sums) {
  const double* knots = feature.knots;
  const std::size_t last = feature.knot_count - 1;
  std::array<double, Feature::kMaxKnots> slopes{};
  for (std::size_t k = 0; k < last; ++k) {
    slopes[k] = (feature.values[k + 1] - feature.values[k]) / (knots[k + 1] - knots[k]);
  }
  for (std::size_t i = 0; i < count; ++i) {
    const double u = std::min(std::max(sums[i], knots[0]), knots[last]);
    std::size_t k = 0;
    for (std::size_t next = 1; next < last; ++next) k += static_cast<std::size_t>(u >= knots[next]);
    sums[i] = std::isnan(u) ? 0 : feature.values[k] + slopes[k] * (u - knots[k]);
  }
}

}  // namespace

void Feature::evaluate(const MatrixView& x, const int* rows, std::size_t count, double* out) const {
  std::fill_n(out, count, 0.0);
  for (std::size_t part = 0; part < part_count; ++part) {
    const double* column = x.column(columns[part] - 1);
    const double weight = weights[part];
    for (std::size_t i = 0; i < count; ++i) out[i] += weight * column[rows[i]];
  }
  (is_indicator() ? apply_indicator : apply_curve)(*this, count, out);
}

std::vector<Column> feature_columns(const Features& features, const MatrixView& x, const int* rows,
                                    std::size_t count) {
  std::vector<Column> columns;
  columns.reserve(features.size());
  for (const Feature& feature : features) {
    feature.evaluate(x, rows, count, columns.emplace_back(zero_column(count)).data());
  }
  return columns;
}

void find_radii(const Features& features, const MatrixView& whitening, const MatrixView& x,
                const RowList& rows, Team& team, double* out) {
  team.for_blocks(rows.size(), 256, [&](std::size_t begin, std::size_t end, std::size_t) {
    const std::vector<Column> columns = feature_columns(features, x, &rows[begin], end - begin);
    Column squares = zero_column(end - begin);
    Column coordinate;
    for (std::size_t k = 0; k < whitening.cols; ++k) {
      coordinate.assign(squares.size(), 0);
      for (std::size_t j = 0; j < whitening.rows; ++j) {
        if (whitening(j, k) != 0) add_scaled(whitening(j, k), columns[j], coordinate);
      }
      multiply(coordinate, coordinate, coordinate);
      add_scaled(1, coordinate, squares);
    }
    for (std::size_t i = begin; i < end; ++i) out[i] = std::sqrt(squares[i - begin]);
  });
}

double prior_log_odds(const Labelled& data, const RowList& rows) {
  double real = 0;
  for (const int row : rows) real += data.y[row];
  return std::log(real / (static_cast<double>(rows.size()) - real));
}

}  // namespace discern
