// Climbs over graphs without cycles, by adding, dropping or reversing the link from a parent to a
// child, whichever raises the likelihood most. Single moves seldom turn a whole branch round, so
// the climb starts from the best of the trees that grow from each column.

#include <algorithm>
#include <optional>
#include <utility>

#include "chain/trend_regression.h"

namespace discern {
namespace {

constexpr std::size_t kMostParents = 3;
// The new parents of a column that are fitted in full, of those that a score test suggests.
constexpr std::size_t kTriedParents = 2;
constexpr std::size_t kTreeParents = 3;
constexpr std::size_t kMovesPerColumn = 4;
// In nats.
constexpr double kLeastGain = 3;

struct Move {
  std::size_t child = 0;
  std::size_t parent = 0;
  bool reverses = false;
};

class TrendGraph {
 public:
  TrendGraph(MatrixView x, const std::vector<std::size_t>& columns) : columns_(columns) {
    for (const std::size_t j : columns) bases_.emplace_back(Span<double>(x.column(j), x.rows));
    for (const std::size_t j : columns) {
      nodes_.push_back({TrendRegression({x.column(j), x.rows}, bases_), {}, {}});
      forget_gains(nodes_.size() - 1);
    }
  }

  void plant_trees(Team& team) {
    std::vector<Move> links;
    for (std::size_t j = 0; j < nodes_.size(); ++j) {
      const std::vector<std::size_t>& likely = nodes_[j].likely_parents;
      for (std::size_t i = 0; i < std::min(likely.size(), kTreeParents); ++i) {
        links.insert(links.end(), {{j, likely[i]}, {likely[i], j}});
      }
    }
    measure(links, team);
    std::stable_sort(links.begin(), links.end(),
                     [&](const Move& a, const Move& b) { return gain_of(a) > gain_of(b); });
    std::vector<bool> taken(nodes_.size());
    while (true) {
      Tree best;
      for (std::size_t root = 0; root < nodes_.size(); ++root) {
        Tree tree = grow_tree(root, links);
        if (tree.gain > best.gain) best = std::move(tree);
      }
      if (best.links.empty()) return;
      for (const Move& link : best.links) taken[link.child] = taken[link.parent] = true;
      links.erase(
          std::remove_if(links.begin(), links.end(),
                         [&](const Move& link) { return taken[link.child] || taken[link.parent]; }),
          links.end());
      team.for_each(best.links.size(), [&](std::size_t i, std::size_t /*worker*/) {
        toggle(best.links[i].child, best.links[i].parent);
      });
    }
  }

  // Returns false if no move gains enough.
  bool improve(Team& team) {
    const std::vector<Move> moves = allowed_moves();
    measure(moves, team);
    const auto best =
        std::max_element(moves.begin(), moves.end(),
                         [&](const Move& a, const Move& b) { return gain_of(a) < gain_of(b); });
    if (best == moves.end() || !(gain_of(*best) > kLeastGain)) return false;
    toggle(best->child, best->parent);
    if (best->reverses) toggle(best->parent, best->child);
    return true;
  }

  // A child's trends are removed while its parents are still whole, and its shifts before its
  // scales.
  std::vector<Trend> trends() const {
    std::vector<bool> seen(nodes_.size());
    std::vector<std::size_t> order;
    for (std::size_t j = 0; j < nodes_.size(); ++j) list_ancestors(j, seen, order);
    std::reverse(order.begin(), order.end());
    std::vector<Trend> trends;
    for (const std::size_t j : order) {
      for (const bool scales : {false, true}) {
        for (const TrendRegression::Term& term : nodes_[j].regression.terms()) {
          if (term.scales != scales || term.size == 0) continue;
          trends.push_back({columns_[j], columns_[term.parent], scales, bases_[term.parent].knots(),
                            term.values});
        }
      }
    }
    return trends;
  }

 private:
  struct Node {
    TrendRegression regression;
    std::vector<std::size_t> likely_parents;
    // What adding or dropping each column as a parent would gain, where that has been measured.
    std::vector<std::optional<double>> gains;
  };

  struct Tree {
    std::vector<Move> links;
    double gain = 0;
  };

  double gain_of(const Move& move) const {
    return *nodes_[move.child].gains[move.parent] +
           (move.reverses ? *nodes_[move.parent].gains[move.child] : 0);
  }

  // Prim's algorithm, on links that are sorted by their gains.
  Tree grow_tree(std::size_t root, const std::vector<Move>& links) const {
    std::vector<bool> reached(nodes_.size());
    reached[root] = true;
    const auto leads_out = [&](const Move& link) {
      return reached[link.parent] && !reached[link.child];
    };
    Tree tree;
    while (true) {
      const auto next = std::find_if(links.begin(), links.end(), leads_out);
      if (next == links.end() || gain_of(*next) <= kLeastGain) return tree;
      reached[next->child] = true;
      tree.links.push_back(*next);
      tree.gain += gain_of(*next);
    }
  }

  const std::vector<std::size_t>& parents(std::size_t j) const {
    return nodes_[j].regression.parents();
  }

  // Appends those not yet seen, parents first and j last.
  void list_ancestors(std::size_t j, std::vector<bool>& seen,
                      std::vector<std::size_t>& order) const {
    if (seen[j]) return;
    seen[j] = true;
    for (const std::size_t parent : parents(j)) list_ancestors(parent, seen, order);
    order.push_back(j);
  }

  // Whether j descends from `ancestor`, not counting a direct link.
  bool descends(std::size_t j, std::size_t ancestor) const {
    std::vector<bool> seen(nodes_.size());
    std::vector<std::size_t> order;
    for (const std::size_t parent : parents(j)) {
      if (parent != ancestor) list_ancestors(parent, seen, order);
    }
    return seen[ancestor];
  }

  std::vector<Move> allowed_moves() const {
    std::vector<Move> moves;
    for (std::size_t j = 0; j < nodes_.size(); ++j) {
      for (const std::size_t k : parents(j)) {
        moves.push_back({j, k, false});
        if (parents(k).size() < kMostParents && !descends(j, k)) moves.push_back({j, k, true});
      }
      std::size_t left = parents(j).size() < kMostParents ? kTriedParents : 0;
      for (const std::size_t k : nodes_[j].likely_parents) {
        if (left == 0) break;
        if (std::count(parents(k).begin(), parents(k).end(), j) > 0 || descends(k, j)) continue;
        moves.push_back({j, k, false});
        --left;
      }
    }
    return moves;
  }

  // Fills in the gains that the moves need.
  void measure(const std::vector<Move>& moves, Team& team) {
    std::vector<Move> unknown;
    const auto need = [&](std::size_t child, std::size_t parent) {
      std::optional<double>& gain = nodes_[child].gains[parent];
      if (gain) return;
      gain = 0;
      unknown.push_back({child, parent});
    };
    for (const Move& move : moves) {
      need(move.child, move.parent);
      if (move.reverses) need(move.parent, move.child);
    }
    team.for_each(unknown.size(), [&](std::size_t i, std::size_t /*worker*/) {
      Node& node = nodes_[unknown[i].child];
      TrendRegression changed = node.regression;
      changed.toggle(unknown[i].parent);
      node.gains[unknown[i].parent] = changed.score() - node.regression.score();
    });
  }

  void toggle(std::size_t child, std::size_t parent) {
    nodes_[child].regression.toggle(parent);
    forget_gains(child);
  }

  void forget_gains(std::size_t j) {
    nodes_[j].likely_parents = nodes_[j].regression.likely_parents(j);
    nodes_[j].gains.assign(columns_.size(), std::nullopt);
  }

  const std::vector<std::size_t>& columns_;
  std::vector<TrendBasis> bases_;
  std::vector<Node> nodes_;
};

}  // namespace

std::vector<Trend> fit_trends(MatrixView x, const std::vector<std::size_t>& columns, Team& team) {
  TrendGraph graph(x, columns);
  graph.plant_trees(team);
  for (std::size_t move = 0; move < kMovesPerColumn * columns.size() && graph.improve(team);
       ++move) {
    team.poll();
  }
  return graph.trends();
}

}  // namespace discern
