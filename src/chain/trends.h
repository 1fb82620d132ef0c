#pragma once

// Where a number's centre or spread follows curves in other numbers, what is left of it may depend
// on nothing: r = (x - sum of shifts) / exp(sum of log scales). Each curve is one invertible step.

#include <array>
#include <cstddef>
#include <vector>

#include "runtime/matrix_view.h"
#include "runtime/span.h"
#include "runtime/team.h"

namespace discern {

constexpr std::size_t kTrendKnots = 25;
using TrendCurve = std::array<double, kTrendKnots>;

// Linear between the rising knots, and past them.
double interpolate(const TrendCurve& knots, const TrendCurve& values, double x);

// Past its knots a shift goes straight on, and a log scale is constant.
struct Trend {
  std::size_t column;
  std::size_t parent;
  bool scales;
  TrendCurve knots;
  TrendCurve values;

  double at(double parent_value) const;
  // These work on `count` rows of a column-major block whose columns are `stride` apart.
  void remove(double* block, std::size_t stride, std::size_t count, double* log_jacobians) const;
  void restore(double* block, std::size_t stride, std::size_t count) const;
};

// The trends among `columns` of x that stand out from chance, in the order of their removal. The
// columns are centred, on a scale near 1.
std::vector<Trend> fit_trends(MatrixView x, const std::vector<std::size_t>& columns, Team& team);

}  // namespace discern
