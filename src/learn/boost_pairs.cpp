#include "learn/boost_pairs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "runtime/random.h"

namespace discern::boost {
namespace {

constexpr std::size_t kParts = 4;
// The tables that one pass over the rows fills.
constexpr std::size_t kAbreast = 8;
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

// A sample of rows, with each feature reduced to the quarter in which its value lies. Features go
// in couples, so that one addition to a table of two couples serves four pairs.
struct CoarseTable {
  CoarseTable(const CodedRows& rows, const Residuals& residuals, std::vector<std::size_t> chosen)
      : features(std::move(chosen)), width(round_up(ceil_div(features.size(), 2), kAbreast)) {
    std::vector<std::size_t> sample(std::min(rows.count, kMostRows));
    for (std::size_t i = 0; i < sample.size(); ++i) {
      sample[i] = i * rows.count / sample.size();
      moments.push_back(residuals.moments[sample[i]]);
    }
    couples.resize(sample.size() * width);
    for (std::size_t j = 0; j < features.size(); ++j) {
      const std::uint8_t* codes = rows.feature(features[j]);
      const Quartiles cuts = find_quartiles(codes, sample);
      quartiles.push_back(cuts);
      for (std::size_t i = 0; i < sample.size(); ++i) {
        const std::uint8_t code = codes[sample[i]];
        const int part = int{code > cuts[0]} + int{code > cuts[1]} + int{code > cuts[2]};
        couples[i * width + j / 2] += part << 2 * (j % 2);
      }
    }
  }

  std::vector<std::size_t> features;
  std::size_t width;
  std::vector<Quartiles> quartiles;
  // Row by row: the quarter of a couple's first feature, plus kParts times that of its second.
  std::vector<std::uint8_t> couples;
  std::vector<Moments> moments;
};

template <std::size_t rows, std::size_t columns>
using Sums = std::array<std::array<Moments, columns>, rows>;
using CoupleGrid = Sums<kParts * kParts, kParts * kParts>;
using Grid = Sums<kParts, kParts>;

// The sums over couple a's cells by those of each of the kAbreast couples from b.
std::array<CoupleGrid, kAbreast> cross_tabulate(const CoarseTable& table, std::size_t a,
                                                std::size_t b) {
  std::array<CoupleGrid, kAbreast> grids{};
  const std::uint8_t* couples = table.couples.data();
  for (const Moments moments : table.moments) {
    const std::size_t cell = couples[a];
    DISCERN_UNROLL
    for (std::size_t k = 0; k < kAbreast; ++k) grids[k][cell][couples[b + k]] += moments;
    couples += table.width;
  }
  return grids;
}

// Cumulative sums over the quarters of features a and b, from the grid of their couples.
Grid pair_grid(const CoupleGrid& couples, std::size_t a, std::size_t b) {
  Sums<kParts, kParts * kParts> by_a{};
  for (std::size_t cell = 0; cell < couples.size(); ++cell) {
    std::array<Moments, kParts* kParts>& row = by_a[(cell >> 2 * (a % 2)) % kParts];
    DISCERN_UNROLL
    for (std::size_t other = 0; other < row.size(); ++other) row[other] += couples[cell][other];
  }
  const std::size_t own = b % 2 == 0 ? 1 : kParts;
  const std::size_t mate = kParts / own;
  Grid grid{};
  for (std::size_t i = 0; i < kParts; ++i) {
    Moments sum = 0;
    for (std::size_t j = 0; j < kParts; ++j) {
      DISCERN_UNROLL
      for (std::size_t k = 0; k < kParts; ++k) sum += by_a[i][j * own + k * mate];
      grid[i][j] = sum + (i > 0 ? grid[i - 1][j] : 0);
    }
  }
  return grid;
}

// Replaces `best` if a pair of cuts of features a and b is stronger.
void improve_pair(const CoarseTable& table, const Grid& sums, std::size_t a, std::size_t b,
                  const Residuals& residuals, CutPair& best) {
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

// For each feature of the couple, its strongest pair of cuts with a feature before it.
void find_partners(const CoarseTable& table, std::size_t couple, const Residuals& residuals,
                   std::vector<CutPair>& found) {
  for (std::size_t first = 0; first <= couple; first += kAbreast) {
    const std::array<CoupleGrid, kAbreast> grids = cross_tabulate(table, couple, first);
    for (std::size_t a = 2 * couple; a < std::min(2 * couple + 2, found.size()); ++a) {
      for (std::size_t b = 2 * first; b < std::min(a, 2 * (first + kAbreast)); ++b) {
        improve_pair(table, pair_grid(grids[b / 2 - first], a, b), a, b, residuals, found[a]);
      }
    }
  }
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
  const std::size_t couples = ceil_div(width, 2);
  team.for_each(couples, [&](std::size_t task, std::size_t /*worker*/) {
    find_partners(table, couples - 1 - task, residuals_, found);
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
