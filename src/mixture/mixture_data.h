#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "mixture/mixture.h"
#include "mixture/mixture_moments.h"

namespace discern {

// The rows to be fitted.
struct MixtureTable {
  // NaN is a missing value. Rows that lack the same columns go fastest if they are neighbours.
  MatrixView numbers;
  // What each row counts for, or none for 1 each.
  Span<double> weights{};
  // Row by row, each as its place among the labels of all columns, and how many each column has.
  Span<std::uint32_t> labels{};
  Span<std::size_t> levels{};
};

struct ColumnScales {
  std::vector<double> centres;
  std::vector<double> scales;
  // The variance of each scaled column's rounding error. The fit treats every value as blurred by
  // this much, so that a component gains nothing by shrinking onto ties.
  std::vector<double> blurs;
};

// Centred and scaled rows, in blocks that stay in cache while every component visits them.
class MixtureData {
 public:
  static constexpr std::size_t kBlockRows = 256;

  MixtureData() = default;
  // Unless `diagonal`, overall() has the whole covariance.
  MixtureData(const MixtureTable& table, const ColumnScales& columns, bool diagonal, Team& team);
  // Numbers that are standard scores already, and have no ties.
  MixtureData(const MixtureTable& table, Team& team);

  std::size_t rows() const { return rows_; }
  double total_weight() const { return overall_.count; }
  std::size_t dim() const { return blurs_.size(); }
  std::size_t blocks() const { return ceil_div(rows_, kBlockRows); }
  bool has_gaps() const { return !gaps_.empty(); }
  const std::vector<double>& blurs() const { return blurs_; }
  // Of each label within its column, with half a row added.
  const std::vector<double>& frequencies() const { return frequencies_; }

  // The last block is padded past rows_in(b). A missing value stands at its column's centre.
  MixtureRows block(std::size_t b) const;
  std::size_t rows_in(std::size_t b) const { return std::min(kBlockRows, rows_ - b * kBlockRows); }
  double weight(std::size_t row) const { return weights_.empty() ? 1 : weights_[row]; }
  // The weighted sum of a value for each row of a block.
  double sum(std::size_t b, const double* values) const;
  // Multiplies a value for each row of a block by the row's weight, which is 0 for the padding.
  void weigh(std::size_t b, double* values) const;
  Span<std::uint32_t> labels(std::size_t row) const {
    return {labels_.data() + row * label_columns_, label_columns_};
  }
  // Copies up to kBlockRows listed rows to the top of a block of `height` rows.
  void gather(const std::uint32_t* rows, std::size_t count, std::size_t height, double* out) const;
  double& at(std::size_t row, std::size_t a) { return values_[place(row, a)]; }
  double at(std::size_t row, std::size_t a) const { return values_[place(row, a)]; }

  // The moments of all the rows, and of those listed, times their `shares` if any are given.
  const Moments& overall() const { return overall_; }
  Moments measure(const std::vector<std::uint32_t>& rows, bool diagonal, Team& team,
                  const std::vector<double>& shares = {}) const;

 private:
  std::size_t height(std::size_t b) const { return round_up(rows_in(b), simd::kMixtureRowStep); }
  std::size_t place(std::size_t row, std::size_t a) const {
    const std::size_t b = row / kBlockRows;
    return b * kBlockRows * dim() + a * height(b) + row % kBlockRows;
  }
  void count_labels(Span<std::size_t> levels);

  std::size_t rows_ = 0;
  std::size_t label_columns_ = 0;
  std::vector<double> blurs_;
  AlignedVector<double> values_;
  std::vector<double> weights_;
  std::vector<std::uint32_t> labels_;
  std::vector<double> frequencies_;
  // For each block, unless no value is missing.
  std::vector<std::vector<Gap>> gaps_;
  Moments overall_;
};

}  // namespace discern
