#pragma once

// A link is one variable of the chain, a label or a number, as R/chain-links.R describes it.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include "runtime/matrix_view.h"
#include "runtime/span.h"
#include "table/grid.h"

namespace discern::chain {

constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Scores are held within this, so that their squares are finite.
constexpr double kFarthest = 1e100;
// A label with a share below this is one that no row of the fit holds.
constexpr double kUnseenShare = 1e-8;

// A rising map from a number to a score on a scale near 1, linear between its knots and past them.
// It is level over values that the number cannot take, but not on its first or last piece.
struct Axis {
  Span<double> knots;
  Span<double> scores;

  double slope_of(std::size_t piece) const {
    return (scores[piece + 1] - scores[piece]) / (knots[piece + 1] - knots[piece]);
  }
  double slope(double x) const { return slope_of(find_piece(knots, x)); }
  double operator()(double x) const {
    const std::size_t piece = find_piece(knots, x);
    return std::clamp(scores[piece] + slope_of(piece) * (x - knots[piece]), -kFarthest, kFarthest);
  }
  double invert(double z) const {
    const std::size_t piece = find_piece(scores, z);
    return knots[piece] + (z - scores[piece]) / slope_of(piece);
  }
};

// The cells from `first` to `end`, cut in two before the cell `middle`.
struct Node {
  std::size_t first;
  std::size_t middle;
  std::size_t end;

  bool is_leaf() const { return end - first == 1; }
};

struct Link {
  // Labels are numbered from 1. A number has none.
  std::size_t levels = 0;
  // Whether the last label stands for NA.
  bool has_missing = false;
  // Whether the chain has a factor for it. The predictors of a conditional density have none.
  bool modelled = true;
  // A number may follow a label, its gate, and is then modelled only where that is 1. Elsewhere it
  // has the gate's entry of `states`: NA, or a point mass.
  std::size_t gate = kNone;
  Span<double> states;
  table::Grid grid;
  // See R/chain-axes.R. The first gives normal scores, and the second, if any, is straight.
  std::vector<Axis> axes;
  // The edges of the cells, from the lower bound to the upper, and the margin's share below each.
  Span<double> edges;
  Span<double> shares;
  // The scores of the edges on each axis.
  std::vector<std::vector<double>> edge_scores;

  bool is_label() const { return levels > 0; }
  std::size_t cells() const { return edges.size() - 1; }
  std::size_t cell_of(double x) const { return find_piece(edges, x); }
  bool holds(double x) const { return x >= edges.front() && x <= edges.back(); }
  // The cells form a binary tree, in which each node is cut nearest to half of its share.
  Node node(std::size_t first, std::size_t end) const {
    if (end - first == 1) return {first, first, end};
    const double half = (shares[first] + shares[end]) / 2;
    std::size_t middle = first + 1 + count_up_to({&shares[first + 1], end - first - 2}, half);
    // The lower of two equally near cuts wins, whatever the rounding.
    if (middle > first + 1 && half - shares[middle - 1] < 1.001 * (shares[middle] - half)) --middle;
    return {first, middle, end};
  }
  Node root() const { return node(0, cells()); }
  Node child(const Node& parent, bool above) const {
    return above ? node(parent.middle, parent.end) : node(parent.first, parent.middle);
  }
  // What later links see of a number: its score, held within reach of the data. NA gives 0.
  double predictor(std::size_t axis, double x) const {
    constexpr double kReach = 1.5;
    if (std::isnan(x)) return 0;
    const Axis& map = axes[std::min(axis, axes.size() - 1)];
    return std::clamp(map(x), kReach * std::min(map.scores.front(), -1.0),
                      kReach * std::max(map.scores.back(), 1.0));
  }
};

using Links = std::vector<Link>;

// Rows of some links' values, with the normal scores of the numbers. Both are column-major.
struct Table {
  Table(std::size_t height, std::size_t width)
      : rows(height), values(height * width), scores(height * width) {}

  double value(std::size_t i, std::size_t j) const { return values[j * rows + i]; }
  double score(std::size_t i, std::size_t j) const { return scores[j * rows + i]; }
  void set(std::size_t i, std::size_t j, const Link& link, double x) {
    values[j * rows + i] = x;
    if (!link.is_label()) scores[j * rows + i] = link.predictor(0, x);
  }
  // Whether the link's own factor applies to the row.
  bool is_open(std::size_t i, const Link& link) const {
    return link.gate == kNone || value(i, link.gate) == 1;
  }

  std::size_t rows;
  std::vector<double> values;
  std::vector<double> scores;
};

// Some rows of a link's parents, the earlier links that its factor may read.
struct Parents : Table {
  Parents(const Links& all, const Table& table, const std::vector<std::size_t>& columns,
          const std::vector<std::size_t>& chosen)
      : Table(chosen.size(), columns.size()) {
    for (std::size_t j = 0; j < columns.size(); ++j) {
      links.push_back(&all[columns[j]]);
      for (std::size_t i = 0; i < rows; ++i) {
        values[j * rows + i] = table.value(chosen[i], columns[j]);
        scores[j * rows + i] = table.score(chosen[i], columns[j]);
      }
    }
  }

  MatrixView view() const { return {values.data(), rows, links.size()}; }
  // The parents' counts of labels, and then those of `more` numbers.
  std::vector<int> levels(std::size_t more = 0) const {
    std::vector<int> counts(links.size() + more);
    for (std::size_t j = 0; j < links.size(); ++j) counts[j] = static_cast<int>(links[j]->levels);
    return counts;
  }

  std::vector<const Link*> links;
};

// How much work a fit may take. See chain_effort() in R/chain-fit.R.
struct Effort {
  // The folds that are held out in turn, each for a learner of its own.
  std::size_t bags;
  // How many of a link's parents its regressions read.
  std::size_t regressors;
  std::size_t additive_rows;
  // Trees and networks join the regressions if `regression_rounds` > 0. Every fold needs a bag.
  std::size_t network_steps;
  std::size_t network_width;
  std::size_t regression_rounds;
  std::size_t regression_leaves;
  double regression_rate;
  std::size_t rounds;
  std::size_t leaves;
  double rate;
  double ridge;
  // See classes_fit.cpp. The classes get the full work only if they earn it with the trial work.
  std::size_t class_work;
  std::size_t trial_class_work;
};

// The weights of some rows, and their folds from 0.
struct Design {
  std::vector<double> weights;
  std::vector<std::size_t> folds;
  // Another deal of the rows into as many folds. Only regressions need it.
  std::vector<std::size_t> second_folds;
  // How many independent rows one is worth.
  double worth = 1;

  void add(double weight, std::size_t fold) {
    weights.push_back(weight);
    folds.push_back(fold);
  }
};

}  // namespace discern::chain
