#pragma once

// The precision to which a column was recorded.

#include <cmath>
#include <cstddef>
#include <vector>

namespace discern::table {

// The points origin + k step, or every point if `step` is 0. A `scale` of 10^digits gives the
// double that such a decimal is read as; 0 leaves it.
struct Grid {
  double origin = 0;
  double step = 0;
  double scale = 0;

  double operator()(double x) const {
    if (step == 0 || !std::isfinite(x)) return x;
    const double on_grid = origin + step * std::rint((x - origin) / step);
    return scale > 0 ? std::rint(on_grid * scale) / scale : on_grid;
  }
};

// The coarsest grid that holds the sorted, distinct `values`. Of those that are not `common`, one
// in 200 may have more decimals.
Grid find_grid(const std::vector<double>& values, const std::vector<bool>& common);

}  // namespace discern::table
