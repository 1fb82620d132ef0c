#pragma once

#include <cmath>
#include <cstddef>

namespace discern::gan {

// A piecewise linear function through `count` knots with sorted x, constant beyond them. Where
// knots share an x, the last one counts.
struct Knots {
  const double* x;
  const double* y;
  std::size_t count;

  double operator()(double at) const {
    if (std::isnan(at)) return at;
    if (at < x[0]) return y[0];
    // A bisection without branches, since draws come in no order.
    std::size_t i = 0;
    for (std::size_t span = count; span > 1; span -= span / 2) {
      i += x[i + span / 2] <= at ? span / 2 : 0;
    }
    if (i + 1 == count || at == x[i]) return y[i];
    return y[i] + (y[i + 1] - y[i]) * ((at - x[i]) / (x[i + 1] - x[i]));
  }
};

// The nearest origin + k step. A `scale` of 10^digits then gives the double that the decimal is
// read as; 0 leaves it.
inline double snap(double x, double origin, double step, double scale) {
  if (std::isnan(x)) return x;
  const double on_grid = origin + step * std::rint((x - origin) / step);
  return scale > 0 ? std::rint(on_grid * scale) / scale : on_grid;
}

}  // namespace discern::gan
