#pragma once

#include <cmath>

namespace discern {

// Pearson's statistic over the cells of a table.
struct ChiSquare {
  double value = 0;
  double freedom = 0;

  // Cells whose rows are all but certain would give a heavy tail, so each gets some variance more.
  void add(float residual, float variance) {
    const float precision = 1 / (variance + 0.25F);
    value += residual * residual * precision;
    freedom += variance * precision;
  }

  // On the normal scale, by Wilson and Hilferty's cube root.
  double z() const {
    if (freedom < 0.9) return 0;
    const double variance = 2 / (9 * freedom);
    return (std::cbrt(value / freedom) - 1 + variance) / std::sqrt(variance);
  }
};

}  // namespace discern
