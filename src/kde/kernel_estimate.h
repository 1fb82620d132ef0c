#pragma once

#include "kde/kernel_index.h"

namespace discern::kde {

// A view of a fitted kernel estimate.
struct Estimate {
  Index index;
  Whitening whitening;
  simd::Profile profile = simd::Profile::kGaussian;
  double radius = 0;     // Of a compact kernel's support, in whitened units.
  double tolerance = 0;  // Relative.
  // Each column's bounds, which may be infinite. Null where no column has one.
  const double* lower = nullptr;
  const double* upper = nullptr;
  // The rows as they were given, their weights or null, and the upper Cholesky factor of the
  // kernel's correlation or null.
  MatrixView rows;
  const double* weights = nullptr;
  const double* mix = nullptr;

  bool is_gaussian() const { return profile == simd::Profile::kGaussian; }
};

}  // namespace discern::kde
