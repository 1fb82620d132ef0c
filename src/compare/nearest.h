#pragma once

#include <cstddef>
#include <vector>

#include "runtime/matrix_view.h"
#include "runtime/team.h"

namespace discern {

struct Neighbour {
  std::size_t row;
  double square_distance;
};

// For each of the `queries`, the `rank`-th nearest of the `points`, from 1. All pairs are compared
// in single precision, so coordinates should be of order 1. The distance returned is exact.
std::vector<Neighbour> find_neighbours(MatrixView queries, MatrixView points, std::size_t rank,
                                       Team& team);

}  // namespace discern
