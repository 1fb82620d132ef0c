#pragma once

#include <cstddef>
#include <vector>

#include "runtime/aligned.h"
#include "runtime/matrix_view.h"
#include "runtime/span.h"
#include "runtime/team.h"
#include "simd/mixture_kernels.h"

namespace discern {

// A Gaussian mixture, stored component by component.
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
      : MixtureOf{m.dim, m.diagonal, m.weights, m.means, m.factors, m.shared} {}
};

// A mixture's posterior over its components, a block of rows at a time.
class Posterior {
 public:
  // One thread's memory, for blocks of up to `rows` rows.
  struct Workspace {
    Workspace() = default;
    Workspace(const MixtureView& mixture, std::size_t rows);
    AlignedVector<double> shares;  // A column for each component.
    AlignedVector<double> log_densities;
    AlignedVector<double> scratch;
  };

  explicit Posterior(const MixtureView& mixture);

  // Multiplies component j by exp(amount).
  void tilt(std::size_t j, double amount) { constants_[j] += amount; }
  // Fills `shares` with the log of each component's weight times its density.
  void terms(simd::RowBlock x, Workspace& workspace) const;
  // Fills `shares` with the posterior, and `log_densities`.
  void evaluate(simd::RowBlock x, Workspace& workspace) const;

 private:
  MixtureView mixture_;
  std::vector<double> inverse_pivots_;
  std::vector<double> constants_;
};

void mixture_log_density(const Mixture& mixture, MatrixView x, Team& team, double* out);

// For one dimension.
void mixture_cdf(const Mixture& mixture, const double* x, std::size_t count, Team& team,
                 double* out);

}  // namespace discern
