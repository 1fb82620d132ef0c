#pragma once

#include <cstddef>
#include <vector>

#include "runtime/aligned.h"
#include "runtime/span.h"
#include "simd/mixture_kernels.h"

namespace discern {

// The length of a label's row in a table of so many components.
constexpr std::size_t table_width(std::size_t components) {
  return round_up(components, simd::kClassStep);
}

// A mixture, stored component by component. Within a component the numbers are Gaussian, and each
// label, if there are any, is drawn from a table of its own: a latent class model.
template <typename Numbers>
struct MixtureOf {
  std::size_t dim = 0;
  // Whether the columns are independent within each component.
  bool diagonal = true;
  Numbers weights;
  Numbers means;
  // Standard deviations if diagonal, and otherwise the upper triangular, column-major R of each
  // covariance R'R.
  Numbers factors;
  // Whether one factor serves all the components.
  bool shared = false;
  // For every label of every column, a row of its log probabilities in each component.
  Numbers log_table{};

  std::size_t size() const { return weights.size(); }
  std::size_t factor_size() const { return diagonal ? dim : dim * dim; }
  const double* mean(std::size_t j) const { return means.data() + j * dim; }
  const double* factor(std::size_t j) const {
    return factors.data() + (shared ? 0 : j * factor_size());
  }
  // The standard deviation of column a in component j, given the columns before it.
  double pivot(std::size_t j, std::size_t a) const { return factor(j)[diagonal ? a : a * dim + a]; }
};

using Mixture = MixtureOf<std::vector<double>>;

// A mixture whose numbers someone else owns.
struct MixtureView : MixtureOf<Span<double>> {
  MixtureView() = default;
  MixtureView(const Mixture& m)
      : MixtureOf{m.dim, m.diagonal, m.weights, m.means, m.factors, m.shared, m.log_table} {}
};

}  // namespace discern
