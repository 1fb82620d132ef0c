#pragma once

// The first two derivatives of the log loss at each training row.

#include <algorithm>
#include <numeric>
#include <vector>

#include "learn/boost_rows.h"

namespace discern::boost {

struct Residuals {
  explicit Residuals(const CodedRows& rows) : moments(rows.padded), misses(rows.padded) {}

  void update(CodedRows& rows) {
    if (rows.regression) {
      update_regression(rows);
      return;
    }
    const simd::TreeKernels& kernels = simd::kernels().tree;
    std::vector<simd::ResidualSums> sums(rows.blocks());
    rows.shares.for_items([&](std::size_t block) {
      const std::size_t i = block * kBlock;
      sums[block] =
          kernels.misses(&rows.scores[i], &rows.signs[i], rows.block_size(block), &misses[i]);
    });
    simd::ResidualSums all;
    for (const simd::ResidualSums& sum : sums) {
      all.absolute += sum.absolute;
      all.square += sum.square;
      all.curvature += sum.curvature;
    }
    // No sum over rows can then pass 2^31, rounding included.
    scale = 0x1p30 / all.absolute;
    noise = scale * all.square / std::max(all.curvature, 1e-6 * all.absolute);
    std::vector<Moments> totals(rows.blocks());
    rows.shares.for_items([&](std::size_t block) {
      const std::size_t i = block * kBlock;
      totals[block] =
          kernels.moments(&misses[i], &rows.signs[i], rows.block_size(block), scale, &moments[i]);
    });
    total = std::accumulate(totals.begin(), totals.end(), Moments{0});
  }

  void update_regression(const CodedRows& rows) {
    scale = 0x1p30 / (kHuberBend * rows.mass);
    total = 0;
    double square = 0;
    for (std::size_t i = 0; i < rows.count; ++i) {
      const double curvature = scale * rows.signs[i];
      const double gradient = -curvature * std::clamp(rows.scores[i], -kHuberBend, kHuberBend);
      square += gradient * gradient;
      moments[i] = static_cast<Moments>(static_cast<std::int64_t>(gradient)) << 32U |
                   static_cast<std::uint32_t>(curvature);
      total += moments[i];
    }
    noise = std::max(square / (scale * rows.mass), 1e-6);
  }

  AlignedVector<Moments> moments;
  Moments total = 0;
  AlignedVector<float> misses;
  // Units of fixed point in 1.
  double scale = 1;
  // The mean gain of a split that is chosen blindly: gain / noise is chi-squared on 1 degree.
  double noise = 1;
};

}  // namespace discern::boost
