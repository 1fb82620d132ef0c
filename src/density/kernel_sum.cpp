#include "density/kernel_sum.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "density/kernel_images.h"
#include "density/kernel_pieces.h"
#include "density/kernel_series.h"
#include "density/kernel_strips.h"
#include "runtime/aligned.h"
#include "simd/kernels.h"

namespace discern::kde {
namespace {

constexpr std::size_t kChunk = 1024;
// Queries that are summed together.
constexpr std::size_t kBatch = 64;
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
      if (folded != nullptr || !add_directly(chunk, ~std::uint64_t{0}, z, sum)) {
        add_from_squares(chunk, z, sum, folded);
      }
    }
  }

  // May leave out the leaf's strips that are beyond the squared distance `farthest`.
  void add_leaf(const double* leaf, const simd::PointRun& run, const double* z, double farthest,
                Sum& sum) {
    const Index& index = estimate_.index;
    if (run.dimension <= 2 || !(leaf[kSeries] >= 0)) return add(run, z, sum);
    require_intact(run.count <= kMostStripPoints, "nodes");
    const double* boxes = index.series_of(leaf, strip_boxes_size(run.dimension));
    const std::uint64_t strips = kernels_.near_strips(boxes, run.dimension, z, farthest);
    if (!add_directly(run, strips, z, sum)) add_from_squares(run, z, sum, nullptr);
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
  // Fails unless the sum's shift suits these points.
  bool add_directly(const simd::PointRun& chunk, std::uint64_t strips, const double* z, Sum& sum) {
    count_work(chunk.count * chunk.dimension);
    if (!estimate_.is_gaussian() || sum.shift == kFar) return false;
    const bool rough = simd::kRoughError <= 0.1 * estimate_.tolerance;
    double least = kFar;
    const double part = kernels_.direct_sum(chunk, strips, z, sum.shift, rough, &least);
    if (!(least >= sum.shift - kShiftSlack)) return false;
    sum.scaled += part;
    return true;
  }

  void add_from_squares(const simd::PointRun& chunk, const double* z, Sum& sum, Images* folded) {
    count_work(chunk.count * chunk.dimension);
    const double least = kernels_.distances(chunk, z, squares_.data());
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
    sum.scaled += kernels_.gaussian_sum(squares_.data(), chunk.weights, chunk.count, sum.shift);
  }

  const Estimate& estimate_;
  const simd::KdeKernels& kernels_ = simd::kernels().kde;
  Team& team_;
  std::size_t work_ = 0;
  AlignedVector<double> staged_;
  alignas(64) std::array<double, kChunk + simd::kPointPadding> squares_;
};

// One query's walk of the tree, which takes nearer boxes first and uses their series.
class Walk {
 public:
  Walk(const Estimate& estimate, Adder& adder)
      : estimate_(estimate), index_(estimate.index), adder_(adder) {}

  // `share` is the part of the tolerance that the boxes skipped may take.
  void add(const double* z, double share, Sum& sum) {
    Cutoff cutoff(estimate_, share);
    stack_.assign(1, {index_.root(), index_.distance(index_.root(), z)});
    while (!stack_.empty()) {
      Visit visit = {stack_.back().node, stack_.back().square};
      stack_.pop_back();
      const double farthest = cutoff(sum);
      if (descend(visit, z, farthest, sum) && !add_by_series(visit, z, sum)) {
        adder_.add_leaf(visit.node, index_.run(visit.node), z, farthest, sum);
      }
    }
  }

 private:
  struct Visit {
    const double* node;
    double square;
  };

  // Moves down to the nearest leaf, stacking the other children that are in reach. Returns whether
  // it came to a leaf that is still to be summed.
  DISCERN_INLINE bool descend(Visit& visit, const double* z, double farthest, Sum& sum) {
    while (visit.square <= farthest && !add_by_moments(visit.node, z, sum)) {
      if (Index::is_leaf(visit.node)) return true;
      const Index::Children children = index_.children(visit.node);
      const double first = index_.distance(children.first, z);
      const double second = index_.distance(children.second, z);
      if (std::max(first, second) <= farthest) {
        Visit& other = stack_.emplace_back();
        other.node = second < first ? children.first : children.second;
        other.square = std::max(first, second);
      }
      visit = {second < first ? children.second : children.first, std::min(first, second)};
    }
    return false;
  }

  bool add_by_moments(const double* node, const double* z, Sum& sum) const {
    if (gaussian_) return false;
    const std::optional<double> part = piece_sum(index_, node, piece_, *z, estimate_.radius);
    sum.scaled += part.value_or(0);
    return part.has_value();
  }

  bool add_by_series(const Visit& leaf, const double* z, Sum& sum) const {
    if (!(leaf.node[kSeries] >= 0) || !gaussian_ || index_.points.dimension > 2) return false;
    // A sum that must be rescaled is tried on a copy, as the series may yet be turned down.
    Sum trial = sum;
    trial.lower_shift(leaf.square);
    const Approximation cell = series_density(index_, leaf.node, z, trial.shift);
    if (!trial.budget.accept(cell, trial.scaled)) return false;
    trial.scaled += cell.value;
    sum = trial;
    return true;
  }

  const Estimate& estimate_;
  const Index& index_;
  Adder& adder_;
  bool gaussian_ = estimate_.is_gaussian();
  Piece piece_ = profile_piece(estimate_.profile);
  std::vector<Visit> stack_;
};

// Some rows in whitened units, and their sums.
struct Queries {
  Queries(const Estimate& estimate, const MatrixView& x, std::size_t begin, std::size_t end)
      : dimension(x.cols),
        columns(kBatch * x.cols),
        rows((end - begin) * x.cols),
        sums(end - begin, {estimate.is_gaussian() ? kFar : 0, 0,
                           ErrorBudget(kSeriesShare * estimate.tolerance)}) {
    estimate.whitening.apply(x, begin, size(), columns.data(), kBatch);
    for (std::size_t i = 0; i < size(); ++i) {
      for (std::size_t j = 0; j < dimension; ++j) rows[i * dimension + j] = columns[j * kBatch + i];
    }
  }

  std::size_t size() const { return sums.size(); }
  const double* row(std::size_t i) const { return &rows[i * dimension]; }

  std::size_t dimension;
  std::vector<double> columns;
  std::vector<double> rows;
  std::vector<Sum> sums;
};

// Above two dimensions a query needs much of the tree, so the queries of a batch go through it
// together, and each leaf serves them from the first cache. The leaves come in a fixed order and
// each query has its own limits, so none affects another.
class Sweep {
 public:
  Sweep(const Estimate& estimate, Adder& adder, Queries& queries, double share)
      : index_(estimate.index),
        adder_(adder),
        queries_(queries),
        cutoffs_(queries.size(), {estimate, share}) {
    summed_.fill(-1);
    limits_.fill(-1);
  }

  // The nearest leaves hold much of a sum, which then says how far the rest can matter.
  void add() {
    for (std::size_t i = 0; i < queries_.size(); ++i) {
      limits_[i] = std::min(near_leaf(queries_.row(i)) + 2, cutoffs_[i](queries_.sums[i]));
    }
    add_within_limits();
    summed_ = limits_;
    for (std::size_t i = 0; i < queries_.size(); ++i) {
      limits_[i] = cutoffs_[i](queries_.sums[i]);
    }
    add_within_limits();
  }

 private:
  // The squared distance to a leaf that is about the nearest.
  double near_leaf(const double* z) const {
    const double* node = index_.root();
    while (!Index::is_leaf(node)) {
      const Index::Children children = index_.children(node);
      const bool first = index_.distance(children.first, z) <= index_.distance(children.second, z);
      node = first ? children.first : children.second;
    }
    return index_.distance(node, z);
  }

  void add_within_limits() {
    const simd::PointRun batch = {queries_.columns.data(), nullptr, kBatch, queries_.dimension,
                                  queries_.size()};
    std::array<double, kBatch> squares{};
    std::vector<const double*> stack = {index_.root()};
    while (!stack.empty()) {
      const double* node = stack.back();
      stack.pop_back();
      std::uint64_t near = simd::kernels().kde.near_box(
          batch, Index::lower(node), index_.upper(node), limits_.data(), squares.data());
      if (near == 0) continue;
      if (!Index::is_leaf(node)) {
        const Index::Children children = index_.children(node);
        stack.push_back(children.second);
        stack.push_back(children.first);
        continue;
      }
      const simd::PointRun run = adder_.stage(index_.run(node), __builtin_popcountll(near));
      for (; near != 0; near &= near - 1) {
        const std::size_t i = __builtin_ctzll(near);
        if (squares[i] <= summed_[i]) continue;
        Sum& sum = queries_.sums[i];
        adder_.add_leaf(node, run, queries_.row(i), cutoffs_[i](sum), sum);
        limits_[i] = std::min(limits_[i], cutoffs_[i](sum));
      }
    }
  }

  const Index& index_;
  Adder& adder_;
  Queries& queries_;
  std::vector<Cutoff> cutoffs_;
  // For each query, leaves within the first squared distance are done, and the second is due.
  std::array<double, kBatch> summed_;
  std::array<double, kBatch> limits_;
};

// One thread's sums.
class Summer {
 public:
  Summer(const Estimate& estimate, Team& team)
      : estimate_(estimate),
        index_(estimate.index),
        team_(team),
        adder_(estimate, team),
        walk_(estimate, adder_),
        images_(estimate) {}

  void evaluate(const MatrixView& x, std::size_t begin, std::size_t end, double* out) {
    Queries queries(estimate_, x, begin, end);
    const bool bounded = !images_.columns().empty();
    const bool flat = index_.node_count == 1 && index_.root()[kSeries] < 0;
    // Sums over images multiply with each bounded column. A product kernel needs none of them.
    const bool folds = bounded && flat && estimate_.is_gaussian() && estimate_.mix == nullptr;
    if (!folds) add_unreflected(queries, flat, bounded ? kSkipShare / 2 : kSkipShare);
    for (std::size_t i = 0; i < queries.size(); ++i) {
      const std::size_t row = begin + i;
      Sum& sum = queries.sums[i];
      if (!images_.is_inside(x, row)) {
        out[row] = -HUGE_VAL;
      } else if (folds) {
        out[row] = folded_log_mean(x, row, queries.row(i), sum);
      } else {
        out[row] = bounded && sum.shift < kFar ? reflected_log_mean(x, row, sum) : log_mean(sum);
      }
    }
  }

 private:
  double log_mean(const Sum& sum) const {
    return sum.shift == kFar ? -HUGE_VAL : sum.log() - log_weight_;
  }

  void add_unreflected(Queries& queries, bool flat, double share) {
    if (flat) return add_all_points(queries);
    if (queries.dimension > 2) return Sweep(estimate_, adder_, queries, share + kSeriesShare).add();
    for (std::size_t i = 0; i < queries.size(); ++i)
      walk_.add(queries.row(i), share, queries.sums[i]);
  }

  // Each chunk of points fits the first cache, and serves every query from there.
  void add_all_points(Queries& queries) {
    const simd::PointRun& points = index_.points;
    const std::size_t size =
        std::min(kChunk, round_up(3072 / points.dimension + 1, simd::kPointPadding));
    for (std::size_t begin = 0; begin < points.count; begin += size) {
      const simd::PointRun chunk =
          adder_.stage(points.slice(begin, std::min(points.count, begin + size)), queries.size());
      for (std::size_t i = 0; i < queries.size(); ++i)
        adder_.add(chunk, queries.row(i), queries.sums[i]);
    }
  }

  double folded_log_mean(const MatrixView& x, std::size_t row, const double* z, Sum& sum) {
    images_.list(x, row, HUGE_VAL);
    for (std::size_t b = 0; b < images_.columns().size(); ++b) {
      const std::size_t j = images_.columns()[b];
      for (double& image : images_.along(b)) {
        image = (image - estimate_.whitening.centre[j]) / estimate_.whitening.bandwidth[j];
      }
    }
    adder_.add(index_.points, z, sum, &images_);
    return log_mean(sum);
  }

  double reflected_log_mean(const MatrixView& x, std::size_t row, Sum& sum) {
    const bool gaussian = estimate_.is_gaussian();
    const double count =
        images_.list(x, row, gaussian ? images_.square_reach(log_mean(sum)) : HUGE_VAL);
    std::vector<double> z(x.cols);
    while (images_.next(z.data())) {
      adder_.count_work(100 * x.cols);
      walk_.add(z.data(), kSkipShare / 2 / count, sum);
    }
    const double value = log_mean(sum);
    if (!gaussian || images_.covers(images_.square_reach(value))) return value;
    return log_mean_over_far_images(estimate_, x, row, team_);
  }

  const Estimate& estimate_;
  const Index& index_;
  Team& team_;
  Adder adder_;
  Walk walk_;
  Images images_;
  double log_weight_ = std::log(index_.root()[kWeight]);
};

}  // namespace

void log_mean_profile(const Estimate& estimate, const MatrixView& x, double* out, Team& team) {
  const std::size_t block = estimate.index.points.count < 1000 ? 8 * kBatch : 2 * kBatch;
  team.expect(x.rows);
  team.for_blocks(x.rows, block, [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    Summer summer(estimate, team);
    for (std::size_t i = begin; i < end; i += kBatch) {
      summer.evaluate(x, i, std::min(end, i + kBatch), out);
    }
    team.advance(end - begin);
  });
}

}  // namespace discern::kde
