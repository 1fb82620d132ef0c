#pragma once

// One step of EM for a Gaussian mixture whose components borrow strength from each other.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "density/mixture.h"

namespace discern {

enum class Covariance : std::uint8_t { kDiagonal, kShared, kFull };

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

  MixtureData(MatrixView x, const ColumnScales& columns);

  std::size_t rows() const { return rows_; }
  double row_weight() const { return row_weight_; }
  double total_weight() const { return row_weight_ * static_cast<double>(rows_); }
  std::size_t dim() const { return blurs_.size(); }
  std::size_t blocks() const { return ceil_div(rows_, kBlockRows); }
  const std::vector<double>& blurs() const { return blurs_; }
  // The last block is padded past rows_in(b).
  simd::RowBlock block(std::size_t b) const;
  std::size_t rows_in(std::size_t b) const;
  double operator()(std::size_t i, std::size_t a) const;

 private:
  std::size_t rows_;
  double row_weight_;
  std::vector<double> blurs_;
  AlignedVector<double> values_;
};

// The weighted rows of one component. `covariance` is laid out as Mixture::factors is.
struct Moments {
  double count = 0;
  std::vector<double> mean;
  std::vector<double> covariance;
};

// How far a covariance matrix is pulled towards a simpler one.
struct Pull {
  // The weight of the target over that of the data; negative until it has been chosen.
  double strength = -1;
  bool to_pooled = false;
  // How much a typical row shortens its own squared distance, and the loss on rows left out.
  double leverage = 0;
  double loss = 0;
};

struct MixtureState {
  Covariance covariance = Covariance::kDiagonal;
  std::vector<Moments> moments;
  std::vector<Pull> pulls;
  Pull pooled_pull;

  Mixture mixture;
  // The effective number of parameters, and the log-likelihood that fitting them is expected to add
  // on the training rows alone.
  double parameters = 0;
  double optimism = 0;
  // The factor by which each covariance understates the spread of new rows about its mean.
  std::vector<double> stretches;
  // The expected log-likelihood of the blurred rows.
  double log_likelihood = 0;
};

// The E step: from `mixture` to `moments` and `log_likelihood`.
void expect(const MixtureData& data, Team& team, MixtureState& state);

// The M step: from `moments` to `mixture`, `parameters` and `optimism`. Choosing the pulls costs
// many factorisations, so they are kept unless `retune` is set.
void maximise(const std::vector<double>& blurs, bool retune, Team& team, MixtureState& state);

// The moments of the listed rows.
Moments measure(const MixtureData& data, const std::vector<std::size_t>& rows, bool diagonal);

struct Membership {
  // The rows for which each component is the likeliest.
  std::vector<std::vector<std::size_t>> rows;
  // The log-likelihood lost by deleting each component, before any refitting.
  std::vector<double> worth;
};

Membership assign_rows(const MixtureData& data, const Mixture& mixture, Team& team);

}  // namespace discern
