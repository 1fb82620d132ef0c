#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/matrix_view.h"
#include "runtime/team.h"

namespace discern {

// The sum of each column of `x` over the real rows, under the labels `y` and then under `shuffles`
// random permutations of them. The result holds a run of x.cols sums for each labelling.
std::vector<double> permuted_sums(const MatrixView& x, const int* y, std::size_t shuffles,
                                  std::uint64_t seed, Team& team);

}  // namespace discern
