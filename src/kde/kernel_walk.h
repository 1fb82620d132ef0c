#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "kde/kernel_adder.h"
#include "kde/kernel_pieces.h"
#include "kde/kernel_series.h"

namespace discern::kde {

// One query's walk of the tree, which takes nearer boxes first and uses their series.
class Walk {
 public:
  Walk(const Estimate& estimate, Adder& adder)
      : estimate_(estimate), index_(estimate.index), adder_(adder) {}

  // `share` is the part of the tolerance that the boxes skipped may take.
  void add(const double* z, double share, Sum& sum) {
    Cutoff cutoff(estimate_, share);
    stack_.assign(1, {index_.root(), index_.distance(index_.root(), z)});
    while (!stack_.empty()) {
      Visit visit = {stack_.back().node, stack_.back().square};
      stack_.pop_back();
      const double farthest = cutoff(sum);
      if (descend(visit, z, farthest, sum) && !add_by_series(visit, z, sum)) {
        adder_.add_leaf(visit.node, index_.run(visit.node), z, farthest, sum);
      }
    }
  }

 private:
  struct Visit {
    const double* node;
    double square;
  };

  // Moves down to the nearest leaf, stacking the other children that are in reach. Returns whether
  // it came to a leaf that is still to be summed.
  DISCERN_INLINE bool descend(Visit& visit, const double* z, double farthest, Sum& sum) {
    while (visit.square <= farthest && !add_by_moments(visit.node, z, sum)) {
      if (Index::is_leaf(visit.node)) return true;
      const Index::Children children = index_.children(visit.node);
      const double first = index_.distance(children.first, z);
      const double second = index_.distance(children.second, z);
      if (std::max(first, second) <= farthest) {
        Visit& other = stack_.emplace_back();
        other.node = second < first ? children.first : children.second;
        other.square = std::max(first, second);
      }
      visit = {second < first ? children.second : children.first, std::min(first, second)};
    }
    return false;
  }

  bool add_by_moments(const double* node, const double* z, Sum& sum) const {
    if (gaussian_) return false;
    const std::optional<double> part = piece_sum(index_, node, piece_, *z, estimate_.radius);
    sum.scaled += part.value_or(0);
    return part.has_value();
  }

  bool add_by_series(const Visit& leaf, const double* z, Sum& sum) const {
    if (!(leaf.node[kSeries] >= 0) || !gaussian_ || index_.points.dimension > 2) return false;
    // A sum that must be rescaled is tried on a copy, as the series may yet be turned down.
    Sum trial = sum;
    trial.lower_shift(leaf.square);
    const Approximation cell = series_density(index_, leaf.node, z, trial.shift);
    if (!trial.budget.accept(cell, trial.scaled)) return false;
    trial.scaled += cell.value;
    sum = trial;
    return true;
  }

  const Estimate& estimate_;
  const Index& index_;
  Adder& adder_;
  bool gaussian_ = estimate_.is_gaussian();
  Piece piece_ = profile_piece(estimate_.profile);
  std::vector<Visit> stack_;
};

}  // namespace discern::kde
