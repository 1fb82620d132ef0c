#pragma once

// Missing numbers. With P the precision of a component, a row's missing part m given its observed
// part o is Gaussian with covariance C = P_mm^-1 and mean mu_m - C P_mo (x_o - mu_o). At the row
// completed by that mean, the density of x_o is the joint density times sqrt(det(2 pi C)). So the
// kernels for whole rows do the work, and only a matrix as large as the gap is inverted.

#include <cstddef>
#include <vector>

#include "mixture/mixture_model.h"
#include "runtime/random.h"

namespace discern {

// The rows [begin, end) of a block, which lack the same columns.
struct Gap {
  std::size_t begin;
  std::size_t end;
  std::vector<std::size_t> columns;
};

// The runs of NaN in the first `count` rows.
std::vector<Gap> find_gaps(simd::RowBlock x, std::size_t count);

class Completion {
 public:
  // A block as completed for one component.
  struct Workspace {
    // Returns x itself if it has no gaps, and otherwise a copy that fill() writes to.
    simd::RowBlock take(simd::RowBlock x, Span<Gap> gaps);
    // Adds log sqrt(det(2 pi C)) to each row's term.
    void add_log_volumes(Span<Gap> gaps, double* terms) const;

    AlignedVector<double> values;
    std::size_t rows = 0;
    // For each gap in turn: its log volume, and its C in units of the component's scales.
    std::vector<double> log_volumes;
    std::vector<double> covariances;
    std::vector<double> pulls;
  };

  Completion() = default;
  explicit Completion(const MixtureView& mixture);

  // Puts the conditional means under component j into the gaps.
  void fill(std::size_t j, Span<Gap> gaps, Workspace& workspace) const {
    if (gaps.size() > 0) fill_about(mixture_.mean(j), j, gaps, workspace);
  }
  // Puts a conditional draw into a gap of one row.
  void draw(std::size_t j, const Gap& gap, Random& random, Workspace& workspace) const;
  // After fill(), adds each row's C times its share to the component's sums of `products`.
  void add_covariances(std::size_t j, Span<Gap> gaps, const Workspace& workspace,
                       const double* shares, double* products) const;

 private:
  std::size_t matrix_of(std::size_t j) const { return mixture_.shared ? 0 : j; }
  const double* scales(std::size_t j) const { return &scales_[matrix_of(j) * mixture_.dim]; }
  void fill_about(const double* mean, std::size_t j, Span<Gap> gaps, Workspace& workspace) const;
  double regress_gap(std::size_t j, const Gap& gap, const double* mean, Workspace& workspace) const;

  MixtureView mixture_;
  // For each factor: the sizes of its columns, and in those units, where no square can overflow,
  // its precision.
  std::vector<double> scales_;
  std::vector<double> log_scales_;
  std::vector<double> precisions_;
};

}  // namespace discern
