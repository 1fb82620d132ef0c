#pragma once

#include <cstddef>
#include <cstdint>

#include "kde/kernel_estimate.h"

namespace discern::kde {

// Folds each value into [lower, upper], which may be infinite, by reflecting it in them.
void reflect(double* x, std::size_t count, double lower, double upper);

// Fills the column-major matrix `out`.
void draw(const Estimate& estimate, std::size_t rows, std::uint64_t seed, Team& team, double* out);

}  // namespace discern::kde
