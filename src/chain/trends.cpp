#include "chain/trends.h"

#include <algorithm>
#include <cmath>

namespace discern {

double interpolate(const TrendCurve& knots, const TrendCurve& values, double x) {
  const std::size_t piece = find_piece({knots.data(), knots.size()}, x);
  const double along = (x - knots[piece]) / (knots[piece + 1] - knots[piece]);
  return values[piece] + along * (values[piece + 1] - values[piece]);
}

double Trend::at(double parent_value) const {
  // Even an infinite parent gives a finite shift.
  const double reach = scales ? 0 : 1e50;
  return interpolate(knots, values,
                     std::clamp(parent_value, knots.front() - reach, knots.back() + reach));
}

void Trend::remove(double* block, std::size_t stride, std::size_t count,
                   double* log_jacobians) const {
  double* const own = block + column * stride;
  for (std::size_t i = 0; i < count; ++i) {
    const double value = at(block[parent * stride + i]);
    own[i] = scales ? own[i] * std::exp(-value) : own[i] - value;
    if (scales) log_jacobians[i] -= value;
  }
}

void Trend::restore(double* block, std::size_t stride, std::size_t count) const {
  double* const own = block + column * stride;
  for (std::size_t i = 0; i < count; ++i) {
    const double value = at(block[parent * stride + i]);
    own[i] = scales ? own[i] * std::exp(value) : own[i] + value;
  }
}

}  // namespace discern
