#include "mixture/mixture_data.h"

#include <algorithm>
#include <numeric>

namespace discern {

MixtureData::MixtureData(MatrixView x, const ColumnScales& columns, bool diagonal, Team& team)
    : rows_(x.rows),
      row_weight_(columns.row_weight),
      blurs_(columns.blurs),
      values_(round_up(x.rows, simd::kMixtureRowStep) * x.cols) {
  for (std::size_t b = 0; b < blocks(); ++b) {
    for (std::size_t a = 0; a < x.cols; ++a) {
      const double* const from = x.column(a) + b * kBlockRows;
      const auto scale = [&](double value) {
        return (value - columns.centres[a]) / columns.scales[a];
      };
      std::transform(from, from + rows_in(b), &values_[b * kBlockRows * x.cols + a * block(b).rows],
                     scale);
    }
  }
  std::vector<std::size_t> all(rows_);
  std::iota(all.begin(), all.end(), 0);
  overall_ = measure(all, diagonal, team);
}

void MixtureData::gather(std::size_t a, const std::size_t* rows, std::size_t count,
                         double* out) const {
  const std::size_t last = blocks() - 1;
  const std::size_t last_rows = block(last).rows;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t b = rows[i] / kBlockRows;
    const std::size_t column = b * kBlockRows * dim() + a * (b == last ? last_rows : kBlockRows);
    out[i] = values_[column + rows[i] % kBlockRows];
  }
}

Moments MixtureData::measure(const std::vector<std::size_t>& rows, bool diagonal, Team& team,
                             const std::vector<double>& weights) const {
  std::vector<double> centre(dim());
  for (std::size_t a = 0; a < dim(); ++a) gather(a, rows.data(), 1, &centre[a]);
  MomentSums sums(centre.data(), dim(), diagonal);
  const std::size_t most = round_up(std::min(kBlockRows, rows.size()), simd::kMixtureRowStep);
  AlignedVector<double> copy(most * dim());
  AlignedVector<double> shares(most);
  AlignedVector<double> scratch(diagonal ? 0 : most * (dim() + 4));
  for (std::size_t first = 0; first < rows.size(); first += kBlockRows) {
    team.poll();
    const std::size_t count = std::min(kBlockRows, rows.size() - first);
    const std::size_t padded = round_up(count, simd::kMixtureRowStep);
    std::fill(shares.begin(), shares.end(), 0.0);
    for (std::size_t i = 0; i < count; ++i) shares[i] = weights.empty() ? 1 : weights[first + i];
    for (std::size_t a = 0; a < dim(); ++a) gather(a, &rows[first], count, &copy[a * padded]);
    sums.add({copy.data(), padded, dim()}, shares.data(), scratch.data());
  }
  return std::move(sums).finish(row_weight_);
}

}  // namespace discern
