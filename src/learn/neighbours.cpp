#include "learn/neighbours.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace discern {
namespace {

using simd::kQueryTile;

// Added to a distance for each feature, so that an exact match is strong evidence but not proof.
constexpr double kLeastDistance = 0.002;

std::vector<float> by_rows(const MatrixView& x) {
  std::vector<float> values;
  values.reserve(x.rows * x.cols);
  for (std::size_t i = 0; i < x.rows; ++i) {
    for (std::size_t j = 0; j < x.cols; ++j) values.push_back(static_cast<float>(x(i, j)));
  }
  return values;
}

}  // namespace

NeighbourModel::NeighbourModel(Features features, const MatrixView& real, const MatrixView& fake,
                               bool leave_one_out)
    : features_(std::move(features)),
      real_(by_rows(real)),
      fake_(by_rows(fake)),
      leave_one_out_(leave_one_out) {}

void NeighbourModel::predict(const MatrixView& x, RowList rows, Team& team, double* out) const {
  const std::size_t width = features_.size();
  const double least = kLeastDistance * static_cast<double>(width);
  const std::vector<Column> columns = feature_columns(features_, x, rows);
  AlignedVector<float> queries(width * kQueryTile);
  for (std::size_t begin = 0; begin < rows.count; begin += kQueryTile) {
    team.poll();
    const std::size_t size = std::min(kQueryTile, rows.count - begin);
    for (std::size_t j = 0; j < width; ++j) {
      std::copy_n(&columns[j][begin], size, &queries[j * kQueryTile]);
    }
    std::fill_n(out + begin, size, 0.0);
    for (const std::vector<float>* points : {&real_, &fake_}) {
      std::array<float, 2 * kQueryTile> nearest{};
      simd::kernels().regression.two_nearest(queries.data(), points->data(), points->size() / width,
                                             width, nearest.data());
      for (std::size_t i = 0; i < size; ++i) {
        const double distance = nearest[leave_one_out_ && nearest[i] == 0 ? kQueryTile + i : i];
        out[begin + i] += (points == &real_ ? -1 : 1) * std::log(distance + least);
      }
    }
  }
}

}  // namespace discern
