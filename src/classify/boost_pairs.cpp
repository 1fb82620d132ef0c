#include "classify/boost_pairs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "runtime/random.h"

namespace discern::boost {
namespace {

constexpr std::size_t kParts = 4;
// These bound the work of a search. Each search of a wider table takes other features.
constexpr std::size_t kMostRows = 1 << 14;
constexpr std::size_t kMostFeatures = 128;
constexpr std::size_t kMostPairs = 16;
// A known pair is dropped once its squared z score falls to this.
constexpr double kSpent = 6;

using Quartiles = std::array<std::uint8_t, kParts - 1>;
using Quadrants = std::array<Moments, 4>;

void add_quadrants(const Quadrants& part, Quadrants& whole) {
  for (std::size_t q = 0; q < whole.size(); ++q) whole[q] += part[q];
}

// Wald's statistic for the contrast + - - + of the Newton steps in four quadrants.
double interaction(const Quadrants& quadrants, const Residuals& residuals) {
  double contrast = 0;
  double variance = 0;
  for (std::size_t q = 0; q < 4; ++q) {
    const double inverse = 1 / (curvature_of(quadrants[q]) + residuals.noise);
    contrast += (q == 0 || q == 3 ? 1 : -1) * gradient_of(quadrants[q]) * inverse;
    variance += inverse;
  }
  return contrast * contrast / (variance * residuals.noise);
}

// The cuts nearest to the quartiles that leave rows on both sides.
Quartiles find_quartiles(const std::uint8_t* codes, const std::vector<std::size_t>& sample) {
  std::array<std::size_t, 256> below{};
  for (const std::size_t row : sample) ++below[codes[row]];
  std::partial_sum(below.begin(), below.end(), below.begin());
  Quartiles quartiles{};
  std::size_t code = 0;
  for (std::size_t q = 0; q < quartiles.size(); ++q) {
    const std::size_t twice_rank = 2 * (q + 1) * sample.size() / kParts;
    while (code < 254 && below[code + 1] < sample.size() &&
           (below[code] == 0 || below[code] + below[code + 1] < twice_rank)) {
      ++code;
    }
    quartiles[q] = static_cast<std::uint8_t>(code);
  }
  return quartiles;
}

// A sample of rows, with each feature reduced to the quarter in which its value lies.
struct CoarseTable {
  CoarseTable(const CodedRows& rows, const Residuals& residuals, std::vector<std::size_t> chosen)
      : features(std::move(chosen)), width(round_up(features.size(), kTreeGroup)) {
    std::vector<std::size_t> sample(std::min(rows.count, kMostRows));
    for (std::size_t i = 0; i < sample.size(); ++i) {
      sample[i] = i * rows.count / sample.size();
      moments.push_back(residuals.moments[sample[i]]);
    }
    parts.resize(sample.size() * width);
    for (std::size_t j = 0; j < features.size(); ++j) {
      const std::uint8_t* codes = rows.feature(features[j]);
      const Quartiles cuts = find_quartiles(codes, sample);
      quartiles.push_back(cuts);
      for (std::size_t i = 0; i < sample.size(); ++i) {
        const std::uint8_t code = codes[sample[i]];
        parts[i * width + j] = int{code > cuts[0]} + int{code > cuts[1]} + int{code > cuts[2]};
      }
    }
  }

  std::vector<std::size_t> features;
  std::size_t width;
  std::vector<Quartiles> quartiles;
  std::vector<std::uint8_t> parts;
  std::vector<Moments> moments;
};

using Grid = std::array<std::array<Moments, kParts>, kParts>;

// The sums over feature a's quarters by those of each of the kTreeGroup features from b.
std::array<Grid, kTreeGroup> cross_tabulate(const CoarseTable& table, std::size_t a,
                                            std::size_t b) {
  std::array<Grid, kTreeGroup> grids{};
  const std::uint8_t* parts = table.parts.data();
  for (const Moments moments : table.moments) {
    const std::size_t part = parts[a];
    DISCERN_UNROLL
    for (std::size_t k = 0; k < kTreeGroup; ++k) grids[k][part][parts[b + k]] += moments;
    parts += table.width;
  }
  return grids;
}

void accumulate_grid(Grid& grid) {
  for (std::size_t i = 0; i < kParts; ++i) {
    std::partial_sum(grid[i].begin(), grid[i].end(), grid[i].begin());
    for (std::size_t j = 0; i > 0 && j < kParts; ++j) grid[i][j] += grid[i - 1][j];
  }
}

// Feature a's strongest pair of cuts with a feature before it.
CutPair best_partner(const CoarseTable& table, std::size_t a, const Residuals& residuals) {
  CutPair best{};
  for (std::size_t group = 0; group < a; group += kTreeGroup) {
    std::array<Grid, kTreeGroup> grids = cross_tabulate(table, a, group);
    for (std::size_t b = group; b < std::min(a, group + kTreeGroup); ++b) {
      Grid& sums = grids[b - group];
      accumulate_grid(sums);
      for (std::size_t i = 0; i + 1 < kParts; ++i) {
        for (std::size_t j = 0; j + 1 < kParts; ++j) {
          const Moments both = sums[i][j];
          const Moments only_a = sums[i].back() - both;
          const Moments only_b = sums.back()[j] - both;
          const Moments neither = sums.back().back() - both - only_a - only_b;
          const double strength = interaction({both, only_a, only_b, neither}, residuals);
          if (strength <= best.strength) continue;
          best = {{table.features[a], table.quartiles[a][i]},
                  {table.features[b], table.quartiles[b][j]},
                  strength};
        }
      }
    }
  }
  return best;
}

bool weaker(const CutPair& a, const CutPair& b) { return a.strength < b.strength; }

}  // namespace

void PairSearch::search(Team& team) {
  pairs_.clear();
  if (features_ < 2) return;
  std::vector<std::size_t> chosen(features_);
  std::iota(chosen.begin(), chosen.end(), 0);
  if (features_ > kMostFeatures) {
    Random(0, "pair search", searches_++).shuffle(chosen);
    chosen.resize(kMostFeatures);
  }
  const std::size_t width = chosen.size();
  const CoarseTable table(rows_, residuals_, std::move(chosen));
  std::vector<CutPair> found(width);
  // The last features have the most partners, so they go first.
  team.for_each(width, [&](std::size_t task, std::size_t /*worker*/) {
    found[width - 1 - task] = best_partner(table, width - 1 - task, residuals_);
  });

  // The largest of m chi-squared values is near 2 log m.
  const double chance = 2 * std::log(4.5 * static_cast<double>(width * (width - 1))) + 2;
  const double to_all_rows =
      static_cast<double>(rows_.count) / static_cast<double>(table.moments.size());
  while (pairs_.size() < kMostPairs) {
    CutPair& best = *std::max_element(found.begin(), found.end(), weaker);
    if (best.strength < chance) break;
    pairs_.push_back({best.first, best.second, best.strength * to_all_rows});
    best.strength = 0;
  }
}

// Boosting wears a pair down, so an old strength is a bound and most need no measuring again.
std::optional<CutPair> PairSearch::better_than(double gain) {
  const double needed = std::max(kSpent, gain / residuals_.noise);
  while (!pairs_.empty()) {
    CutPair& best = *std::max_element(pairs_.begin(), pairs_.end(), weaker);
    if (best.strength <= needed) break;
    best.strength = measure(best);
    if (best.strength > needed) return best;
  }
  return std::nullopt;
}

double PairSearch::measure(const CutPair& pair) {
  const std::uint8_t* first = rows_.feature(pair.first.feature);
  const std::uint8_t* second = rows_.feature(pair.second.feature);
  std::vector<Quadrants> shares(rows_.shares.size());
  rows_.shares.for_shares([&](std::size_t share) {
    // Neighbouring rows have sums of their own, so that one addition need not wait for the last.
    std::array<Quadrants, 4> sums{};
    const Moments* moments = residuals_.moments.data();
    const std::size_t end = std::min(rows_.padded, rows_.shares.end(share) * kBlock);
    for (std::size_t i = rows_.shares.begin(share) * kBlock; i < end; ++i) {
      sums[i % 4][2 * int{first[i] > pair.first.code} + int{second[i] > pair.second.code}] +=
          moments[i];
    }
    for (const Quadrants& sum : sums) add_quadrants(sum, shares[share]);
  });
  Quadrants quadrants{};
  for (const Quadrants& share : shares) add_quadrants(share, quadrants);
  return interaction(quadrants, residuals_);
}

}  // namespace discern::boost
