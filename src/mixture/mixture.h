#pragma once

#include <cstddef>
#include <vector>

#include "mixture/mixture_missing.h"
#include "mixture/mixture_model.h"
#include "runtime/aligned.h"
#include "runtime/matrix_view.h"
#include "runtime/span.h"
#include "runtime/team.h"
#include "simd/mixture_kernels.h"

namespace discern {

// A block of rows. Labels and gaps may be absent.
struct MixtureRows {
  simd::RowBlock numbers;
  simd::LabelBlock labels{};
  Span<Gap> gaps{};
};

// Copies `count` rows from `first` on, and fills the block with copies of the last.
simd::RowBlock copy_rows(MatrixView x, std::size_t first, std::size_t count, double* block);

// A mixture's posterior over its components, a block of rows at a time.
class Posterior {
 public:
  // One thread's memory. It grows to fit the blocks.
  struct Workspace {
    void fit(const MixtureView& mixture, const MixtureRows& rows);
    AlignedVector<double> shares;  // A column for each component.
    AlignedVector<double> log_densities;
    AlignedVector<double> scratch;
    Completion::Workspace completed;
  };

  // Only with `has_gaps` may the rows have any.
  explicit Posterior(const MixtureView& mixture, bool has_gaps = false);

  const Completion& completion() const { return completion_; }
  // Multiplies component j by exp(amount).
  void tilt(std::size_t j, double amount) { constants_[j] += amount; }
  // Fills `shares` with the log of each component's weight times the density of what a row holds.
  void terms(const MixtureRows& rows, Workspace& workspace) const;
  // Fills `shares` with the posterior, and `log_densities`.
  void evaluate(const MixtureRows& rows, Workspace& workspace) const;

 private:
  MixtureView mixture_;
  Completion completion_;
  std::vector<double> inverse_pivots_;
  std::vector<double> constants_;
};

// In these two, a missing value is integrated out.
void mixture_log_density(const Mixture& mixture, MatrixView x, bool has_gaps, Team& team,
                         double* out);
// Fills the column-major `out`, which has a column for each component.
void mixture_posterior(const Mixture& mixture, MatrixView x, Team& team, double* out);

// For one dimension.
void mixture_cdf(const Mixture& mixture, const double* x, std::size_t count, Team& team,
                 double* out);

}  // namespace discern
