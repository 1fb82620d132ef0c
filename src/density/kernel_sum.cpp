#include "density/kernel_sum.h"

#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "density/kernel_pieces.h"
#include "density/kernel_series.h"
#include "runtime/aligned.h"
#include "simd/kernels.h"

namespace discern::kde {
namespace {

using simd::Profile;

constexpr std::size_t kChunk = 1024;
constexpr double kFar = std::numeric_limits<double>::max();
// A Gaussian kernel falls below the rounding error of its peak this many bandwidths out.
constexpr double kNegligible = 9;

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

// One thread's sums. Of the tolerance, 40% goes to series, 40% to the boxes that are skipped, and
// the rest covers rough exponentials and the mirror images that are left out.
class Summer {
 public:
  Summer(const Estimate& estimate, Team& team)
      : estimate_(estimate),
        index_(estimate.index),
        dimension_(index_.points.dimension),
        gaussian_(estimate.profile == Profile::kGaussian),
        team_(team) {
    for (std::size_t j = 0; estimate.lower != nullptr && j < dimension_; ++j) {
      if (std::isfinite(estimate.lower[j]) || std::isfinite(estimate.upper[j])) {
        bounded_.push_back(j);
      }
    }
    images_.resize(bounded_.size());
    // Sums over images multiply with each bounded column. A product kernel needs none of them.
    folds_ = gaussian_ && estimate.whitening.unmix == nullptr && index_.node_count == 1 &&
             !bounded_.empty();
  }

  void evaluate(const MatrixView& x, std::size_t begin, std::size_t end, double* out) {
    const std::size_t count = end - begin;
    std::vector<double> z(count * dimension_);
    std::vector<Sum> sums(count, {gaussian_ ? kFar : 0, 0, ErrorBudget(0.4 * estimate_.tolerance)});
    for (std::size_t i = 0; i < count; ++i) {
      estimate_.whitening.apply(x, begin + i, 1, &z[i * dimension_], 1);
    }
    if (bounded_.empty() && index_.node_count == 1 && index_.root()[kSeries] < 0) {
      add_all_points(z, sums);
    } else {
      for (std::size_t i = 0; i < count; ++i) add_row(x, begin + i, &z[i * dimension_], sums[i]);
    }
    const double log_weight = std::log(index_.root()[kWeight]);
    for (std::size_t i = 0; i < count; ++i) {
      out[begin + i] = sums[i].shift == kFar ? -HUGE_VAL : sums[i].log() - log_weight;
    }
  }

 private:
  // Each chunk of points is copied to aligned memory that fits the first cache, and serves every
  // row from there.
  void add_all_points(const std::vector<double>& z, std::vector<Sum>& sums) {
    const std::size_t points = index_.points.count;
    const std::size_t size = std::min(kChunk, round_up(3072 / dimension_ + 1, simd::kPointPadding));
    const bool copies = sums.size() > 4;
    AlignedVector<double> copy(copies ? size * dimension_ : 0);
    for (std::size_t begin = 0; begin < points; begin += size) {
      simd::PointRun chunk = index_.slice(begin, std::min(points, begin + size));
      if (copies) {
        for (std::size_t j = 0; j < dimension_; ++j) {
          std::copy_n(chunk.coordinates + j * chunk.stride, chunk.count, &copy[j * size]);
        }
        chunk = {copy.data(), chunk.weights, size, dimension_, chunk.count};
      }
      for (std::size_t i = 0; i < sums.size(); ++i) add_chunk(chunk, &z[i * dimension_], sums[i]);
    }
  }

  void add_row(const MatrixView& x, std::size_t row, const double* z, Sum& sum) {
    for (const std::size_t j : bounded_) {
      if (x(row, j) < estimate_.lower[j] || x(row, j) > estimate_.upper[j]) return;
    }
    if (folds_) list_whitened_images(x, row);
    add_tree(z, bounded_.empty() ? 1 : 0.5, sum);
    if (!folds_ && !bounded_.empty() && sum.shift < kFar) add_images(x, row, sum);
  }

  // Visits nearer boxes first, and skips those so far that all the weight there is, put at that
  // distance, would add less than the tolerance allows. `share` is this query's part of that.
  void add_tree(const double* z, double share, Sum& sum) {
    const double allowed = 0.4 * share * estimate_.tolerance / index_.root()[kWeight];
    const auto cutoff = [&] {
      return gaussian_ ? sum.shift - 2 * std::log(allowed * sum.scaled)
                       : estimate_.radius * estimate_.radius;
    };
    double farthest = cutoff();
    double sum_at_cutoff = sum.scaled;
    stack_.assign(1, {index_.root(), index_.distance(index_.root(), z)});
    while (!stack_.empty()) {
      Visit visit = {stack_.back().node, stack_.back().square};
      stack_.pop_back();
      if (!descend(visit, z, farthest, sum)) continue;
      const double shift = sum.shift;
      add_leaf(visit, z, sum);
      // An old cutoff errs on the safe side, so a logarithm is spent only on a real change.
      if (sum.shift != shift || sum.scaled > 1.25 * sum_at_cutoff) {
        farthest = cutoff();
        sum_at_cutoff = sum.scaled;
      }
    }
  }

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

  void add_leaf(const Visit& leaf, const double* z, Sum& sum) {
    if (leaf.node[kSeries] >= 0 && gaussian_ && !folds_) {
      // A sum that must be rescaled is tried on a copy, as the series may yet be turned down.
      Sum trial = sum;
      trial.lower_shift(leaf.square);
      const Approximation cell = series_density(index_, leaf.node, z, trial.shift);
      if (trial.budget.accept(cell, trial.scaled)) {
        trial.scaled += cell.value;
        sum = trial;
        return;
      }
    }
    const std::size_t end = static_cast<std::size_t>(leaf.node[kEnd]);
    for (std::size_t i = static_cast<std::size_t>(leaf.node[kBegin]); i < end; i += kChunk) {
      add_chunk(index_.slice(i, std::min(end, i + kChunk)), z, sum);
    }
  }

  void add_chunk(const simd::PointRun& chunk, const double* z, Sum& sum) {
    count_work(chunk.count * dimension_);
    const double least = kernels_.distances(chunk, z, squares_.data());
    if (!(least < kFar)) return;
    if (!gaussian_) {
      sum.scaled += kernels_.compact_sum(squares_.data(), chunk.weights, chunk.count,
                                         estimate_.profile, estimate_.radius);
      return;
    }
    for (std::size_t b = 0; folds_ && b < bounded_.size(); ++b) {
      const std::size_t j = bounded_[b];
      if (images_[b].size() == 1) continue;
      kernels_.fold(chunk.coordinates + j * chunk.stride, chunk.count, z[j], &images_[b][1],
                    images_[b].size() - 1, squares_.data());
    }
    sum.lower_shift(least);
    const bool rough = simd::kRoughError <= 0.1 * estimate_.tolerance;
    sum.scaled += (rough ? kernels_.rough_gaussian_sum : kernels_.gaussian_sum)(
        squares_.data(), chunk.weights, chunk.count, sum.shift);
  }

  // Lists the value of the b-th bounded column, then its reflections back and forth between the
  // bounds, as far as `reach` bandwidths beyond them.
  void list_images(std::size_t b, double value, double reach) {
    const std::size_t j = bounded_[b];
    const double lower = estimate_.lower[j];
    const double upper = estimate_.upper[j];
    const double distance = reach * estimate_.whitening.bandwidth[j];
    std::vector<double>& images = images_[b];
    images.assign(1, value);
    double below = value - lower;
    double above = upper - value;
    while (true) {
      const bool has_below = below <= distance && std::isfinite(below);
      const bool has_above = above <= distance && std::isfinite(above);
      if (!has_below && !has_above) return;
      if (has_below) images.push_back(lower - below);
      if (has_above) images.push_back(upper + above);
      require_intact(images.size() < 100000, "bounds");
      below = std::exchange(above, below + (upper - lower)) + (upper - lower);
    }
  }

  // How many bandwidths past its bounds an image along a column can matter to an uncorrelated
  // kernel: any farther, and it is much farther from every point than the row itself is.
  double widest_reach(std::size_t j) const {
    return (estimate_.upper[j] - estimate_.lower[j]) / estimate_.whitening.bandwidth[j] +
           kNegligible;
  }

  void list_whitened_images(const MatrixView& x, std::size_t row) {
    for (std::size_t b = 0; b < bounded_.size(); ++b) {
      const std::size_t j = bounded_[b];
      list_images(b, x(row, j), widest_reach(j));
      for (double& image : images_[b]) {
        image = (image - estimate_.whitening.centre[j]) / estimate_.whitening.bandwidth[j];
      }
    }
  }

  // An image g bandwidths outside the bounds along any column is at least g from every point.
  void add_images(const MatrixView& x, std::size_t row, Sum& sum) {
    double reach = estimate_.radius;
    if (gaussian_) {
      const double log_share = sum.log() - std::log(index_.root()[kWeight]);
      const double margin = 3.0 * static_cast<double>(bounded_.size() + 1);
      reach = std::sqrt(2 * (margin - log_share - std::log(std::max(estimate_.tolerance, 1e-16))));
    }
    // With correlation a far image can be the nearest, so the search goes on to where a density
    // underflows.
    const double slack = estimate_.whitening.unmix == nullptr && gaussian_ ? 0 : 30;
    double count = 1;
    for (std::size_t b = 0; b < bounded_.size(); ++b) {
      list_images(b, x(row, bounded_[b]), std::min(reach, widest_reach(bounded_[b]) + slack));
      count *= static_cast<double>(images_[b].size());
    }
    if (count == 1) return;

    std::vector<double> image(dimension_);
    std::vector<double> z(dimension_);
    std::vector<std::size_t> choice(bounded_.size());
    for (std::size_t j = 0; j < dimension_; ++j) image[j] = x(row, j);
    while (next_image(choice, image)) {
      count_work(100 * dimension_);
      estimate_.whitening.apply({image.data(), 1, dimension_}, 0, 1, z.data(), 1);
      add_tree(z.data(), 0.5 / count, sum);
    }
  }

  // Steps through the combinations of the columns' images, as an odometer does.
  bool next_image(std::vector<std::size_t>& choice, std::vector<double>& image) const {
    for (std::size_t b = 0; b < bounded_.size(); ++b) {
      choice[b] = (choice[b] + 1) % images_[b].size();
      image[bounded_[b]] = images_[b][choice[b]];
      if (choice[b] > 0) return true;
    }
    return false;
  }

  void count_work(std::size_t operations) {
    work_ += operations;
    if (work_ < 4000000) return;
    work_ = 0;
    team_.poll();
  }

  const Estimate& estimate_;
  const Index& index_;
  const simd::KdeKernels& kernels_ = simd::kernels().kde;
  std::size_t dimension_;
  bool gaussian_;
  bool folds_ = false;
  Piece piece_ = profile_piece(estimate_.profile);
  Team& team_;
  std::size_t work_ = 0;
  std::vector<std::size_t> bounded_;
  std::vector<std::vector<double>> images_;
  std::vector<Visit> stack_;
  alignas(64) std::array<double, kChunk + simd::kPointPadding> squares_;
};

}  // namespace

void log_mean_profile(const Estimate& estimate, const MatrixView& x, double* out, Team& team) {
  const std::size_t block = estimate.index.points.count < 1000 ? 512 : 128;
  team.expect(x.rows);
  team.for_blocks(x.rows, block, [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    Summer(estimate, team).evaluate(x, begin, end, out);
    team.advance(end - begin);
  });
}

}  // namespace discern::kde
