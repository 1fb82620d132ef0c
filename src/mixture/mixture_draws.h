#pragma once

#include <cstddef>
#include <cstdint>

#include "mixture/mixture.h"
#include "runtime/random.h"

namespace discern {

// The first of the rising `steps` that lies above a uniform share of the last.
inline std::size_t pick_step(Span<double> steps, Random& random) {
  if (steps.size() == 1) return 0;
  return count_up_to({steps.data(), steps.size() - 1}, random.uniform() * steps.back());
}

// Replaces each NaN of the column-major `x` by a draw given the rest of its row.
void draw_missing(const Mixture& mixture, double* x, std::size_t rows, std::uint64_t seed,
                  Team& team);

// Fills the column-major matrix `out`.
void draw_mixture(const Mixture& mixture, std::size_t rows, std::uint64_t seed, Team& team,
                  double* out);

}  // namespace discern
