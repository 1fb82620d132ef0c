#include "kde/bandwidth_pairs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "runtime/aligned.h"
#include "simd/kernels.h"

namespace discern::kde {
namespace {

using simd::kPointPadding;

constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

// The whitened points in padded, aligned columns, and the window of them that each scored point
// needs.
class Cloud {
 public:
  explicit Cloud(const Pairs& pairs)
      : pairs_(pairs),
        stride_(round_up(pairs.points.rows, kPointPadding) + kPointPadding + simd::kMostLanes),
        columns_(stride_ * pairs.points.cols) {
    pairs.whitening.apply(pairs.points, 0, pairs.points.rows, columns_.data(), stride_);
  }

  std::size_t stride() const { return stride_; }
  std::size_t dimension() const { return pairs_.points.cols; }

  AlignedVector<double> padded_weights() const {
    AlignedVector<double> weights(stride_);
    std::copy_n(pairs_.weights, pairs_.points.rows, weights.begin());
    return weights;
  }

  struct Window {
    std::size_t begin;
    simd::PointRun run;
  };

  Window around(std::size_t place, const double* weights) const {
    const double* axis = columns_.data();
    const double* end = axis + pairs_.points.rows;
    const double* first = std::lower_bound(axis, axis + place, axis[place] - pairs_.reach);
    const double* last = std::upper_bound(axis + place, end, axis[place] + pairs_.reach);
    const std::size_t begin = (first - axis) / simd::kMostLanes * simd::kMostLanes;
    return {begin, {axis + begin, weights + begin, stride_, dimension(), last - axis - begin}};
  }

  void read(std::size_t place, double* query) const {
    for (std::size_t j = 0; j < dimension(); ++j) query[j] = columns_[place + j * stride_];
  }

  // With each point's force the sum of slope * d over its pairs, the sum of slope * d d' is
  // points' * forces. A pair then takes time in proportion to the dimension, not to its square.
  std::vector<double> moment(const AlignedVector<double>& forces) const {
    const bool diagonal = pairs_.whitening.unmix == nullptr;
    const std::size_t count = diagonal ? 1 : dimension();
    std::vector<double> moment(dimension() * count);
    for (std::size_t j = 0; j < dimension(); j += count) {
      simd::kernels().mixture.add_inner_products({&columns_[j * stride_], stride_, count},
                                                 {&forces[j * stride_], stride_, count}, stride_, 1,
                                                 &moment[j], count);
    }
    return moment;
  }

  // Tasks take the scored points in turn. Each has sums as large as the points, so there are few.
  std::size_t task_count() const {
    const bool small = pairs_.scored_count * columns_.size() < 400000;
    return small ? 1 : std::clamp<std::size_t>(1000000 / columns_.size(), 2, 8);
  }

 private:
  const Pairs& pairs_;
  std::size_t stride_;
  AlignedVector<double> columns_;
};

// What one scored point adds to a score, before its weight.
struct RowScore {
  double value;
  double active;
  double slope_scale;
};

// Turns a row's squared distances to a window into slopes, given the weight of the other rows.
using ScoreRow = std::function<RowScore(double* squares, const simd::PointRun& window, double)>;

// For each owner, a list of its points.
struct Owned {
  explicit Owned(const Pairs& pairs) : first(pairs.points.rows, kNone), next(pairs.points.rows) {
    for (std::size_t i = 0; i < next.size(); ++i)
      next[i] = std::exchange(first[pairs.owners[i]], i);
  }

  std::vector<std::size_t> first;
  std::vector<std::size_t> next;
};

// One task's sums.
class Scorer {
 public:
  Scorer(const Pairs& pairs, const Cloud& cloud, const Owned& owned, const ScoreRow& score_row,
         bool with_moment)
      : forces(with_moment ? cloud.stride() * cloud.dimension() : 0),
        pairs_(pairs),
        cloud_(cloud),
        owned_(owned),
        score_row_(score_row),
        batch_(batch_size(pairs)),
        weights_(cloud.padded_weights()),
        squares_(batch_ * cloud.stride()),
        queries_(batch_ * cloud.dimension()),
        totals_(queries_.size()) {}

  // The rows of a batch must have the same window.
  static std::size_t batch_size(const Pairs& pairs) {
    return std::isinf(pairs.reach) ? simd::kPairBatch : 1;
  }

  // Adds the batch that begins with scored point `first`.
  void add(std::size_t first) {
    const simd::Kernels& kernels = simd::kernels();
    const std::size_t dimension = cloud_.dimension();
    const std::size_t count = std::min(batch_, pairs_.scored_count - first);
    const int* places = pairs_.scored + first;
    for (std::size_t q = 0; q < count; ++q) cloud_.read(places[q], &queries_[q * dimension]);
    const Cloud::Window window = cloud_.around(places[0], weights_.data());
    double* const squares = &squares_[window.begin];
    kernels.pairs.distances(window.run, queries_.data(), batch_, squares);
    std::array<double, simd::kPairBatch> scales{};
    for (std::size_t q = 0; q < count; ++q) {
      scales[q] = add_row(first + q, window, &squares_[q * cloud_.stride()]);
    }
    if (forces.empty()) return;
    std::fill(totals_.begin(), totals_.end(), 0.0);
    kernels.pairs.forces(window.run, queries_.data(), batch_, squares, scales.data(),
                         &forces[window.begin], totals_.data());
    for (std::size_t q = 0; q < count; ++q) {
      for (std::size_t j = 0; j < dimension; ++j) {
        forces[places[q] + j * cloud_.stride()] -= totals_[q * dimension + j];
      }
    }
  }

  Score score;
  AlignedVector<double> forces;

 private:
  // Leaves one of the point's rows out, with its mirror images. Returns the scale of its slopes.
  double add_row(std::size_t s, const Cloud::Window& window, double* squares) {
    const std::size_t first = owned_.first[pairs_.owners[pairs_.scored[s]]];
    for (std::size_t i = first; i != kNone; i = owned_.next[i]) {
      weights_[i] = pairs_.own_weights[s];
      if (weights_[i] == 0) squares[i] = std::numeric_limits<double>::max();
    }
    const RowScore row = score_row_(squares + window.begin, window.run, pairs_.other_weights[s]);
    for (std::size_t i = first; i != kNone; i = owned_.next[i]) weights_[i] = pairs_.weights[i];
    score.value += pairs_.score_weights[s] * row.value;
    score.active += pairs_.score_weights[s] * row.active;
    return pairs_.score_weights[s] * row.slope_scale;
  }

  const Pairs& pairs_;
  const Cloud& cloud_;
  const Owned& owned_;
  const ScoreRow& score_row_;
  std::size_t batch_;
  AlignedVector<double> weights_;
  AlignedVector<double> squares_;
  std::vector<double> queries_;
  std::vector<double> totals_;
};

Score leave_one_out(const Pairs& pairs, bool with_moment, Team& team, const ScoreRow& score_row) {
  const Cloud cloud(pairs);
  const Owned owned(pairs);
  const std::size_t batch = Scorer::batch_size(pairs);
  const std::size_t tasks = cloud.task_count();
  std::vector<Score> scores(tasks);
  std::vector<AlignedVector<double>> forces(tasks);
  team.for_each(tasks, [&](std::size_t task, std::size_t /*worker*/) {
    Scorer scorer(pairs, cloud, owned, score_row, with_moment);
    for (std::size_t b = task; b * batch < pairs.scored_count; b += tasks) {
      if (b / tasks % 16 == 15) team.poll();
      scorer.add(b * batch);
    }
    scores[task] = scorer.score;
    forces[task] = std::move(scorer.forces);
  });
  for (std::size_t task = 1; task < tasks; ++task) {
    scores[0].value += scores[task].value;
    scores[0].active += scores[task].active;
    for (std::size_t i = 0; i < forces[0].size(); ++i) forces[0][i] += forces[task][i];
  }
  if (with_moment) scores[0].moment = cloud.moment(forces[0]);
  return scores[0];
}

}  // namespace

Score likelihood_score(const Pairs& pairs, double log_floor, bool with_moment, Team& team) {
  const simd::Kernels& kernels = simd::kernels();
  const auto score_row = [&](double* squares, const simd::PointRun& run, double others) {
    double nearest = 0;
    double farthest = 0;
    kernels.kde.range(squares, run.count, &nearest, &farthest);
    const double sum = kernels.pairs.likelihood_terms(squares, run.weights, run.count, nearest);
    const double log_mean = std::log(sum) - std::log(others) - nearest / 2;
    const double excess = log_mean - log_floor;
    const double active = 1 / (1 + std::exp(-excess));
    const double value = std::max(log_mean, log_floor) + std::log1p(std::exp(-std::fabs(excess)));
    return RowScore{value, active, active > 0 ? active / sum : 0};
  };
  return leave_one_out(pairs, with_moment, team, score_row);
}

Score squared_error_score(const Pairs& pairs, double wide, bool with_moment, Team& team) {
  const simd::PairKernels& kernels = simd::kernels().pairs;
  const auto score_row = [&](double* squares, const simd::PointRun& run, double others) {
    const double sum = kernels.squared_error_terms(squares, run.weights, run.count, wide);
    return RowScore{sum / others, 1, 1 / others};
  };
  return leave_one_out(pairs, with_moment, team, score_row);
}

std::vector<double> pair_moments(const Pairs& pairs, Team& team) {
  const std::size_t dimension = pairs.points.cols;
  const std::size_t products = 1 + dimension * (dimension + 1) / 2;
  std::vector<double> moments(products * (products + 1) / 2 + 1);
  const Cloud cloud(pairs);
  const AlignedVector<double> weights = cloud.padded_weights();
  std::vector<AlignedVector<double>> sums(cloud.task_count());
  team.for_each(sums.size(), [&](std::size_t task, std::size_t /*worker*/) {
    sums[task].resize(moments.size() * simd::kMostLanes);
    std::vector<double> query(dimension);
    for (std::size_t s = task; s < pairs.scored_count; s += sums.size()) {
      if (s / sums.size() % 64 == 63) team.poll();
      const Cloud::Window window = cloud.around(pairs.scored[s], weights.data());
      cloud.read(pairs.scored[s], query.data());
      simd::kernels().pairs.moments(window.run, query.data(), pairs.score_weights[s],
                                    sums[task].data());
    }
  });
  for (const AlignedVector<double>& lanes : sums) {
    for (std::size_t i = 0; i < lanes.size(); ++i) moments[i / simd::kMostLanes] += lanes[i];
  }
  return moments;
}

}  // namespace discern::kde
