#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "mixture/mixture_moments.h"
#include "runtime/aligned.h"
#include "runtime/matrix_view.h"
#include "runtime/team.h"

namespace discern {

struct ColumnScales {
  std::vector<double> centres;
  std::vector<double> scales;
  // The variance of each scaled column's rounding error. The fit treats every value as blurred by
  // this much, so that a component gains nothing by shrinking onto ties.
  std::vector<double> blurs;
  // What one row counts for: less than 1 where rows are copies of each other.
  double row_weight = 1;
};

// Centred and scaled rows, in blocks that stay in cache while every component visits them.
class MixtureData {
 public:
  static constexpr std::size_t kBlockRows = 256;

  // Unless `diagonal`, overall() has the whole covariance.
  MixtureData(MatrixView x, const ColumnScales& columns, bool diagonal, Team& team);

  std::size_t rows() const { return rows_; }
  double row_weight() const { return row_weight_; }
  double total_weight() const { return row_weight_ * static_cast<double>(rows_); }
  std::size_t dim() const { return blurs_.size(); }
  std::size_t blocks() const { return ceil_div(rows_, kBlockRows); }
  const std::vector<double>& blurs() const { return blurs_; }
  // The last block is padded past rows_in(b).
  simd::RowBlock block(std::size_t b) const {
    return {&values_[b * kBlockRows * dim()], round_up(rows_in(b), simd::kMixtureRowStep), dim()};
  }
  std::size_t rows_in(std::size_t b) const { return std::min(kBlockRows, rows_ - b * kBlockRows); }
  // Copies column a of the listed rows.
  void gather(std::size_t a, const std::size_t* rows, std::size_t count, double* out) const;

  // The moments of all the rows, and of those listed, with their `weights` if any are given.
  const Moments& overall() const { return overall_; }
  Moments measure(const std::vector<std::size_t>& rows, bool diagonal, Team& team,
                  const std::vector<double>& weights = {}) const;

 private:
  std::size_t rows_;
  double row_weight_;
  std::vector<double> blurs_;
  AlignedVector<double> values_;
  Moments overall_;
};

}  // namespace discern
