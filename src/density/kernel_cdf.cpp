#include <cmath>
#include <vector>

#include "density/kernel_series.h"
#include "density/kernel_sum.h"

namespace discern::kde {
namespace {

using simd::Profile;

// The mass of one kernel below `gap`. Compact kernels are written in v, the distance in from the
// nearer end of the support, so that small tails keep their digits.
double kernel_cdf(const Estimate& estimate, double gap) {
  if (estimate.profile == Profile::kGaussian) return std::erfc(-gap * std::sqrt(0.5)) / 2;
  const double v = std::max(0.0, 1 - std::fabs(gap) / estimate.radius);
  double tail = v / 2;
  if (estimate.profile == Profile::kTriangular) tail = v * v / 2;
  if (estimate.profile == Profile::kEpanechnikov) tail = v * v * (3 - v) / 4;
  if (estimate.profile == Profile::kBiweight) tail = v * v * v * (20 - 15 * v + 3 * v * v) / 16;
  return gap < 0 ? tail : 1 - tail;
}

double exact_mass(const Estimate& estimate, const simd::PointRun& run, double z) {
  double mass = 0;
  for (std::size_t i = 0; i < run.count; ++i) {
    const double weight = run.weights == nullptr ? 1 : run.weights[i];
    mass += weight * kernel_cdf(estimate, z - run.coordinates[i]);
  }
  return mass;
}

// Goes from left to right, so the mass so far bounds the result from below. Only what rounding
// would lose is skipped, which keeps the CDF smooth enough to invert.
double mass_below(const Estimate& estimate, double z, std::vector<const double*>& stack) {
  const Index& index = estimate.index;
  const double reach = estimate.profile == Profile::kGaussian ? 8.5 : estimate.radius;
  ErrorBudget budget(std::min(estimate.tolerance, 1e-9));
  double mass = 0;
  stack.assign(1, index.root());
  while (!stack.empty()) {
    const double* node = stack.back();
    stack.pop_back();
    const double nearest = z - *Index::lower(node);
    if (z - *index.upper(node) >= reach) {
      mass += node[kWeight];
    } else if (nearest < -reach && node[kWeight] * kernel_cdf(estimate, nearest) <= 1e-17 * mass) {
      continue;
    } else if (!Index::is_leaf(node)) {
      const Index::Children children = index.children(node);
      stack.push_back(children.second);
      stack.push_back(children.first);
    } else if (node[kSeries] >= 0) {
      const Approximation cell = series_cdf(index, node, z);
      mass += budget.accept(cell, mass) ? cell.value : exact_mass(estimate, index.run(node), z);
    } else {
      mass += exact_mass(estimate, index.run(node), z);
    }
  }
  return mass;
}

}  // namespace

void unbounded_cdf(const Estimate& estimate, const MatrixView& x, double* out, Team& team) {
  team.expect(x.rows);
  team.for_blocks(x.rows, 64, [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    std::vector<const double*> stack;
    for (std::size_t i = begin; i < end; ++i) {
      team.poll();
      double z = 0;
      estimate.whitening.apply(x, i, 1, &z, 1);
      out[i] = std::min(1.0, mass_below(estimate, z, stack) / estimate.index.root()[kWeight]);
    }
    team.advance(end - begin);
  });
}

}  // namespace discern::kde
