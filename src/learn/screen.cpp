#include "learn/screen.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

#include "learn/chi_square.h"
#include "runtime/aligned.h"
#include "runtime/sort.h"
#include "simd/kernels.h"

namespace discern {
namespace {

constexpr std::size_t kBins = 48;
constexpr std::array<std::size_t, 5> kColumnGrids = {3, 6, 12, 24, 48};
constexpr std::size_t kPairBins = 12;
constexpr std::size_t kPairGrids = 4;
// Rows times pairs of columns.
constexpr double kPairBudget = 5e7;

using Bins = std::vector<std::uint8_t>;

// The residual y - d of a row and its variance d (1 - d), or their sums over a cell.
struct Cell {
  float residual = 0;
  float variance = 0;

  void add(const Cell& other) {
    residual += other.residual;
    variance += other.variance;
  }
};

ChiSquare chi_square(const Cell* cells, std::size_t count) {
  ChiSquare total;
  for (std::size_t k = 0; k < count; ++k) total.add(cells[k].residual, cells[k].variance);
  return total;
}

// Bins of about equal counts, cut at the quantiles of some of the rows. NA ranks last.
Bins bin_column(const double* column, RowList rows) {
  const auto value = [&](std::size_t i) {
    return std::isnan(column[rows[i]]) ? HUGE_VAL : column[rows[i]];
  };
  std::vector<double> sample;
  for (std::size_t i = 0; i < rows.count; i += ceil_div(rows.count, 1024)) {
    sample.push_back(value(i));
  }
  sort_numbers(sample);
  std::array<double, 64> cuts{};
  cuts.fill(NAN);
  for (std::size_t k = 1; k < kBins; ++k) cuts[k] = sample[k * sample.size() / kBins];
  Bins bins(rows.count);
  for (std::size_t i = 0; i < rows.count; ++i) {
    const double u = value(i);
    std::size_t bin = 0;
    for (std::size_t step = cuts.size() / 2; step > 0; step /= 2) {
      bin += step * static_cast<std::size_t>(u >= cuts[bin + step]);
    }
    bins[i] = static_cast<std::uint8_t>(bin);
  }
  return bins;
}

double column_z(const Bins& bins, const std::vector<Cell>& rows) {
  std::array<Cell, kBins> fine{};
  for (std::size_t i = 0; i < rows.size(); ++i) fine[bins[i]].add(rows[i]);
  double best = 0;
  for (const std::size_t grid : kColumnGrids) {
    std::array<Cell, kBins> cells{};
    for (std::size_t k = 0; k < kBins; ++k) cells[k * grid / kBins].add(fine[k]);
    ChiSquare test = chi_square(cells.data(), grid);
    test.freedom -= 0.5;
    best = std::max(best, test.z());
  }
  return best;
}

template <std::size_t size>
using Table = std::array<Cell, size * size>;

// Joins the cells of a table into squares of `factor` a side.
template <std::size_t size, std::size_t factor>
Table<size / factor> coarsen(const Table<size>& table) {
  Table<size / factor> coarse{};
  for (std::size_t i = 0; i < size; ++i) {
    DISCERN_UNROLL
    for (std::size_t j = 0; j < size; ++j) {
      coarse[i / factor * (size / factor) + j / factor].add(table[i * size + j]);
    }
  }
  return coarse;
}

// The interaction alone: the chi-square of the table less those of its two margins.
template <std::size_t size>
double interaction_z(const Table<size>& table) {
  std::array<Cell, 2 * size> margins{};
  for (std::size_t i = 0; i < size; ++i) {
    DISCERN_UNROLL
    for (std::size_t j = 0; j < size; ++j) {
      margins[i].add(table[i * size + j]);
      margins[size + j].add(table[i * size + j]);
    }
  }
  const ChiSquare whole = chi_square(table.data(), table.size());
  const ChiSquare sides = chi_square(margins.data(), margins.size());
  return ChiSquare{whole.value - sides.value, whole.freedom - sides.freedom + 1}.z();
}

double pair_z(const Bins& a, const Bins& b, const std::vector<Cell>& rows) {
  Table<kPairBins> fine{};
  for (std::size_t i = 0; i < rows.size(); ++i) fine[a[i] * kPairBins + b[i]].add(rows[i]);
  const Table<6> sixths = coarsen<kPairBins, 2>(fine);
  return std::max({0.0, interaction_z<kPairBins>(fine), interaction_z<6>(sixths),
                   interaction_z<4>(coarsen<kPairBins, 3>(fine)),
                   interaction_z<3>(coarsen<6, 2>(sixths))});
}

// The largest of `tests` normal values passes this by chance a few times in a hundred.
double threshold(double tests) { return std::sqrt(2 * std::log(tests) + 3); }

}  // namespace

std::vector<double> screen_columns(const Labelled& data, RowList rows, const double* log_ratio,
                                   Team& team) {
  const double prior = prior_log_odds(data, rows);
  std::vector<Cell> residuals(rows.count);
  for (std::size_t i = 0; i < rows.count; ++i) {
    const double d = 1 / (1 + std::exp(-prior - log_ratio[i]));
    const double weight = data.weight(rows[i]);
    residuals[i] = {static_cast<float>(weight * (data.y[rows[i]] - d)),
                    static_cast<float>(weight * d * (1 - d))};
  }

  const std::size_t width = data.x.cols;
  std::vector<Bins> bins(width);
  std::vector<std::pair<double, std::size_t>> ranked(width);
  team.for_each(width, [&](std::size_t j, std::size_t) {
    bins[j] = bin_column(data.x.column(j), rows);
    ranked[j] = {column_z(bins[j], residuals), j};
    for (std::uint8_t& bin : bins[j]) bin /= kBins / kPairBins;
  });
  // Each column's best test, as the amount by which it clears its threshold.
  std::vector<double> margins(width);
  for (const auto& [z, j] : ranked) margins[j] = z - threshold(kColumnGrids.size() * width);

  std::sort(ranked.begin(), ranked.end(), std::greater<>());
  const double affordable = std::sqrt(2 * kPairBudget / static_cast<double>(rows.count + 1000));
  const std::size_t paired = std::min(width, static_cast<std::size_t>(affordable));
  std::vector<double> pair_zs(paired * paired, -HUGE_VAL);
  team.for_each(paired, [&](std::size_t a, std::size_t) {
    for (std::size_t b = 0; b < a; ++b) {
      pair_zs[a * paired + b] = pair_z(bins[ranked[a].second], bins[ranked[b].second], residuals);
    }
  });
  const double bar = threshold(0.5 * kPairGrids * pair_zs.size());
  for (std::size_t k = 0; k < pair_zs.size(); ++k) {
    for (const std::size_t place : {k / paired, k % paired}) {
      double& margin = margins[ranked[place].second];
      margin = std::max(margin, pair_zs[k] - bar);
    }
  }
  return margins;
}

}  // namespace discern
