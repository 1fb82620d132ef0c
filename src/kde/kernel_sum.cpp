#include "kde/kernel_sum.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kde/bandwidth_columns.h"
#include "kde/kernel_sweep.h"
#include "kde/kernel_walk.h"

namespace discern::kde {
namespace {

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

  // `own` is the sum for the row itself. The nearer images say how far others can matter.
  double reflected_log_mean(const MatrixView& x, std::size_t row, const Sum& own) {
    if (!estimate_.is_gaussian()) return with_images(images_.list(x, row, HUGE_VAL), own);
    const double value =
        with_images(images_.list(x, row, images_.square_reach(log_mean(own))), own);
    const double reach = images_.square_reach(value);
    if (images_.covers(reach)) return value;
    if (images_.most_within(reach) < std::min(5e4, static_cast<double>(index_.points.count))) {
      return with_images(images_.list(x, row, reach, true), own);
    }
    return log_mean_over_far_images(estimate_, x, row, team_);
  }

  // The log mean once the `count` listed images are added.
  double with_images(double count, Sum sum) {
    std::vector<double> z(index_.points.dimension);
    while (images_.next(z.data())) {
      adder_.count_work(100 * z.size());
      walk_.add(z.data(), kSkipShare / 2 / count, sum);
    }
    return log_mean(sum);
  }

  const Estimate& estimate_;
  const Index& index_;
  Team& team_;
  Adder adder_;
  Walk walk_;
  Images images_;
  double log_weight_ = std::log(index_.root()[kWeight]);
};

void sum_in_order(const Estimate& estimate, const MatrixView& x, double* out, Team& team) {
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

}  // namespace

// Above two dimensions, the queries of a batch share most of their leaves if they are neighbours.
void log_mean_profile(const Estimate& estimate, const MatrixView& x, double* out, Team& team) {
  const Index& index = estimate.index;
  if (x.cols <= 2 || index.node_count == 1 || x.rows <= kBatch) {
    return sum_in_order(estimate, x, out, team);
  }
  std::vector<double> places(x.rows);
  team.for_blocks(x.rows, 1024, [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    std::vector<double> z(x.cols);
    for (std::size_t i = begin; i < end; ++i) {
      estimate.whitening.apply(x, i, 1, z.data(), 1);
      places[i] = static_cast<double>(near_leaf(index, z.data()) - index.root());
    }
  });
  const std::vector<std::size_t> order = sorted_rows(places.data(), x.rows);
  std::vector<double> sorted(x.rows * x.cols);
  for (std::size_t j = 0; j < x.cols; ++j) {
    for (std::size_t i = 0; i < x.rows; ++i) sorted[j * x.rows + i] = x(order[i], j);
  }
  std::vector<double>& sums = places;
  sum_in_order(estimate, {sorted.data(), x.rows, x.cols}, sums.data(), team);
  for (std::size_t i = 0; i < x.rows; ++i) out[order[i]] = sums[i];
}

}  // namespace discern::kde
