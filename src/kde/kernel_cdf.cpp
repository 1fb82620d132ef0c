#include <cmath>
#include <optional>
#include <vector>

#include "kde/kernel_pieces.h"
#include "kde/kernel_series.h"
#include "kde/kernel_sum.h"

namespace discern::kde {
namespace {

class MassBelow {
 public:
  explicit MassBelow(const Estimate& estimate) : estimate_(estimate), index_(estimate.index) {}

  // Goes from left to right, so the mass so far bounds the result from below. Only what rounding
  // would lose is skipped, which keeps the CDF smooth enough to invert.
  double operator()(double z) {
    const double reach = gaussian_ ? 8.5 : estimate_.radius;
    ErrorBudget budget(std::min(estimate_.tolerance, 1e-9));
    double mass = 0;
    stack_.assign(1, index_.root());
    while (!stack_.empty()) {
      const double* node = stack_.back();
      stack_.pop_back();
      const double nearest = z - *Index::lower(node);
      if (z - *index_.upper(node) >= reach) {
        mass += node[kWeight];
      } else if (nearest < -reach && node[kWeight] * kernel_cdf(nearest) <= 1e-17 * mass) {
        continue;
      } else if (const std::optional<double> part = summarise(node, z, mass, budget)) {
        mass += *part;
      } else if (Index::is_leaf(node)) {
        mass += exact_mass(index_.run(node), z);
      } else {
        const Index::Children children = index_.children(node);
        stack_.push_back(children.second);
        stack_.push_back(children.first);
      }
    }
    return mass;
  }

 private:
  // The node's mass below z from its series, where it has one that serves.
  std::optional<double> summarise(const double* node, double z, double mass, ErrorBudget& budget) {
    if (!(node[kSeries] >= 0)) return std::nullopt;
    if (gaussian_) {
      const Approximation cell = series_cdf(index_, node, z);
      return budget.accept(cell, mass) ? std::optional<double>(cell.value) : std::nullopt;
    }
    const std::optional<double> tails = piece_sum(index_, node, tail_, z, estimate_.radius);
    return tails && *index_.upper(node) <= z ? node[kWeight] - *tails : tails;
  }

  double exact_mass(const simd::PointRun& run, double z) const {
    double mass = 0;
    for (std::size_t i = 0; i < run.count; ++i) {
      mass += (run.weights == nullptr ? 1 : run.weights[i]) * kernel_cdf(z - run.coordinates[i]);
    }
    return mass;
  }

  double kernel_cdf(double gap) const {
    if (gaussian_) return std::erfc(-gap * std::sqrt(0.5)) / 2;
    const double tail = evaluate(tail_, std::max(0.0, 1 - std::fabs(gap) / estimate_.radius));
    return gap < 0 ? tail : 1 - tail;
  }

  const Estimate& estimate_;
  const Index& index_;
  bool gaussian_ = estimate_.is_gaussian();
  Piece tail_ = tail_piece(estimate_.profile);
  std::vector<const double*> stack_;
};

}  // namespace

void unbounded_cdf(const Estimate& estimate, const MatrixView& x, double* out, Team& team) {
  team.expect(x.rows);
  team.for_blocks(x.rows, 64, [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    MassBelow mass_below(estimate);
    for (std::size_t i = begin; i < end; ++i) {
      team.poll();
      double z = 0;
      estimate.whitening.apply(x, i, 1, &z, 1);
      out[i] = std::min(1.0, mass_below(z) / estimate.index.root()[kWeight]);
    }
    team.advance(end - begin);
  });
}

}  // namespace discern::kde
