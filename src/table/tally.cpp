#include "table/tally.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/sort.h"

namespace discern::table {
namespace {

struct Cell {
  double value;
  std::size_t row;
};

bool differ(double low, double high) {
  return high - low > 8 * std::numeric_limits<double>::epsilon() * std::abs(high);
}

void count_runs(const std::vector<Cell>& cells, const Column& column, Tally& tally) {
  const bool shared = column.units.size() > 0;
  for (std::vector<double>* part : {&tally.values, &tally.holders, &tally.weights}) {
    part->clear();
    part->reserve(cells.size());
  }
  tally.units.clear();
  tally.starts.clear();
  // For each unit, the number of the last value that it was seen with.
  std::vector<std::size_t> seen(shared ? column.x.size() + 1 : 0);
  for (const Cell& cell : cells) {
    if (tally.values.empty() || differ(tally.values.back(), cell.value)) {
      tally.values.push_back(cell.value);
      tally.holders.push_back(0);
      tally.weights.push_back(0);
      if (shared) tally.starts.push_back(tally.units.size());
    }
    tally.weights.back() += column.weights.size() > 0 ? column.weights[cell.row] : 1;
    if (shared) {
      const int unit = column.units[cell.row];
      if (seen[unit] == tally.size()) continue;
      seen[unit] = tally.size();
      tally.units.push_back(unit);
    }
    ++tally.holders.back();
  }
  if (shared) tally.starts.push_back(tally.units.size());
}

}  // namespace

Tally::Tally(const Column& column) {
  std::vector<Cell> cells;
  cells.reserve(column.x.size());
  for (std::size_t i = 0; i < column.x.size(); ++i) {
    if (std::isfinite(column.x[i])) cells.push_back({column.x[i], i});
  }
  sort_by(cells.data(), cells.size(), [](const Cell& cell) { return cell.value; });
  count_runs(cells, column, *this);
  std::vector<bool> common(size());
  for (std::size_t i = 0; i < size(); ++i) common[i] = holders[i] > 2;
  grid = find_grid(values, common);
  if (grid.scale == 0) return;
  if (std::all_of(values.begin(), values.end(), [&](double x) { return grid(x) == x; })) return;
  for (Cell& cell : cells) cell.value = grid(cell.value);
  count_runs(cells, column, *this);
}

std::size_t Tally::reach(std::size_t from, int direction, std::size_t count,
                         const std::vector<bool>& skipped) const {
  const std::size_t last = direction > 0 ? size() - 1 : 0;
  std::vector<int> met;
  double total = 0;
  for (std::size_t i = from;; i += direction) {
    if (skipped.empty() || !skipped[i]) {
      if (starts.empty() || holders[i] >= static_cast<double>(count)) {
        total += holders[i];
      } else {
        for (std::size_t k = starts[i]; k < starts[i + 1]; ++k) {
          if (std::find(met.begin(), met.end(), units[k]) == met.end()) met.push_back(units[k]);
        }
        total = static_cast<double>(met.size());
      }
    }
    if (i == last || total >= static_cast<double>(count)) return i;
  }
}

}  // namespace discern::table
