#include "mixture/mixture_data.h"

#include <array>
#include <cmath>
#include <functional>
#include <numeric>

namespace discern {

MixtureData::MixtureData(const MixtureTable& table, const ColumnScales& columns, bool diagonal,
                         Team& team)
    : rows_(table.numbers.rows),
      label_columns_(table.levels.size()),
      blurs_(columns.blurs),
      values_(round_up(rows_, simd::kMixtureRowStep) * dim()),
      weights_(table.weights.begin(), table.weights.end()),
      labels_(table.labels.begin(), table.labels.end()) {
  for (std::size_t b = 0; b < blocks(); ++b) {
    double* const begin = values_.data() + b * kBlockRows * dim();
    double* const end = begin + height(b) * dim();
    for (std::size_t a = 0; a < dim(); ++a) {
      const double* const from = table.numbers.column(a) + b * kBlockRows;
      const auto scale = [&](double x) { return (x - columns.centres[a]) / columns.scales[a]; };
      std::transform(from, from + rows_in(b), begin + a * height(b), scale);
    }
    const auto is_missing = [](double x) { return std::isnan(x); };
    if (std::none_of(begin, end, is_missing)) continue;
    gaps_.resize(blocks());
    gaps_[b] = find_gaps({begin, height(b), dim()}, rows_in(b));
    std::replace_if(begin, end, is_missing, 0.0);
  }
  std::vector<std::uint32_t> all(rows_);
  std::iota(all.begin(), all.end(), 0);
  if (rows_ > 0) overall_ = measure(all, diagonal, team);
  count_labels(table.levels);
}

MixtureData::MixtureData(const MixtureTable& table, Team& team)
    : MixtureData(
          table,
          {std::vector<double>(table.numbers.cols), std::vector<double>(table.numbers.cols, 1),
           std::vector<double>(table.numbers.cols)},
          true, team) {}

void MixtureData::count_labels(Span<std::size_t> levels) {
  frequencies_.assign(std::reduce(levels.begin(), levels.end()), 0.5);
  for (std::size_t i = 0; i < labels_.size(); ++i) {
    frequencies_[labels_[i]] += weight(i / label_columns_);
  }
  std::size_t label = 0;
  for (const std::size_t size : levels) {
    const double total = total_weight() + 0.5 * static_cast<double>(size);
    for (std::size_t l = 0; l < size; ++l) frequencies_[label++] /= total;
  }
}

MixtureRows MixtureData::block(std::size_t b) const {
  return {{values_.data() + b * kBlockRows * dim(), height(b), dim()},
          {labels(b * kBlockRows).data(), rows_in(b), label_columns_},
          has_gaps() ? gaps_[b] : Span<Gap>()};
}

double MixtureData::sum(std::size_t b, const double* values) const {
  if (weights_.empty()) return std::reduce(values, values + rows_in(b));
  return std::transform_reduce(values, values + rows_in(b), &weights_[b * kBlockRows], 0.0);
}

void MixtureData::weigh(std::size_t b, double* values) const {
  std::fill(values + rows_in(b), values + height(b), 0.0);
  if (weights_.empty()) return;
  std::transform(values, values + rows_in(b), &weights_[b * kBlockRows], values,
                 std::multiplies<>());
}

void MixtureData::gather(const std::uint32_t* rows, std::size_t count, std::size_t height,
                         double* out) const {
  std::array<const double*, kBlockRows> from;
  std::array<std::size_t, kBlockRows> steps;
  for (std::size_t i = 0; i < count; ++i) {
    from[i] = values_.data() + place(rows[i], 0);
    steps[i] = this->height(rows[i] / kBlockRows);
  }
  for (std::size_t a = 0; a < dim(); ++a, out += height) {
    for (std::size_t i = 0; i < count; ++i) out[i] = from[i][a * steps[i]];
    std::fill(out + count, out + height, 0.0);
  }
}

Moments MixtureData::measure(const std::vector<std::uint32_t>& rows, bool diagonal, Team& team,
                             const std::vector<double>& shares) const {
  std::vector<double> centre(dim());
  for (std::size_t a = 0; a < dim(); ++a) centre[a] = at(rows[0], a);
  MomentSums sums(centre.data(), dim(), diagonal);
  const std::size_t most = round_up(std::min(kBlockRows, rows.size()), simd::kMixtureRowStep);
  AlignedVector<double> copy(most * dim());
  AlignedVector<double> weights(most);
  AlignedVector<double> scratch(diagonal ? 0 : most * (dim() + 4));
  for (std::size_t first = 0; first < rows.size(); first += kBlockRows) {
    team.poll();
    const std::size_t count = std::min(kBlockRows, rows.size() - first);
    const std::size_t padded = round_up(count, simd::kMixtureRowStep);
    std::fill(weights.begin(), weights.end(), 0.0);
    for (std::size_t i = 0; i < count; ++i) {
      weights[i] = weight(rows[first + i]) * (shares.empty() ? 1 : shares[first + i]);
    }
    gather(&rows[first], count, padded, copy.data());
    sums.add({copy.data(), padded, dim()}, weights.data(), scratch.data());
  }
  return std::move(sums).finish();
}

}  // namespace discern
