#pragma once

#include <cstddef>

#include "simd/kde_kernels.h"

namespace discern::simd {

// The most columns for which pair moments are taken, and the most lanes in a vector of doubles.
constexpr std::size_t kMomentColumns = 10;
constexpr std::size_t kMostLanes = 8;

// In many columns, this many rows share each pass over the points.
constexpr std::size_t kPairBatch = 8;

// One row's sums over the others, for choosing bandwidths. Arrays are padded as in kde_kernels.h,
// and weights are never null. A term's slope is -2 times its
// derivative in the squared distance.
struct PairKernels {
  // The squared distances of the points from each of 1 or kPairBatch queries, a stride of the
  // points apart. Padding is set so far away that it adds nothing to a sum.
  void (*distances)(const PointRun& points, const double* queries, std::size_t query_count,
                    double* squares);
  // Sums weight * exp((shift - square) / 2), and overwrites the squares with the slopes.
  double (*likelihood_terms)(double* squares, const double* weights, std::size_t count,
                             double shift);
  // The same for weight * (wide * exp(-square / 4) - 2 exp(-square / 2)).
  double (*squared_error_terms)(double* squares, const double* weights, std::size_t count,
                                double wide);
  // For each of 1 or kPairBatch queries, with slopes laid out as those squares, adds scale * slope
  // * (point - query) to each point's row of `forces`, which is laid out as the points are, and to
  // the query's part of `totals`.
  void (*forces)(const PointRun& points, const double* queries, std::size_t query_count,
                 const double* slopes, const double* scales, double* forces, double* totals);
  // With d = point - query, e = scale * weight * exp(-|d|^2 / 2) and u = (1, d_a d_b for a <= b),
  // adds the sum of e u_k u_l for each k <= l, then that of e |d|^6. Each goes to its own
  // kMostLanes elements of `sums`, which are to be added up in the end.
  void (*moments)(const PointRun& points, const double* query, double scale, double* sums);
};

}  // namespace discern::simd
