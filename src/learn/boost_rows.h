#pragma once

// The rows of a fit, coded, with their scores so far.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "learn/boost_features.h"
#include "learn/boost_shares.h"
#include "runtime/aligned.h"
#include "simd/kernels.h"

namespace discern::boost {

using simd::kTreeGroup;
using simd::kTreeTile;
using simd::Moments;
using Move = simd::TreeMove;

// Rows are numbered in 16 bits within blocks of this many.
constexpr std::size_t kBlock = 2048;
// The leaf of the rows that fill out the last tile. No move starts from it.
constexpr std::uint8_t kNoLeaf = 255;

inline double gradient_of(Moments m) { return static_cast<std::int32_t>(m >> 32U); }
inline double curvature_of(Moments m) { return static_cast<std::uint32_t>(m); }

// Huber's loss is quadratic up to this residual.
constexpr float kHuberBend = 2.5;

struct Targets {
  // The class of each row of x.
  const double* y;
  // The log odds to start from: none, one for all rows, or one for each.
  const double* offset;
  std::size_t offset_count;
  // Each row's part in the loss, or null for 1. The ridge is in these units.
  const double* weights = nullptr;
  // Whether y is instead a number on a scale near 1, to be fitted under Huber's loss.
  bool regression = false;
};

struct CodedRows {
  CodedRows(MatrixView x, const Targets& targets, RowList rows,
            const std::vector<Feature>& features, Team& team, std::size_t threads);

  std::size_t blocks() const { return ceil_div(padded, kBlock); }
  std::size_t block_size(std::size_t block) const {
    return std::min(kBlock, padded - block * kBlock);
  }
  const std::uint8_t* feature(std::size_t j) const { return codes.data() + j * padded; }

  // The log odds of class 1, with half a row added to each class.
  double log_odds() const;
  // The mean log loss.
  double loss();

  void route(const Move* moves, std::size_t moves_count, std::size_t block);
  // Adds to each score the value of its row's leaf, after these moves, and returns it to the root.
  void add(const std::vector<double>& values, const std::vector<Move>& moves = {});

  std::size_t count;
  std::size_t padded;
  // The sum of the weights.
  double mass = 0;
  // Of the blocks.
  Shares shares;
  AlignedVector<std::uint8_t> codes;
  AlignedVector<std::uint8_t> leaves;
  // A row's weight, negated for class 0. The rows that fill out the last tile have 0.
  AlignedVector<float> signs;
  // Log odds or, in a regression, the fitted value less y.
  AlignedVector<float> scores;
  bool regression;
};

}  // namespace discern::boost
