#pragma once

// Above two dimensions, most points of the leaves in reach of a query are themselves out of reach.
// So a leaf is ordered into compact strips, whose boxes are all tested at once.

#include <cstddef>
#include <vector>

#include "simd/kde_kernels.h"

namespace discern::kde {

constexpr std::size_t kMostStripPoints = simd::kMostStrips * simd::kPointPadding;

constexpr std::size_t strip_boxes_size(std::size_t dimension) {
  return 2 * dimension * simd::kMostStrips;
}

// Reorders rows [begin, end) of `columns`, whose first `dimension` are coordinates, and writes the
// boxes that KdeKernels::near_strips reads.
void arrange_strips(const std::vector<double*>& columns, std::size_t dimension, std::size_t begin,
                    std::size_t end, double* boxes);

}  // namespace discern::kde
