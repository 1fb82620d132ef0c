#include "table/scans.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "runtime/sort.h"

namespace discern::table {
namespace {

// A dirty row breaks two pairs of neighbours, so this lets a little over 1% of rows be dirty.
constexpr double kDirtyPairs = 0.03;
// An edge is abrupt if its first kNear rows come at least kAbrupt times as thickly as its first
// kFar. A true step fails that once in 1,000; an exponential tail has a ratio of 0.17.
constexpr std::size_t kNear = 8;
constexpr std::size_t kFar = 80;
constexpr double kAbrupt = 0.4;
// Rare classes keep to part of a range for many reasons, so below this rate their evidence fades.
constexpr double kCommon = 0.3;
// On a grid an edge is abrupt too if this many rows share its first value.
constexpr std::size_t kSharedEdge = 5;
constexpr std::size_t kLeastClass = 20;
// What a row on the wrong side of an edge costs its evidence, in nats.
constexpr double kDirtCost = 8;

template <typename Found>
std::vector<Found> join(const std::vector<std::vector<Found>>& parts) {
  std::vector<Found> all;
  for (const std::vector<Found>& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

// A stable counting sort, which drops the rows with NA.
std::vector<int> sort_rows(const std::vector<int>& rows, const int* ranks, std::size_t size) {
  std::vector<std::size_t> starts(size + 1);
  for (const int row : rows) starts[ranks[row] + 1] += static_cast<std::size_t>(ranks[row] > 0);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int> sorted(starts.back());
  for (const int row : rows) {
    if (ranks[row] > 0) sorted[starts[ranks[row]]++] = row;
  }
  return sorted;
}

// The chance that two of the `rows` differ in a column of so many codes.
double chance_to_differ(const std::vector<int>& rows, const int* codes, std::size_t size) {
  std::vector<double> counts(size);
  for (const int row : rows) ++counts[codes[row]];
  const double known = std::max(static_cast<double>(rows.size()) - counts[0], 1.0);
  return 1 - std::inner_product(counts.begin() + 1, counts.end(), counts.begin() + 1, 0.0) /
                 (known * known);
}

// `groups` numbers the runs of equal keys along `rows`. The child has `size` codes, in which any
// two rows of the table differ by `chance`.
bool follows(const std::vector<int>& rows, const std::vector<int>& groups, const int* child,
             std::size_t size, double chance, double most_steps) {
  const bool has_ties = static_cast<double>(rows.size()) - groups.back() >= 8;
  const double dirty = std::min(kDirtyPairs, 0.1 * chance);
  double pairs = 0;
  double changes = 0;
  double ties = 0;
  double misses = 0;
  for (std::size_t i = 0, before = rows.size(); i < rows.size(); ++i) {
    if (child[rows[i]] == 0) continue;
    if (before < i) {
      const bool tied = groups[i] == groups[before];
      ++pairs;
      ties += static_cast<double>(tied);
      if (child[rows[i]] != child[rows[before]]) {
        ++changes;
        misses += static_cast<double>(tied);
        if (changes > most_steps + 8 + 2 * dirty * pairs &&
            (!has_ties || misses > 8 + 2 * dirty * ties)) {
          return false;
        }
      }
    }
    before = i;
  }
  if (misses > 4 + dirty * ties) return false;
  // Where the key is known, the child may hardly vary at all.
  chance = chance_to_differ(rows, child, size);
  const bool agrees = misses <= 0.15 * chance * ties && chance * ties >= 8;
  return agrees || (changes <= most_steps + 4 + dirty * pairs && changes < chance * pairs / 3 - 2);
}

// -log of Chernoff's bound on the chance that a Poisson count with this mean is no higher.
double shortfall(double count, double mean) {
  return mean - count - (count > 0 ? count * std::log(mean / count) : 0);
}

// `places` are where the first rows of a class lie among the sorted `x`; `start` is where the
// stretch that it might avoid begins.
std::optional<Edge> judge_edge(const std::vector<double>& x, const std::vector<std::size_t>& places,
                               std::size_t dirt, std::size_t start) {
  // The rows equal to x[i] begin and end here. Sorted in either direction, equal values adjoin.
  const auto precedes = [&](double a, double b) { return x.front() < x.back() ? a < b : a > b; };
  const auto begin = [&](std::size_t i) -> std::size_t {
    return std::lower_bound(x.begin(), x.end(), x[i], precedes) - x.begin();
  };
  const auto end = [&](std::size_t i) -> std::size_t {
    return std::upper_bound(x.begin(), x.end(), x[i], precedes) - x.begin();
  };
  const auto rate = [&](std::size_t first, std::size_t count) {
    const std::size_t last = std::min(first + count, places.size()) - 1;
    const std::size_t stop = end(places[last]);
    const std::size_t held = std::lower_bound(places.begin(), places.end(), stop) - places.begin();
    return static_cast<double>(held - first) / static_cast<double>(stop - begin(places[first]) + 1);
  };
  std::optional<Edge> best;
  std::size_t best_first = 0;
  for (std::size_t first = 0; first <= dirt && first + kNear < places.size(); ++first) {
    const std::size_t edge = begin(places[first]);
    if (edge <= start || (first > 0 && places[first - 1] >= edge)) continue;
    const double near = rate(first, kNear);
    const double due = static_cast<double>(edge - start) * near * std::min(near / kCommon, 1.0);
    const double evidence = due - kDirtCost * static_cast<double>(first);
    if (best && evidence <= best->evidence) continue;
    const std::size_t shared =
        std::lower_bound(places.begin(), places.end(), end(edge)) - places.begin() - first;
    best = Edge{0, 0, 0, false, x[edge], x[edge - 1], static_cast<double>(shared), evidence};
    best_first = first;
  }
  if (!best) return best;
  const bool abrupt = rate(best_first, kNear) >= kAbrupt * rate(best_first, kFar);
  return abrupt || (best->holders >= kSharedEdge && best_first == 0) ? best : std::nullopt;
}

// The edges of one column of classes at the start of `x`, which holds the number at `rows`.
void add_edges(const std::vector<double>& x, const std::vector<int>& rows, const int* classes,
               std::size_t size, double least_evidence, Edge names, std::vector<Edge>& edges) {
  std::vector<std::vector<std::size_t>> places(size);
  for (std::size_t i = 0; i < rows.size(); ++i) places[classes[rows[i]]].push_back(i);
  const auto add = [&](const std::vector<std::size_t>& own, std::size_t level, bool others,
                       std::size_t start) {
    const std::size_t dirt = own.size() < 100 ? 0 : std::min<std::size_t>(2 + own.size() / 200, 50);
    if (own.size() < kLeastClass || own[dirt] < start + kLeastClass) return false;
    const std::optional<Edge> edge = judge_edge(x, own, dirt, start);
    if (!edge || edge->evidence < least_evidence) return false;
    edges.push_back({names.number, names.column, level, others, edge->inside, edge->outside,
                     edge->holders, edge->evidence});
    return true;
  };
  // The class that holds most of the first rows may have that end to itself.
  const auto early = [](const std::vector<std::size_t>& own) {
    return std::lower_bound(own.begin(), own.end(), kLeastClass) - own.begin();
  };
  std::size_t leader = 0;
  for (std::size_t k = 1; k < size; ++k)
    leader = early(places[k]) > early(places[leader]) ? k : leader;
  std::size_t start = 0;
  if (early(places[leader]) + 3 > static_cast<std::ptrdiff_t>(kLeastClass)) {
    std::vector<std::size_t> rest;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (static_cast<std::size_t>(classes[rows[i]]) != leader) rest.push_back(i);
    }
    if (add(rest, leader, true, 0))
      start = std::find(x.begin(), x.end(), edges.back().inside) - x.begin();
  }
  for (std::size_t k = 0; k < size; ++k) add(places[k], k, false, start);
}

}  // namespace

Codes::Codes(const int* data, std::size_t rows, std::size_t cols)
    : rows(rows), counts(cols), data_(data) {
  for (std::size_t j = 0; j < cols; ++j) {
    counts[j].resize(rows > 0 ? *std::max_element(column(j), column(j) + rows) + 1 : 1);
    for (std::size_t i = 0; i < rows; ++i) ++counts[j][column(j)[i]];
  }
}

std::vector<std::vector<std::size_t>> find_followers(const Codes& ranks,
                                                     const std::vector<Key>& keys,
                                                     const std::vector<std::size_t>& children,
                                                     Team& team) {
  std::vector<int> all(ranks.rows);
  std::iota(all.begin(), all.end(), 0);
  std::vector<double> chances(ranks.cols());
  for (const std::size_t j : children)
    chances[j] = chance_to_differ(all, ranks.column(j), ranks.counts[j].size());
  std::vector<std::vector<std::size_t>> found(keys.size());
  team.for_each(keys.size(), [&](std::size_t k, std::size_t /*worker*/) {
    const auto [a, b] = keys[k];
    const int* first = ranks.column(a);
    const int* second = ranks.column(b);
    const std::vector<int> rows =
        sort_rows(a == b ? all : sort_rows(all, second, ranks.counts[b].size()), first,
                  ranks.counts[a].size());
    if (rows.empty()) return;
    std::vector<int> groups(rows.size(), 1);
    for (std::size_t i = 1; i < rows.size(); ++i) {
      const bool tied =
          first[rows[i]] == first[rows[i - 1]] && second[rows[i]] == second[rows[i - 1]];
      groups[i] = groups[i - 1] + static_cast<int>(!tied);
    }
    for (const std::size_t j : children) {
      const double steps = a == b ? 2 * static_cast<double>(ranks.counts[j].size()) : 0;
      if (j == a || j == b || chances[j] * static_cast<double>(rows.size()) < 8) continue;
      if (follows(rows, groups, ranks.column(j), ranks.counts[j].size(), chances[j], steps)) {
        found[k].push_back(j);
      }
    }
  });
  return found;
}

std::vector<EmptyCell> find_empty_cells(const Codes& classes, double allowed, double least_evidence,
                                        Team& team) {
  std::vector<std::vector<EmptyCell>> found(classes.cols());
  team.for_each(classes.cols(), [&](std::size_t a, std::size_t /*worker*/) {
    const std::size_t height = classes.counts[a].size();
    std::vector<int> table;
    for (std::size_t b = a + 1; b < classes.cols(); ++b) {
      table.assign(height * classes.counts[b].size(), 0);
      const int* first = classes.column(a);
      const int* second = classes.column(b);
      for (std::size_t i = 0; i < classes.rows; ++i) ++table[first[i] + height * second[i]];
      for (std::size_t cell = 0; cell < table.size(); ++cell) {
        const double due = classes.counts[a][cell % height] * classes.counts[b][cell / height] /
                           static_cast<double>(classes.rows);
        if (due < least_evidence ||
            table[cell] > std::max(allowed, std::min(due / 20, 5 + due / 400)))
          continue;
        const double evidence = shortfall(table[cell], due);
        if (evidence >= least_evidence) {
          found[a].push_back({{a, b}, {cell % height, cell / height}, evidence});
        }
      }
    }
  });
  return join(found);
}

std::vector<Edge> find_edges(MatrixView numbers, const Codes& classes, double least_evidence,
                             Team& team) {
  std::vector<std::vector<Edge>> found(numbers.cols);
  team.for_each(numbers.cols, [&](std::size_t j, std::size_t /*worker*/) {
    const double* number = numbers.column(j);
    std::vector<int> rows;
    for (std::size_t i = 0; i < numbers.rows; ++i) {
      if (std::isfinite(number[i])) rows.push_back(static_cast<int>(i));
    }
    sort_by(rows.data(), rows.size(), [&](int row) { return number[row]; });
    std::vector<double> x(rows.size());
    for (int side = 0; side < 2; ++side) {
      std::transform(rows.begin(), rows.end(), x.begin(), [&](int row) { return number[row]; });
      for (std::size_t c = 0; c < classes.cols(); ++c) {
        add_edges(x, rows, classes.column(c), classes.counts[c].size(), least_evidence,
                  {j, c, 0, false, 0, 0, 0, 0}, found[j]);
      }
      std::reverse(rows.begin(), rows.end());
    }
  });
  return join(found);
}

}  // namespace discern::table
