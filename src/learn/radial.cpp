#include "learn/radial.h"

#include <algorithm>
#include <cmath>

namespace discern {

void RadialModel::predict(const MatrixView& x, RowList rows, Team& team, double* out) const {
  const std::vector<Column> columns = feature_columns(features_, x, rows);
  const MatrixView whitening{whitening_.data(), columns.size(), whitening_.size() / columns.size()};
  Column radii = zero_column(rows.count);
  Column coordinate;
  for (std::size_t k = 0; k < whitening.cols; ++k) {
    coordinate.assign(radii.size(), 0);
    for (std::size_t j = 0; j < whitening.rows; ++j) {
      if (whitening(j, k) != 0) add_scaled(whitening(j, k), columns[j], coordinate);
    }
    if (whitening.cols > 1) multiply(coordinate, coordinate, coordinate);
    add_scaled(1, coordinate, radii);
  }
  if (whitening.cols > 1) {
    for (double& radius : radii) radius = std::sqrt(radius);
  }
  if (inner_) {
    inner_->predict({radii.data(), rows.count, 1}, {nullptr, rows.count}, team, out);
  } else {
    std::copy_n(radii.begin(), rows.count, out);
  }
}

}  // namespace discern
