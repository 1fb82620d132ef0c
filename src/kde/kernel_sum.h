#pragma once

#include "kde/kernel_estimate.h"

namespace discern::kde {

// For each row of `x`, the log of the weighted mean of the kernel's profile, which is 1 at its
// centre, over the points and their reflections in the bounds. A row's value is a function of that
// row alone, bit for bit.
void log_mean_profile(const Estimate& estimate, const MatrixView& x, double* out, Team& team);

// In one dimension, the CDF without regard to bounds.
void unbounded_cdf(const Estimate& estimate, const MatrixView& x, double* out, Team& team);

}  // namespace discern::kde
