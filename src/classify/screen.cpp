#include "classify/screen.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

namespace discern {
namespace {

constexpr std::size_t kBins = 48;
constexpr std::array<std::size_t, 5> kColumnGrids = {3, 6, 12, 24, 48};
constexpr std::size_t kPairBins = 12;
constexpr std::array<std::size_t, 4> kPairGrids = {3, 4, 6, 12};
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

struct ChiSquare {
  double value = 0;
  double freedom = 0;

  // On the normal scale, by Wilson and Hilferty's cube root.
  double z() const {
    if (freedom < 1) return 0;
    const double variance = 2 / (9 * freedom);
    return (std::cbrt(value / freedom) - 1 + variance) / std::sqrt(variance);
  }
};

// Cells whose rows are all but certain would give a heavy tail, so each gets some variance more.
ChiSquare chi_square(const Cell* cells, std::size_t count) {
  constexpr double cushion = 0.25;
  ChiSquare total;
  for (std::size_t k = 0; k < count; ++k) {
    total.value += cells[k].residual * cells[k].residual / (cells[k].variance + cushion);
    total.freedom += cells[k].variance / (cells[k].variance + cushion);
  }
  return total;
}

// Bins of about equal counts, cut at the quantiles of some of the rows. NA ranks last.
Bins bin_column(const double* column, const RowList& rows) {
  const auto value = [&](std::size_t i) {
    return std::isnan(column[rows[i]]) ? HUGE_VAL : column[rows[i]];
  };
  std::vector<double> sample;
  for (std::size_t i = 0; i < rows.size(); i += ceil_div(rows.size(), 1024)) {
    sample.push_back(value(i));
  }
  std::sort(sample.begin(), sample.end());
  std::array<double, 64> cuts{};
  cuts.fill(NAN);
  for (std::size_t k = 1; k < kBins; ++k) cuts[k] = sample[k * sample.size() / kBins];
  Bins bins(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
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

// The interaction alone: the chi-square of the table less those of its two margins.
double pair_z(const Bins& a, const Bins& b, const std::vector<Cell>& rows) {
  std::array<Cell, kPairBins * kPairBins> fine{};
  for (std::size_t i = 0; i < rows.size(); ++i) fine[a[i] * kPairBins + b[i]].add(rows[i]);
  double best = 0;
  for (const std::size_t grid : kPairGrids) {
    std::array<Cell, kPairBins * kPairBins> cells{};
    std::array<Cell, 2 * kPairBins> margins{};
    for (std::size_t i = 0; i < kPairBins; ++i) {
      for (std::size_t j = 0; j < kPairBins; ++j) {
        const std::size_t down = i * grid / kPairBins;
        const std::size_t across = j * grid / kPairBins;
        cells[down * grid + across].add(fine[i * kPairBins + j]);
        margins[down].add(fine[i * kPairBins + j]);
        margins[grid + across].add(fine[i * kPairBins + j]);
      }
    }
    const ChiSquare table = chi_square(cells.data(), grid * grid);
    const ChiSquare sides = chi_square(margins.data(), 2 * grid);
    best =
        std::max(best, ChiSquare{table.value - sides.value, table.freedom - sides.freedom + 1}.z());
  }
  return best;
}

// The largest of `tests` normal values passes this by chance a few times in a hundred.
double threshold(double tests) { return std::sqrt(2 * std::log(tests) + 3); }

}  // namespace

std::vector<double> screen_columns(const Labelled& data, const RowList& rows,
                                   const double* log_ratio, Team& team) {
  const double prior = prior_log_odds(data, rows);
  std::vector<Cell> residuals(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double d = 1 / (1 + std::exp(-prior - log_ratio[i]));
    residuals[i] = {static_cast<float>(data.y[rows[i]] - d), static_cast<float>(d * (1 - d))};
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
  const double affordable = std::sqrt(2 * kPairBudget / static_cast<double>(rows.size() + 1000));
  const std::size_t paired = std::min(width, static_cast<std::size_t>(affordable));
  std::vector<double> pair_zs(paired * paired, -HUGE_VAL);
  team.for_each(paired, [&](std::size_t a, std::size_t) {
    for (std::size_t b = 0; b < a; ++b) {
      pair_zs[a * paired + b] = pair_z(bins[ranked[a].second], bins[ranked[b].second], residuals);
    }
  });
  const double bar = threshold(0.5 * kPairGrids.size() * pair_zs.size());
  for (std::size_t k = 0; k < pair_zs.size(); ++k) {
    for (const std::size_t place : {k / paired, k % paired}) {
      double& margin = margins[ranked[place].second];
      margin = std::max(margin, pair_zs[k] - bar);
    }
  }
  return margins;
}

}  // namespace discern
