#include "kde/bandwidth_columns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "runtime/random.h"
#include "runtime/sort.h"
#include "runtime/span.h"
#include "simd/kernels.h"

namespace discern::kde {
namespace {

// Values this close, relative to their size, differ only by rounding error.
constexpr double kTieError = 0x1p-50;

// A cluster's own spread counts once it is this many times below the column's. The 5% runs of
// skewed and bimodal densities are seldom narrower than that.
constexpr double kClusterRatio = 3;

Smoothed sort_column(const double* x, const double* weights, std::size_t count) {
  Smoothed column;
  column.rows = sorted_rows(x, count);
  column.values.resize(count);
  for (std::size_t i = 0; i < count; ++i) column.values[i] = x[column.rows[i]];
  column.count = static_cast<double>(count);
  column.weights.assign(count, 1 / column.count);
  column.is_weighted = weights != nullptr;
  if (column.is_weighted) {
    const double total = std::accumulate(weights, weights + count, 0.0);
    for (std::size_t i = 0; i < count; ++i) column.weights[i] = weights[column.rows[i]] / total;
    const std::vector<double>& shares = column.weights;
    column.count = 1 / std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0);
  }
  return column;
}

void measure_spread(Smoothed& column) {
  const std::vector<double>& values = column.values;
  const double rows = column.count;
  const double tail = rows < 8 ? 0 : std::max(0.05, 1.01 / (rows - 1));
  const std::vector<double> cuts = column.quantiles({tail, 0.5, 1 - tail});
  const double width = cuts[2] - cuts[0];
  const bool fenced = width > 2 * kTieError * std::max(std::fabs(cuts[0]), std::fabs(cuts[2]));
  column.centre = cuts[1];
  column.lower_fence = fenced ? cuts[0] - 3 * width : -HUGE_VAL;
  column.upper_fence = fenced ? cuts[2] + 3 * width : HUGE_VAL;
  const std::size_t first =
      std::lower_bound(values.begin(), values.end(), column.lower_fence) - values.begin();
  const std::size_t last = count_up_to(values, column.upper_fence);
  const double* weights = column.is_weighted ? &column.weights[first] : nullptr;
  column.spread = weighted_sd(&values[first], weights, last - first);
  column.local_spread = column.spread;
}

// A typical run of 5% of normal values spans 0.16 of their spread. Gaps count only within the
// central 90%. `starts` holds where each distinct value begins, and then the end.
void measure_clusters(Smoothed& column, const std::vector<std::size_t>& starts) {
  const std::size_t levels = starts.size() - 1;
  if (levels <= 20) return;
  const auto level = [&](std::size_t k) { return column.values[starts[k]]; };
  const auto place = [&](std::size_t run) { return (run * (levels - 1) + 10) / 20; };
  std::array<double, 18> spans{};
  for (std::size_t i = 0; i < spans.size(); ++i) {
    spans[i] = level(place(i + 2)) - level(place(i + 1));
  }
  std::sort(spans.begin(), spans.end());
  const double within = (spans[8] + spans[9]) / 2 / 0.16;
  double gap = 0;
  for (std::size_t k = place(1); k < place(19); ++k) gap = std::max(gap, level(k + 1) - level(k));
  column.separation = gap / within;
  column.local_spread = std::min(column.spread, kClusterRatio * within);
}

void shuffle_tie(Smoothed& column, std::size_t begin, std::size_t end, std::size_t stream) {
  std::vector<std::pair<std::size_t, double>> tie;
  for (std::size_t i = begin; i < end; ++i) tie.emplace_back(column.rows[i], column.weights[i]);
  sort_by(tie.data(), tie.size(), [&](const std::pair<std::size_t, double>& row) {
    return static_cast<double>(mix_bits(mix_bits(stream) + row.first) >> 11U);
  });
  for (std::size_t i = begin; i < end; ++i) {
    std::tie(column.rows[i], column.weights[i]) = tie[i - begin];
  }
}

// A value that holds far more rows than its neighbours is spread further, until its density is
// about that of the column as a whole.
void spread_ties(Smoothed& column, const std::vector<std::size_t>& starts, std::size_t stream) {
  const std::size_t levels = starts.size() - 1;
  const double rows = static_cast<double>(column.values.size());
  std::vector<double> cells(levels);
  std::vector<double> shares(levels);
  const auto gap = [&](std::size_t k) {
    return column.values[starts[k + 1]] - column.values[starts[k]];
  };
  for (std::size_t k = 0; k < levels; ++k) {
    shares[k] = static_cast<double>(starts[k + 1] - starts[k]) / rows;
    if (levels == 1) break;
    const double below = gap(std::max<std::size_t>(k, 1) - 1);
    const double above = gap(std::min(k, levels - 2));
    cells[k] = std::min((below + above) / 2, 2 * std::min(below, above));
  }
  for (std::size_t k = 0; k < levels; ++k) {
    const std::size_t begin = starts[k];
    const std::size_t end = starts[k + 1];
    if (end - begin == 1) continue;
    if (stream != 0) shuffle_tie(column, begin, end, stream);
    const double mass = std::accumulate(&column.weights[begin], &column.weights[end - 1] + 1, 0.0);
    const double beside = std::max(k > 0 ? shares[k - 1] : 0, k + 1 < levels ? shares[k + 1] : 0);
    const double excess = std::min(mass, shares[k] - 2 * beside);
    const double width = std::max(cells[k], column.local_spread * excess);
    const double step = width / static_cast<double>(end - begin);
    for (std::size_t i = begin; i < end; ++i) {
      column.values[i] += step * (static_cast<double>(i - begin) + 0.5) - width / 2;
    }
    column.tied += shares[k];
  }
  // At half a step the ripple left by a lattice is 1.4%. A handful of values is no lattice.
  if (levels >= 5 && column.tied > 0.5) {
    column.least = quantiles(cells.data(), shares.data(), levels, {0.5})[0] / 2;
  }
}

}  // namespace

// Scales first, so that no square overflows or underflows. Both the squares and the weight of all
// pairs grow by positive steps, so one row may have nearly all the weight.
double weighted_sd(const double* x, const double* weights, std::size_t count) {
  double least = 0;
  double most = 0;
  simd::kernels().kde.range(x, count, &least, &most);
  const double size = most / 2 - least / 2;
  if (size < std::numeric_limits<double>::min()) return 0;
  const double shrink = 1 / size;
  const double origin =
      weights == nullptr ? x[0] : x[std::max_element(weights, weights + count) - weights];
  const auto weight = [&](std::size_t i) { return weights == nullptr ? 1 : weights[i]; };
  double total = 0;
  double pairs = 0;
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    pairs += 2 * weight(i) * total;
    total += weight(i);
    sum += weight(i) * ((x[i] - origin) * shrink);
  }
  const double mean = sum / total;
  double squares = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double offset = (x[i] - origin) * shrink - mean;
    squares += weight(i) * offset * offset;
  }
  return size * std::sqrt(squares * total / pairs);
}

std::vector<double> quantiles(const double* x, const double* weights, std::size_t count,
                              std::vector<double> probabilities) {
  if (weights != nullptr) {
    return sort_column(x, weights, count).quantiles(std::move(probabilities));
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

std::vector<std::size_t> sorted_rows(const double* x, std::size_t count) {
  std::vector<std::size_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  sort_by(rows.data(), count, [x](std::size_t row) { return x[row]; });
  return rows;
}

std::vector<double> Smoothed::quantiles(std::vector<double> probabilities) const {
  const std::size_t last = values.size() - 1;
  const auto step = [&](std::size_t i) { return is_weighted ? weights[i] + weights[i + 1] : 1; };
  double length = is_weighted ? 0 : static_cast<double>(last);
  for (std::size_t i = 0; is_weighted && i < last; ++i) length += step(i);
  std::size_t i = 0;
  double passed = 0;
  for (double& value : probabilities) {
    const double place = value * length;
    if (last > 0 && !is_weighted) {
      i = std::min(static_cast<std::size_t>(place), last - 1);
      passed = static_cast<double>(i);
    }
    for (; i + 1 < last && place - passed >= step(i); ++i) passed += step(i);
    value = last == 0 ? values[0]
                      : values[i] +
                            std::min((place - passed) / step(i), 1.0) * (values[i + 1] - values[i]);
  }
  return probabilities;
}

Smoothed smooth_column(const double* x, const double* weights, std::size_t count,
                       std::size_t stream) {
  Smoothed column = sort_column(x, weights, count);
  measure_spread(column);
  const std::vector<double>& values = column.values;
  std::vector<std::size_t> starts(count + 1);
  std::size_t levels = 1;
  for (std::size_t i = 1; i < count; ++i) {
    starts[levels] = i;
    levels +=
        static_cast<std::size_t>(values[i] - values[i - 1] > kTieError * std::fabs(values[i]));
  }
  starts[levels] = count;
  starts.resize(levels + 1);
  measure_clusters(column, starts);
  if (levels < count) spread_ties(column, starts, stream);
  return column;
}

}  // namespace discern::kde
