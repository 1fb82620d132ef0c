#include "learn/grid.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>

#include "learn/chi_square.h"
#include "runtime/sort.h"
#include "simd/kernels.h"

namespace discern {
namespace {

constexpr std::size_t kMaxAxes = 8;
constexpr std::array<std::size_t, 8> kStartBins = {2, 3, 4, 6, 8, 12, 16, 32};
constexpr std::size_t kStartsFollowed = 2;
constexpr double kLeastZ = 3;
constexpr std::size_t kRowsPerCell = 8;
constexpr int kMaxSweeps = 5;
// -Inf is read as this, which leaves a place below it for NA.
constexpr double kLowest = std::numeric_limits<double>::lowest();

// The fake and the real rows of a cell.
using Counts = std::array<std::uint32_t, 2>;
// For each axis, the ranks at which its bins begin, and then the number of rows.
using Edges = std::vector<std::vector<std::size_t>>;

struct Ranked {
  double value;
  std::uint32_t row;
  std::uint32_t y;
};

struct Cut {
  std::size_t rank = 0;
  double gain = -HUGE_VAL;
};

std::size_t cell_count(const Edges& edges) {
  std::size_t cells = 1;
  for (const std::vector<std::size_t>& axis : edges) cells *= axis.size() - 1;
  return cells;
}

// Each cell's chance of a real row has a beta prior worth two rows, so the labels' probability is
// a product over the rows, in any order, of (like rows before + prior) / (rows before + 2).
class Search {
 public:
  Search(const Labelled& data, RowList rows, std::vector<std::size_t> columns, Team& team)
      : team_(&team),
        columns_(std::move(columns)),
        rows_(rows.count),
        share_(1 / (1 + std::exp(-prior_log_odds(data, rows)))),
        cut_cost_(std::log(static_cast<double>(rows_)) / 2) {
    for (const std::size_t j : columns_) {
      std::vector<Ranked>& axis = axes_.emplace_back(rows_);
      for (std::uint32_t i = 0; i < rows_; ++i) {
        const double value = data.x(rows[i], j);
        axis[i] = {std::isnan(value) ? -HUGE_VAL : std::max(value, kLowest), i,
                   static_cast<std::uint32_t>(data.y[rows[i]] != 0)};
      }
      sort_by(axis.data(), rows_, [](const Ranked& ranked) { return ranked.value; });
    }
  }

  // About `bins` of equal counts on the first `axes`. Ties are never parted.
  Edges even_edges(std::size_t axes, std::size_t bins) const {
    Edges edges(axes_.size(), {0});
    for (std::size_t a = 0; a < axes_.size(); ++a) {
      const auto before = [](const Ranked& p, const Ranked& q) { return p.value < q.value; };
      for (std::size_t k = 1; a < axes && k < bins; ++k) {
        const std::vector<Ranked>& axis = axes_[a];
        const auto [low, high] =
            std::equal_range(axis.begin(), axis.end(), axis[k * rows_ / bins], before);
        const bool fresh = static_cast<std::size_t>(low - axis.begin()) > edges[a].back();
        const std::size_t rank = (fresh ? low : high) - axis.begin();
        if (rank > edges[a].back() && rank < rows_) edges[a].push_back(rank);
      }
      edges[a].push_back(rows_);
    }
    return edges;
  }

  double z(const Edges& edges) const {
    ChiSquare test{0, -1};
    for (const Counts& cell : count_cells(edges)) {
      const double size = cell[0] + cell[1];
      test.add(cell[1] - size * share_, size * share_ * (1 - share_));
    }
    return test.z();
  }

  // Returns the log probability of the labels, less the cost of the cuts.
  double improve(Edges& edges) {
    if (logs_[0].empty()) tabulate_logs();
    // Until the cuts are near their places, none would pay its cost.
    for (std::size_t a = 0; a < edges.size(); ++a) move_cuts(edges, a, false);
    double best = -HUGE_VAL;
    for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
      for (std::size_t a = 0; a < edges.size(); ++a) move_cuts(edges, a, true);
      const double before = std::exchange(best, score(edges));
      if (best < before + 1) break;
    }
    return best;
  }

  Grid finish(const Edges& edges) const {
    Grid grid;
    for (std::size_t a = 0; a < edges.size(); ++a) {
      if (edges[a].size() == 2) continue;
      grid.columns.push_back(columns_[a]);
      std::vector<double>& cuts = grid.cuts.emplace_back();
      for (std::size_t k = 1; k + 1 < edges[a].size(); ++k) {
        const double below = axes_[a][edges[a][k] - 1].value;
        const double above = axes_[a][edges[a][k]].value;
        const double middle = below / 2 + above / 2;
        cuts.push_back(middle > below ? middle : above);
      }
    }
    for (const Counts& cell : count_cells(edges)) {
      grid.log_ratios.push_back(std::log((cell[1] / share_ + 2) / (cell[0] / (1 - share_) + 2)));
    }
    return grid;
  }

 private:
  void tabulate_logs() {
    const std::array<double, 3> priors = {2 * (1 - share_), 2 * share_, 2};
    for (std::size_t k = 0; k < priors.size(); ++k) {
      logs_[k].resize(rows_ + 1);
      std::iota(logs_[k].begin(), logs_[k].end(), priors[k]);
      simd::kernels().math.log(logs_[k].data(), logs_[k].size());
    }
  }

  double log_chance(const Counts& cell, std::size_t y) const {
    return logs_[y][cell[y]] - logs_[2][cell[0] + cell[1]];
  }

  std::vector<std::uint32_t> find_cells(const Edges& edges) const {
    std::vector<std::uint32_t> cells(rows_);
    for (std::size_t a = 0; a < edges.size(); ++a) {
      const std::size_t bins = edges[a].size() - 1;
      for (std::size_t bin = 0; bins > 1 && bin < bins; ++bin) {
        for (std::size_t rank = edges[a][bin]; rank < edges[a][bin + 1]; ++rank) {
          std::uint32_t& cell = cells[axes_[a][rank].row];
          cell = cell * bins + bin;
        }
      }
    }
    return cells;
  }

  std::vector<Counts> count_cells(const Edges& edges) const {
    const std::vector<std::uint32_t> cells = find_cells(edges);
    std::vector<Counts> counts(cell_count(edges));
    for (const Ranked& ranked : axes_[0]) ++counts[cells[ranked.row]][ranked.y];
    return counts;
  }

  double score(const Edges& edges) const {
    double total = 0;
    for (const Counts& cell : count_cells(edges)) {
      for (Counts seen{}; seen != cell;) {
        const std::size_t y = seen[0] < cell[0] ? 0 : 1;
        total += log_chance(seen, y);
        ++seen[y];
      }
    }
    for (const std::vector<std::size_t>& axis : edges) total -= cut_cost_ * (axis.size() - 2);
    return total;
  }

  // The best cut of the ranks [begin, end) of an axis, which parts each of the others' `count`
  // cells.
  Cut best_cut(const std::vector<Ranked>& axis, const std::vector<std::uint32_t>& cells,
               std::size_t count, std::size_t begin, std::size_t end) const {
    std::vector<Counts> below(count);
    std::vector<Counts> above(count);
    for (std::size_t rank = begin; rank < end; ++rank) ++above[cells[axis[rank].row]][axis[rank].y];
    Cut best;
    double gain = 0;
    for (std::size_t rank = begin + 1; rank < end; ++rank) {
      const Ranked& moved = axis[rank - 1];
      const std::size_t cell = cells[moved.row];
      --above[cell][moved.y];
      gain += log_chance(below[cell], moved.y) - log_chance(above[cell], moved.y);
      ++below[cell][moved.y];
      if (gain > best.gain && moved.value < axis[rank].value) best = {rank, gain};
    }
    return best;
  }

  // Moves each cut of an axis to its best place between its neighbours. With `priced`, those that
  // do not pay their cost go, and then each bin gets one that does.
  void move_cuts(Edges& edges, std::size_t a, bool priced) const {
    team_->poll();
    const std::vector<std::size_t> old = std::exchange(edges[a], {0, rows_});
    const std::vector<std::uint32_t> cells = find_cells(edges);
    const std::size_t count = cell_count(edges);
    std::vector<std::size_t> kept{0};
    for (std::size_t k = 2; k < old.size(); ++k) {
      const Cut cut = best_cut(axes_[a], cells, count, kept.back(), old[k]);
      if (!priced || cut.gain > cut_cost_) kept.push_back(cut.rank);
    }
    kept.push_back(rows_);
    edges[a] = kept;
    for (std::size_t k = 1; priced && k < kept.size(); ++k) {
      if (count * edges[a].size() * kRowsPerCell > rows_) break;
      const Cut cut = best_cut(axes_[a], cells, count, kept[k - 1], kept[k]);
      if (cut.gain > cut_cost_) edges[a].push_back(cut.rank);
    }
    std::sort(edges[a].begin(), edges[a].end());
  }

  Team* team_;
  std::vector<std::size_t> columns_;
  std::size_t rows_;
  double share_;
  double cut_cost_;
  std::vector<std::vector<Ranked>> axes_;
  // log(k + prior) for fake rows, real rows and both.
  std::array<std::vector<double>, 3> logs_;
};

}  // namespace

Grid fit_grid(const Labelled& data, RowList rows, const std::vector<std::size_t>& suspects,
              Team& team) {
  if (suspects.empty() || suspects.size() > kMaxAxes) return {};
  std::vector<std::size_t> columns = suspects;
  for (std::size_t j = 0; data.x.cols <= kMaxAxes && j < data.x.cols; ++j) {
    if (std::count(suspects.begin(), suspects.end(), j) == 0) columns.push_back(j);
  }
  Search search(data, rows, columns, team);

  std::vector<std::pair<double, Edges>> starts;
  const auto consider = [&](std::size_t axes, std::size_t bins) {
    const Edges edges = search.even_edges(axes, bins);
    if (cell_count(edges) * kRowsPerCell > rows.count) return;
    const double z = search.z(edges);
    if (z > kLeastZ) starts.emplace_back(-z, edges);
  };
  for (const std::size_t bins : kStartBins) consider(suspects.size(), bins);
  consider(columns.size(), 2);
  std::sort(starts.begin(), starts.end());
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  if (starts.empty()) return {};
  starts.resize(std::min(starts.size(), kStartsFollowed));
  for (auto& [rank, edges] : starts) rank = -search.improve(edges);
  return search.finish(std::min_element(starts.begin(), starts.end())->second);
}

void GridModel::predict(const MatrixView& x, RowList rows, Team& /*team*/, double* out) const {
  for (std::size_t i = 0; i < rows.count; ++i) {
    std::size_t cell = 0;
    for (std::size_t a = 0; a < grid_.columns.size(); ++a) {
      const double value = std::max(x(rows[i], grid_.columns[a]), kLowest);
      cell *= grid_.cuts[a].size() + 1;
      for (const double cut : grid_.cuts[a]) cell += static_cast<std::size_t>(value >= cut);
    }
    out[i] = grid_.log_ratios[cell];
  }
}

}  // namespace discern
