#pragma once

// The coordinates in which the default proposal is fitted. Each column becomes
// (x - centre) / scale, some may then be rotated, and trends may be removed.

#include <cstddef>
#include <vector>

#include "chain/trends.h"

namespace discern {

struct Rotation {
  std::vector<std::size_t> columns;
  // Column-major matrices that multiply rows, each the other's inverse.
  Span<double> forward;
  Span<double> backward;
  double log_determinant = 0;
};

struct Coordinates {
  // The rows that are mapped at a time.
  static constexpr std::size_t kRows = 128;

  Span<double> centres;
  Span<double> scales;
  Rotation rotation;
  std::vector<Trend> trends;

  // Maps up to kRows rows from `begin` on to a block whose columns are `stride` apart, and writes
  // the log Jacobian at each.
  void enter(MatrixView x, std::size_t begin, std::size_t count, double* block, std::size_t stride,
             double* log_jacobians) const;
  // Maps the rows of a block back, in place.
  void leave(double* block, std::size_t stride, std::size_t count) const;
};

// Fills the column-major matrix `out`.
void to_coordinates(const Coordinates& coordinates, MatrixView x, Team& team, double* out);

}  // namespace discern
