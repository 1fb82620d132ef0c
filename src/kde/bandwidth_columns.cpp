#include "kde/bandwidth_columns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "runtime/sort.h"

namespace discern::kde {
namespace {

// Values this close, relative to their size, differ only by rounding error.
constexpr double kTieError = 0x1p-50;

class SortedColumn {
 public:
  SortedColumn(const double* x, const double* weights, std::size_t count);

  double quantile(double probability) const;

  const std::vector<double>& values() const { return values_; }
  const double* weights() const { return weights_.empty() ? nullptr : weights_.data(); }
  // Where each value came from.
  const std::vector<std::size_t>& rows() const { return rows_; }

 private:
  std::vector<double> values_;
  std::vector<double> weights_;
  std::vector<std::size_t> rows_;
};

SortedColumn::SortedColumn(const double* x, const double* weights, std::size_t count)
    : values_(count), weights_(weights == nullptr ? 0 : count), rows_(count) {
  using Entry = std::pair<double, std::size_t>;
  std::vector<Entry> entries(count);
  for (std::size_t i = 0; i < count; ++i) entries[i] = {x[i], i};
  sort_by(entries.data(), count, [](const Entry& entry) { return entry.first; });
  for (std::size_t i = 0; i < count; ++i) {
    values_[i] = entries[i].first;
    rows_[i] = entries[i].second;
    if (weights != nullptr) weights_[i] = weights[rows_[i]];
  }
}

double SortedColumn::quantile(double probability) const {
  const std::size_t last = values_.size() - 1;
  if (last == 0) return values_[0];
  const auto step = [&](std::size_t i) {
    return weights_.empty() ? 1 : weights_[i] + weights_[i + 1];
  };
  double length = 0;
  for (std::size_t i = 0; i < last; ++i) length += step(i);
  double left = probability * length;
  std::size_t i = 0;
  for (; i + 1 < last && left >= step(i); ++i) left -= step(i);
  return values_[i] + std::min(left / step(i), 1.0) * (values_[i + 1] - values_[i]);
}

// Kish's effective sample size.
double effective_count(const double* weights, std::size_t count) {
  if (weights == nullptr) return static_cast<double>(count);
  const double total = std::accumulate(weights, weights + count, 0.0);
  return total * total / std::inner_product(weights, weights + count, weights, 0.0);
}

// A typical run of 5% of normal values spans 0.16 of their spread. Gaps count only within the
// central 90%.
double cluster_spread(const std::vector<double>& levels) {
  if (levels.size() <= 20) return NAN;
  const auto place = [&](std::size_t run) { return (run * (levels.size() - 1) + 10) / 20; };
  std::array<double, 18> spans{};
  for (std::size_t i = 0; i < spans.size(); ++i) {
    spans[i] = levels[place(i + 2)] - levels[place(i + 1)];
  }
  std::sort(spans.begin(), spans.end());
  const double spread = (spans[8] + spans[9]) / 2 / 0.16;
  for (std::size_t i = place(1); i < place(19); ++i) {
    if (levels[i + 1] - levels[i] > 80 * spread) return spread;
  }
  return NAN;
}

}  // namespace

// Scales first, so that no square overflows or underflows. Both the squares and the weight of all
// pairs grow by positive steps, so one row may have nearly all the weight.
double weighted_sd(const double* x, const double* weights, std::size_t count) {
  const auto [least, most] = std::minmax_element(x, x + count);
  const double size = *most / 2 - *least / 2;
  if (size == 0) return 0;
  const double origin =
      weights == nullptr ? x[0] : x[std::max_element(weights, weights + count) - weights];
  const auto weight = [&](std::size_t i) { return weights == nullptr ? 1 : weights[i]; };
  double total = 0;
  double pairs = 0;
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    pairs += 2 * weight(i) * total;
    total += weight(i);
    sum += weight(i) * ((x[i] - origin) / size);
  }
  const double mean = sum / total;
  double squares = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double offset = (x[i] - origin) / size - mean;
    squares += weight(i) * offset * offset;
  }
  return size * std::sqrt(squares * total / pairs);
}

std::vector<double> quantiles(const double* x, const double* weights, std::size_t count,
                              std::vector<double> probabilities) {
  if (weights != nullptr) {
    const SortedColumn sorted(x, weights, count);
    for (double& value : probabilities) value = sorted.quantile(value);
    return probabilities;
  }
  std::vector<double> values(x, x + count);
  for (double& value : probabilities) {
    const double place = value * static_cast<double>(count - 1);
    double* const end = values.data() + count;
    double* const below = values.data() + static_cast<std::size_t>(place);
    std::nth_element(values.data(), below, end);
    const double above = below + 1 == end ? *below : *std::min_element(below + 1, end);
    value = *below + (place - std::floor(place)) * (above - *below);
  }
  return probabilities;
}

ColumnProfile profile_column(const double* x, const double* weights, std::size_t count,
                             int* ranks) {
  const SortedColumn sorted(x, weights, count);
  const std::vector<double>& values = sorted.values();
  ColumnProfile profile{sorted.quantile(0.5), -HUGE_VAL, HUGE_VAL, 0, 0, {}};
  profile.levels.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (i == 0 || values[i] - values[i - 1] > kTieError * std::fabs(values[i])) {
      profile.levels.push_back(values[i]);
    }
    ranks[sorted.rows()[i]] = static_cast<int>(profile.levels.size());
  }
  profile.within = cluster_spread(profile.levels);

  const double rows = effective_count(weights, count);
  const double tail = rows < 8 ? 0 : std::max(0.05, 1.01 / (rows - 1));
  const double lower = sorted.quantile(tail);
  const double upper = sorted.quantile(1 - tail);
  if (upper - lower > 2 * kTieError * std::max(std::fabs(lower), std::fabs(upper))) {
    profile.lower_fence = lower - 3 * (upper - lower);
    profile.upper_fence = upper + 3 * (upper - lower);
  }
  const std::size_t first =
      std::lower_bound(values.begin(), values.end(), profile.lower_fence) - values.begin();
  const std::size_t last =
      std::upper_bound(values.begin(), values.end(), profile.upper_fence) - values.begin();
  profile.spread = weighted_sd(
      &values[first], weights == nullptr ? nullptr : sorted.weights() + first, last - first);
  return profile;
}

}  // namespace discern::kde
