#pragma once

// Sums under random relabellings. Each result holds a run of sums for each labelling.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/matrix_view.h"
#include "runtime/team.h"

namespace discern {

// The sum of each column of `x` over the real rows, under the labels `y` and then under `shuffles`
// random permutations of them.
std::vector<double> permuted_sums(const MatrixView& x, const int* y, std::size_t shuffles,
                                  std::uint64_t seed, Team& team);

// The sum of each column of `x` with a random sign for each row, `flips` times.
std::vector<double> flipped_sums(const MatrixView& x, std::size_t flips, std::uint64_t seed,
                                 Team& team);

// The products x'y, column by column, as they are and then under `shuffles` permutations of the
// rows of `y`.
std::vector<double> permuted_products(const MatrixView& x, const MatrixView& y,
                                      std::size_t shuffles, std::uint64_t seed, Team& team);

}  // namespace discern
