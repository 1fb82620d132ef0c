#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "mixture/mixture.h"
#include "runtime/random.h"

namespace discern {

// The first of the rising `steps` that lies above a uniform share of the last.
inline std::size_t pick_step(Span<double> steps, Random& random) {
  if (steps.size() == 1) return 0;
  return count_up_to({steps.data(), steps.size() - 1}, random.uniform() * steps.back());
}

// Draws from the components of one or more mixtures of one dimension. The rows of a component are
// drawn together, so that a kernel can multiply them by its factor.
class MixtureSampler {
 public:
  // The rows that a task should draw.
  static constexpr std::size_t kRows = 4096;

  // Row i of `values` is from that component of that mixture, and belongs in row `rows[i]`.
  struct Draws {
    std::size_t mixture;
    std::size_t component;
    Span<std::size_t> rows;
    simd::RowBlock values;
  };

  explicit MixtureSampler(std::vector<MixtureView> mixtures);

  // Hands each of the rows [begin, end) to `take`, in no order.
  void draw(std::size_t begin, std::size_t end, Random& random,
            const std::function<void(const Draws&)>& take) const;

 private:
  std::vector<MixtureView> mixtures_;
  std::vector<double> steps_;
};

// Replaces each NaN of the column-major `x` by a draw given the rest of its row.
void draw_missing(const Mixture& mixture, double* x, std::size_t rows, std::uint64_t seed,
                  Team& team);

// Fills the column-major matrix `out`.
void draw_mixture(const Mixture& mixture, std::size_t rows, std::uint64_t seed, Team& team,
                  double* out);

}  // namespace discern
