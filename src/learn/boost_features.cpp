#include "learn/boost_features.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "runtime/random.h"
#include "runtime/sort.h"
#include "simd/kernels.h"

namespace discern::boost {
namespace {

// Near the middle of a gap, but at no simple fraction of it, so that no value on a lattice lands on
// a cut, where rounding, and hence the units, would choose its side.
constexpr double kGapFraction = 0.4971498726941338;
constexpr std::size_t kSamplePerBin = 24;
constexpr double kLargest = std::numeric_limits<double>::max();

// One row from each of equal stretches, at a scrambled place so that no period can hide a value.
std::vector<std::size_t> sample_rows(RowList rows, std::size_t bins) {
  const std::size_t size = std::min(rows.count, std::max(kSamplePerBin * bins, rows.count / 32));
  std::vector<std::size_t> sample(size);
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t begin = i * rows.count / size;
    const std::size_t end = (i + 1) * rows.count / size;
    sample[i] = rows[begin + mix_bits(i) % (end - begin)];
  }
  return sample;
}

std::vector<double> sorted_sample(const double* column, const std::vector<std::size_t>& rows) {
  std::vector<double> sample;
  sample.reserve(rows.size());
  for (const std::size_t row : rows) {
    const double value = column[row];
    // An infinite value is the end of the line, and the cut before it is finite.
    if (!std::isnan(value)) sample.push_back(std::clamp(value, -kLargest, kLargest));
  }
  sort_numbers(sample);
  return sample;
}

// The ranks at which the sorted values rise by more than rounding error.
std::vector<std::size_t> find_gaps(const std::vector<double>& sorted) {
  constexpr double kRounding = 8 * std::numeric_limits<double>::epsilon();
  std::vector<std::size_t> gaps;
  gaps.reserve(sorted.size());
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    const double noise = kRounding * std::abs(sorted[i]) + std::numeric_limits<double>::min();
    if (sorted[i] - sorted[i - 1] > noise) gaps.push_back(i);
  }
  return gaps;
}

// The gaps nearest to bins - 1 quantiles. These crowd towards the ends, where two samples often
// differ most.
std::vector<std::size_t> thin_gaps(const std::vector<std::size_t>& gaps, std::size_t size,
                                   std::size_t bins) {
  std::vector<std::size_t> kept;
  std::size_t g = 0;
  for (std::size_t bin = 1; bin < bins; ++bin) {
    const double t = static_cast<double>(bin) / static_cast<double>(bins);
    const double rank = static_cast<double>(size) * (0.3 * t + 0.7 * t * t * (3 - 2 * t));
    while (g + 1 < gaps.size() && static_cast<double>(gaps[g] + gaps[g + 1]) < 2 * rank) ++g;
    if (kept.empty() || kept.back() != gaps[g]) kept.push_back(gaps[g]);
  }
  return kept;
}

std::vector<double> choose_cuts(const std::vector<double>& sample, std::size_t bins) {
  std::vector<std::size_t> gaps = find_gaps(sample);
  if (gaps.size() >= bins) gaps = thin_gaps(gaps, sample.size(), bins);
  std::vector<double> cuts;
  cuts.reserve(gaps.size());
  for (const std::size_t gap : gaps) {
    cuts.push_back((1 - kGapFraction) * sample[gap - 1] + kGapFraction * sample[gap]);
  }
  return cuts;
}

// The cuts as a binary tree, in which the children of node i are 2i and 2i + 1.
struct CutTree {
  explicit CutTree(const std::vector<double>& cuts) {
    while (leaves <= cuts.size()) leaves *= 2;
    for (std::size_t first = 1, gap = leaves; gap > 1; first *= 2, gap /= 2) {
      for (std::size_t node = first, k = gap / 2 - 1; node < 2 * first; ++node, k += gap) {
        nodes[node] = k < cuts.size() ? cuts[k] : std::numeric_limits<double>::infinity();
      }
    }
  }

  std::size_t leaves = 1;
  std::array<double, Feature::kMostCuts + 2> nodes;
};

// Searches without branches, several at once to hide their latency. Rows that are too few to repay
// the tree are searched one by one.
void encode_numbers(const std::vector<double>& cuts, const double* column, RowList rows,
                    std::size_t begin, std::size_t end, std::uint8_t* out) {
  constexpr std::size_t kWidth = 8;
  std::size_t i = begin;
  if (end - begin >= 32) {
    const CutTree tree(cuts);
    for (; i + kWidth <= end; i += kWidth) {
      std::array<double, kWidth> values;
      std::array<std::size_t, kWidth> nodes;
      DISCERN_UNROLL
      for (std::size_t k = 0; k < kWidth; ++k) {
        values[k] = column[rows[i + k]];
        nodes[k] = 1;
      }
      for (std::size_t left = tree.leaves; left > 1; left /= 2) {
        DISCERN_UNROLL
        for (std::size_t k = 0; k < kWidth; ++k)
          nodes[k] += nodes[k] + std::size_t{values[k] > tree.nodes[nodes[k]]};
      }
      DISCERN_UNROLL
      for (std::size_t k = 0; k < kWidth; ++k) {
        out[i + k - begin] =
            static_cast<std::uint8_t>(std::isnan(values[k]) ? 0 : nodes[k] - tree.leaves + 1);
      }
    }
  }
  for (; i < end; ++i) {
    const double value = column[rows[i]];
    const std::ptrdiff_t below = std::lower_bound(cuts.begin(), cuts.end(), value) - cuts.begin();
    out[i - begin] = static_cast<std::uint8_t>(std::isnan(value) ? 0 : below + 1);
  }
}

}  // namespace

void Feature::encode(MatrixView x, RowList rows, std::size_t begin, std::size_t end,
                     std::uint8_t* out) const {
  const double* values = x.column(column);
  if (!is_label()) {
    encode_numbers(cuts, values, rows, begin, end, out);
    return;
  }
  for (std::size_t i = begin; i < end; ++i) {
    const double place = values[rows[i]] - static_cast<double>(first_label);
    const bool own = place >= 0 && place < static_cast<double>(labels);
    out[i - begin] = own ? static_cast<std::uint8_t>(place + 2) : std::isnan(place) ? 0 : 1;
  }
}

std::vector<Feature> choose_features(MatrixView x, RowList rows, const std::vector<int>& columns,
                                     const std::vector<int>& levels, std::size_t bins, Team& team) {
  std::vector<Feature> features;
  for (const int number : columns) {
    const std::size_t column = number - 1;
    const std::size_t labels = levels[column];
    if (labels == 0) features.push_back({column, 0, 0, {}});
    for (std::size_t done = 0; done < labels; done += Feature::kMostLabels) {
      features.push_back({column, done + 1, std::min(labels - done, Feature::kMostLabels), {}});
    }
  }
  const std::vector<std::size_t> sample = sample_rows(rows, bins);
  team.for_each(features.size(), [&](std::size_t j, std::size_t /*worker*/) {
    Feature& feature = features[j];
    if (feature.is_label()) return;
    feature.cuts = choose_cuts(sorted_sample(x.column(feature.column), sample), bins);
  });
  // A group's histogram is as long as its longest feature's, so like features go together.
  std::stable_sort(features.begin(), features.end(), [](const Feature& a, const Feature& b) {
    return std::pair(a.is_label(), b.codes() / 8) < std::pair(b.is_label(), a.codes() / 8);
  });
  return features;
}

}  // namespace discern::boost
