#pragma once

// The rows of a fit, coded, with their scores so far.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "classify/boost_features.h"
#include "runtime/aligned.h"
#include "simd/kernels.h"

namespace discern::boost {

using simd::kTreeGroup;
using simd::kTreeTile;
using simd::Moments;
using Move = simd::TreeMove;

// The rows of one task, few enough to be numbered in 16 bits.
constexpr std::size_t kBlock = 1 << 14;
// The leaf of the rows that fill out the last tile. No move starts from it.
constexpr std::uint8_t kNoLeaf = 255;

inline double gradient_of(Moments m) { return static_cast<std::int32_t>(m >> 32U); }
inline double curvature_of(Moments m) { return static_cast<std::uint32_t>(m); }

// Shares tasks among the team only if their `work`, in table cells, repays waking it.
template <typename Task>
void share(Team& team, std::size_t tasks, std::size_t work, const Task& task) {
  constexpr std::size_t kLeastSharedWork = 1 << 16;
  if (work >= kLeastSharedWork) {
    team.for_each(tasks, [&](std::size_t i, std::size_t /*worker*/) { task(i); });
    return;
  }
  for (std::size_t i = 0; i < tasks; ++i) task(i);
}

// A value for each row of x. `weights` and `offset` may be null.
struct Targets {
  const double* y;
  const double* weights;
  const double* offset;
};

struct CodedRows {
  CodedRows(MatrixView x, const Targets& targets, RowList rows,
            const std::vector<Feature>& features, Team& team);

  std::size_t blocks() const { return ceil_div(padded, kBlock); }
  std::size_t block_size(std::size_t block) const {
    return std::min(kBlock, padded - block * kBlock);
  }
  const std::uint8_t* feature(std::size_t j) const { return codes.data() + j * padded; }

  // The weighted log odds of class 1, with half a row added to each class.
  double log_odds() const;
  // The weighted mean log loss.
  double loss() const;

  void return_to_root();
  void route(const Move* moves, std::size_t moves_count, std::size_t block);
  // Adds to each score the value of its row's leaf.
  void add(const std::vector<double>& values, Team& team);

  std::size_t count;
  std::size_t padded;
  AlignedVector<std::uint8_t> codes;
  AlignedVector<std::uint8_t> leaves;
  // Scaled to a mean of 1, and negative for class 0.
  AlignedVector<float> weights;
  AlignedVector<float> scores;
};

}  // namespace discern::boost
