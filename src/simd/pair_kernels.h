#pragma once

#include <cstddef>

#include "simd/kde_kernels.h"

namespace discern::simd {

// The most columns for which pair moments are taken, and the most lanes in a vector of doubles.
constexpr std::size_t kMomentColumns = 10;
constexpr std::size_t kMostLanes = 8;

// One row's sums over the others, for choosing bandwidths. Arrays are padded as in kde_kernels.h,
// `squares` come from its distances(), and weights are never null. A term's slope is -2 times its
// derivative in the squared distance.
struct PairKernels {
  // Sums weight * exp((shift - square) / 2), and overwrites the squares with the slopes.
  double (*likelihood_terms)(double* squares, const double* weights, std::size_t count,
                             double shift);
  // The same for weight * (wide * exp(-square / 4) - 2 exp(-square / 2)).
  double (*squared_error_terms)(double* squares, const double* weights, std::size_t count,
                                double wide);
  // Adds scale * slope * (point - query) to each point's row of `forces`, which is laid out as the
  // points are, and writes the total to `total`.
  void (*forces)(const PointRun& points, const double* query, const double* slopes, double scale,
                 double* forces, double* total);
  // With d = point - query, e = scale * weight * exp(-|d|^2 / 2) and u = (1, d_a d_b for a <= b),
  // adds the sum of e u_k u_l for each k <= l, then that of e |d|^6. Each goes to its own
  // kMostLanes elements of `sums`, which are to be added up in the end.
  void (*moments)(const PointRun& points, const double* query, double scale, double* sums);
};

}  // namespace discern::simd
