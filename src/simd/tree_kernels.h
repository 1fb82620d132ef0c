#pragma once

#include <cstddef>
#include <cstdint>

namespace discern::simd {

// Rows come in whole tiles, and a histogram holds the columns of a group side by side.
constexpr std::size_t kTreeTile = 256;
constexpr std::size_t kTreeGroup = 8;

// Sends the rows of leaf `from` whose code for `feature` is in [low, low + span] to leaf `to`.
// A tree is a list of moves, applied in order to rows that all start in leaf 0.
struct TreeMove {
  std::uint32_t feature;
  std::uint8_t from;
  std::uint8_t to;
  std::uint8_t low;
  std::uint8_t span;
};

// A gradient in the high 32 bits and a curvature in the low 32, both in fixed point. One integer
// addition sums both, exactly and so in any order.
using Moments = std::uint64_t;

struct ResidualSums {
  double absolute = 0;
  double square = 0;
  double curvature = 0;
};

// What a cut must respect, in the fixed point of Moments.
struct CutRule {
  double gradient;
  double curvature;
  double least_curvature;
  double ridge;
};

// A sign is a row's weight, negated for class 0, and 0 for filler. A score is log odds.
struct TreeKernels {
  // Feature j's codes start at codes + j * stride.
  void (*route)(const TreeMove* moves, std::size_t count, const std::uint8_t* codes,
                std::size_t stride, std::uint8_t* leaves, std::size_t rows);
  // Lists and counts the rows in `leaf`. May write kTreeGroup entries past the last.
  std::size_t (*select)(const std::uint8_t* leaves, std::size_t rows, std::uint8_t leaf,
                        std::uint16_t* selected);
  // For each column of a group, the bin t at which cutting [first, t] from the rest gives the
  // largest sum of gradient^2 / (curvature + ridge) over both sides, and that sum (0 if none).
  void (*best_cuts)(const Moments* histogram, std::size_t first, std::size_t bins,
                    const CutRule& rule, double* merits, double* cuts);
  // The probability that each score gives to the wrong class.
  ResidualSums (*misses)(const float* scores, const float* signs, std::size_t rows, float* misses);
  // Returns their sum.
  Moments (*moments)(const float* misses, const float* signs, std::size_t rows, double scale,
                     Moments* moments);
  // The sum of log losses.
  double (*loss)(const float* scores, const float* signs, std::size_t rows);
};

}  // namespace discern::simd
