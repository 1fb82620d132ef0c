#pragma once

// In one dimension a compact kernel is a polynomial on each side of its centre, so its sum over a
// node that lies within one side follows exactly from the node's moments.

#include <array>
#include <cstddef>
#include <optional>

#include "kde/kernel_index.h"

namespace discern::kde {

constexpr std::size_t kPieceTerms = 6;

// Coefficients, lowest power first, in v = 1 - |gap| / radius. Measuring from the end of the
// support keeps the digits of small tails.
using Piece = std::array<double, kPieceTerms>;

// The profile, which is 1 at the centre.
Piece profile_piece(simd::Profile profile);

// The kernel's mass beyond a gap.
Piece tail_piece(simd::Profile profile);

inline double evaluate(const Piece& piece, double v) {
  double sum = 0;
  for (std::size_t k = kPieceTerms; k > 0; --k) sum = sum * v + piece[k - 1];
  return sum;
}

// Gives every node its sums of weight * (point - centre)^k, as its series.
void add_moments(const simd::PointRun& points, Tree& tree);

// The node's sum of weight * piece, if it has moments and lies within one side of the kernel at z.
std::optional<double> piece_sum(const Index& index, const double* node, const Piece& piece,
                                double z, double radius);

}  // namespace discern::kde
