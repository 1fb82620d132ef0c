#pragma once

// The first two derivatives of the log loss at each training row.

#include <cmath>
#include <vector>

#include "classify/boost_rows.h"

namespace discern::boost {

struct Residuals {
  explicit Residuals(const CodedRows& rows) : moments(rows.padded), misses(rows.padded) {}

  void update(CodedRows& rows) {
    const simd::TreeKernels& kernels = simd::kernels().tree;
    std::vector<simd::ResidualSums> sums(rows.blocks());
    rows.shares.for_items([&](std::size_t block) {
      const std::size_t i = block * kBlock;
      sums[block] =
          kernels.misses(&rows.scores[i], &rows.signs[i], rows.block_size(block), &misses[i]);
    });
    simd::ResidualSums total;
    for (const simd::ResidualSums& sum : sums) {
      total.absolute += sum.absolute;
      total.square += sum.square;
      total.curvature += sum.curvature;
    }
    // No sum over rows can then pass 2^31, rounding included.
    scale = 0x1p30 / total.absolute;
    noise = scale * total.square / std::max(total.curvature, 1e-6 * total.absolute);
    rows.shares.for_items([&](std::size_t block) {
      const std::size_t i = block * kBlock;
      kernels.moments(&misses[i], &rows.signs[i], rows.block_size(block), scale, &moments[i]);
    });
  }

  AlignedVector<Moments> moments;
  AlignedVector<float> misses;
  // Units of fixed point in 1.
  double scale = 1;
  // The mean gain of a split that is chosen blindly: gain / noise is chi-squared on 1 degree.
  double noise = 1;
};

}  // namespace discern::boost
