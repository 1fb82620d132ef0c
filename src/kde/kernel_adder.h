#pragma once

// The sum of one query's kernels, and how points are added to it.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "kde/kernel_images.h"
#include "kde/kernel_series.h"
#include "kde/kernel_strips.h"
#include "runtime/aligned.h"
#include "simd/kernels.h"

namespace discern::kde {

constexpr std::size_t kChunk = 1024;
constexpr double kFar = std::numeric_limits<double>::max();

// Shares of the tolerance, for series and for the boxes that are skipped. Where there are no series
// the boxes have both. The rest covers rough exponentials and the mirror images that are left out.
constexpr double kSeriesShare = 0.4;
constexpr double kSkipShare = 0.4;

// A term may be this far, in squared distance, inside a sum's shift before the sum is rescaled.
constexpr double kShiftSlack = 20;

// The number scaled * exp(-shift / 2). A Gaussian sum keeps `shift` at about the least squared
// distance seen, so that nothing that matters underflows. Compact kernels leave it at 0.
struct Sum {
  double shift;
  double scaled;
  ErrorBudget budget;

  void lower_shift(double square) {
    if (square >= shift - kShiftSlack) return;
    const double factor = std::exp((square - shift) / 2);
    scaled *= factor;
    budget.rescale(factor);
    shift = square;
  }
  double log() const { return std::log(scaled) - shift / 2; }
};

// The squared distance beyond which all the weight there is would add less to a sum than a share
// of the tolerance allows.
class Cutoff {
 public:
  Cutoff(const Estimate& estimate, double share)
      : allowed_(share * estimate.tolerance / estimate.index.root()[kWeight]),
        square_(estimate.is_gaussian() ? HUGE_VAL : estimate.radius * estimate.radius),
        moves_(estimate.is_gaussian()) {}

  // An old cutoff errs on the safe side, so a logarithm is spent only on a real change.
  double operator()(const Sum& sum) {
    if (moves_ && (sum.shift != shift_ || sum.scaled > 1.25 * scaled_)) {
      shift_ = sum.shift;
      scaled_ = sum.scaled;
      square_ = shift_ - 2 * std::log(allowed_ * scaled_);
    }
    return square_;
  }

 private:
  double allowed_;
  double square_;
  bool moves_;
  double shift_ = kFar;
  double scaled_ = 0;
};

// Adds runs of points to the sums of queries.
class Adder {
 public:
  Adder(const Estimate& estimate, Team& team) : estimate_(estimate), team_(team) {}

  // With `folded`, a Gaussian kernel also counts those images of the query, in whitened units.
  void add(const simd::PointRun& run, const double* z, Sum& sum, Images* folded = nullptr) {
    for (std::size_t i = 0; i < run.count; i += kChunk) {
      const simd::PointRun chunk = run.slice(i, std::min(run.count, i + kChunk));
      add_chunk(chunk, kAllStrips, z, sum, folded);
    }
  }

  // May leave out the leaf's strips that are beyond the squared distance `farthest`.
  void add_leaf(const double* leaf, const simd::PointRun& run, const double* z, double farthest,
                Sum& sum) {
    const Index& index = estimate_.index;
    const bool has_strips = estimate_.is_gaussian() && run.dimension > 2 && leaf[kSeries] >= 0;
    if (!has_strips) return add(run, z, sum);
    require_intact(run.count <= kMostStripPoints, "nodes");
    const double* boxes = index.series_of(leaf, strip_boxes_size(run.dimension));
    add_chunk(run, kernels_.near_strips(boxes, run.dimension, z, farthest), z, sum, nullptr);
  }

  // Points that many queries will read are worth copying to aligned memory, until the next call.
  simd::PointRun stage(const simd::PointRun& run, std::size_t readers) {
    if (readers <= 4 || run.count > kChunk) return run;
    const std::size_t stride = round_up(run.count, simd::kPointPadding);
    staged_.resize(std::max(staged_.size(), stride * run.dimension));
    for (std::size_t j = 0; j < run.dimension; ++j) {
      std::copy_n(run.coordinates + j * run.stride, run.count, &staged_[j * stride]);
    }
    return {staged_.data(), run.weights, stride, run.dimension, run.count};
  }

  void count_work(std::size_t operations) {
    work_ += operations;
    if (work_ < 4000000) return;
    work_ = 0;
    team_.poll();
  }

 private:
  static constexpr std::uint64_t kAllStrips = ~std::uint64_t{0};

  // Only a Gaussian kernel that is not folded may leave out strips.
  void add_chunk(const simd::PointRun& chunk, std::uint64_t strips, const double* z, Sum& sum,
                 Images* folded) {
    count_work(chunk.count * chunk.dimension);
    strips &= ~(kAllStrips << ceil_div(chunk.count, simd::kPointPadding));
    const double least = kernels_.distances(chunk, strips, z, squares_.data());
    if (!(least < kFar)) return;
    if (!estimate_.is_gaussian()) {
      sum.scaled += kernels_.compact_sum(squares_.data(), chunk.weights, chunk.count,
                                         estimate_.profile, estimate_.radius);
      return;
    }
    for (std::size_t b = 0; folded != nullptr && b < folded->columns().size(); ++b) {
      const std::size_t j = folded->columns()[b];
      const std::vector<double>& images = folded->along(b);
      if (images.size() == 1) continue;
      kernels_.fold(chunk.coordinates + j * chunk.stride, chunk.count, z[j], &images[1],
                    images.size() - 1, squares_.data());
    }
    sum.lower_shift(least);
    const bool rough = simd::kRoughError <= 0.1 * estimate_.tolerance;
    sum.scaled += (rough ? kernels_.rough_gaussian_sum : kernels_.gaussian_sum)(
        squares_.data(), chunk.weights, strips, sum.shift);
  }

  const Estimate& estimate_;
  const simd::KdeKernels& kernels_ = simd::kernels().kde;
  Team& team_;
  std::size_t work_ = 0;
  AlignedVector<double> staged_;
  alignas(64) std::array<double, kChunk + simd::kPointPadding> squares_;
};

}  // namespace discern::kde
