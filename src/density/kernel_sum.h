#pragma once

#include <cstddef>

#include "density/kernel_index.h"

namespace discern::kde {

struct Estimate {
  Index index;
  Whitening whitening;
  simd::Profile profile = simd::Profile::kGaussian;
  double radius = 0;     // Of a compact kernel's support, in whitened units.
  double tolerance = 0;  // Relative.
  // Each column's bounds, which may be infinite. Null where no column has one.
  const double* lower = nullptr;
  const double* upper = nullptr;
};

// For each row of `x`, the log of the weighted mean of the kernel's profile, which is 1 at its
// centre, over the points and their reflections in the bounds. A row's value is a function of that
// row alone, bit for bit.
void log_mean_profile(const Estimate& estimate, const MatrixView& x, double* out, Team& team);

// In one dimension, the CDF without regard to bounds.
void unbounded_cdf(const Estimate& estimate, const MatrixView& x, double* out, Team& team);

}  // namespace discern::kde
