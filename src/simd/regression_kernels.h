#pragma once

#include <cstddef>

namespace discern::simd {

// The kernels read whole vectors, so each length `n` is a multiple of this.
constexpr std::size_t kDoublePadding = 8;

// The rows whose neighbours are sought in one pass.
constexpr std::size_t kQueryTile = 64;

// Arithmetic on the columns of a regression.
struct RegressionKernels {
  // out[i * b_count + j] = the dot product of a[i] and b[j].
  void (*cross)(const double* const* a, std::size_t a_count, const double* const* b,
                std::size_t b_count, std::size_t n, double* out);
  // out = a * b, element by element. `out` may be either of them.
  void (*multiply)(const double* a, const double* b, std::size_t n, double* out);
  // out += factor * a.
  void (*add_scaled)(double factor, const double* a, std::size_t n, double* out);
  // Returns the weighted log loss. With d = 1 / (1 + exp(-log_odds)), writes
  // residual = weight (y - d) and curvature = weight d (1 - d).
  double (*log_loss)(const double* log_odds, const double* y, const double* weight, std::size_t n,
                     double* residual, double* curvature);
  // For a tile of queries, held feature by feature, writes the distances to the nearest of `count`
  // points, held row by row, and then to the second nearest. See learn/neighbours.h.
  void (*two_nearest)(const float* queries, const float* points, std::size_t count,
                      std::size_t width, float* nearest);
};

}  // namespace discern::simd
