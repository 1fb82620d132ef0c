#include "density/bandwidth_pairs.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

#include "runtime/aligned.h"
#include "runtime/random.h"
#include "simd/kernels.h"

namespace discern::kde {
namespace {

using simd::kPointPadding;

constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

// The points in padded, aligned columns, and the window of them that each scored point needs.
class Cloud {
 public:
  explicit Cloud(const Pairs& pairs)
      : pairs_(pairs),
        stride_(round_up(pairs.points.rows, kPointPadding) + kPointPadding + simd::kMostLanes),
        columns_(stride_ * pairs.points.cols) {
    for (std::size_t j = 0; j < pairs.points.cols; ++j) {
      std::copy_n(pairs.points.column(j), pairs.points.rows, &columns_[j * stride_]);
    }
  }

  std::size_t stride() const { return stride_; }

  AlignedVector<double> padded_weights() const {
    AlignedVector<double> weights(stride_);
    std::copy_n(pairs_.weights, pairs_.points.rows, weights.begin());
    return weights;
  }

  struct Window {
    std::size_t begin;
    simd::PointRun run;
  };

  // Also writes the point's coordinates to `query`.
  Window around(std::size_t place, const double* weights, double* query) const {
    const MatrixView& x = pairs_.points;
    for (std::size_t j = 0; j < x.cols; ++j) query[j] = x(place, j);
    const double* first = std::lower_bound(x.data, x.data + place, query[0] - pairs_.reach);
    const double* last = std::upper_bound(x.data + place, x.data + x.rows, query[0] + pairs_.reach);
    const std::size_t begin = (first - x.data) / simd::kMostLanes * simd::kMostLanes;
    return {begin, {&columns_[begin], weights + begin, stride_, x.cols, last - x.data - begin}};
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

// `score_row(squares, window, other_weight)` turns a row's squared distances into slopes.
template <typename ScoreRow>
Score leave_one_out(const Pairs& pairs, bool with_forces, Team& team, const ScoreRow& score_row) {
  const std::size_t rows = pairs.points.rows;
  const std::size_t dimension = pairs.points.cols;
  const Cloud cloud(pairs);
  std::vector<std::size_t> first_owned(rows, kNone);
  std::vector<std::size_t> next_owned(rows);
  for (std::size_t i = 0; i < rows; ++i) {
    next_owned[i] = std::exchange(first_owned[pairs.owners[i]], i);
  }

  const simd::Kernels& kernels = simd::kernels();
  const std::size_t tasks = cloud.task_count();
  std::vector<Score> scores(tasks);
  std::vector<AlignedVector<double>> forces(tasks);
  team.for_each(tasks, [&](std::size_t task, std::size_t /*worker*/) {
    AlignedVector<double> weights = cloud.padded_weights();
    AlignedVector<double> squares(cloud.stride());
    std::vector<double> query(dimension);
    std::vector<double> total(dimension);
    forces[task].resize(with_forces ? cloud.stride() * dimension : 0);
    Score score;
    for (std::size_t s = task; s < pairs.scored_count; s += tasks) {
      if (s / tasks % 64 == 63) team.poll();
      const std::size_t place = pairs.scored[s];
      const std::size_t first = first_owned[pairs.owners[place]];
      const Cloud::Window window = cloud.around(place, weights.data(), query.data());
      kernels.kde.distances(window.run, query.data(), &squares[window.begin]);
      for (std::size_t i = first; i != kNone; i = next_owned[i]) {
        weights[i] = pairs.own_weights[s];
        if (weights[i] == 0) squares[i] = std::numeric_limits<double>::max();
      }
      const RowScore row = score_row(&squares[window.begin], window.run, pairs.other_weights[s]);
      for (std::size_t i = first; i != kNone; i = next_owned[i]) weights[i] = pairs.weights[i];

      const double weight = pairs.score_weights[s];
      score.value += weight * row.value;
      score.active += weight * row.active;
      if (!with_forces) continue;
      kernels.pairs.forces(window.run, query.data(), &squares[window.begin],
                           weight * row.slope_scale, &forces[task][window.begin], total.data());
      for (std::size_t j = 0; j < dimension; ++j) {
        forces[task][place + j * cloud.stride()] -= total[j];
      }
    }
    scores[task] = score;
  });

  Score score;
  score.forces.resize(with_forces ? rows * dimension : 0);
  for (std::size_t task = 0; task < tasks; ++task) {
    score.value += scores[task].value;
    score.active += scores[task].active;
    for (std::size_t j = 0; with_forces && j < dimension; ++j) {
      for (std::size_t i = 0; i < rows; ++i) {
        score.forces[i + j * rows] += forces[task][i + j * cloud.stride()];
      }
    }
  }
  return score;
}

std::uint64_t bits_of(double x) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &x, sizeof bits);
  return bits;
}

// Finds the place of a lattice point among those seen so far, by open addressing.
class Pool {
 public:
  void add(double first, double second, double weight) {
    std::size_t& slot = find(first, second);
    if (slot == kNone) {
      slot = pooled_.first.size();
      pooled_.first.push_back(first);
      pooled_.second.push_back(second);
      pooled_.weights.push_back(0);
      pooled_.squared_weights.push_back(0);
    }
    pooled_.weights[slot] += weight;
    pooled_.squared_weights[slot] += weight * weight;
    if (4 * pooled_.first.size() < slots_.size()) return;
    slots_.assign(2 * slots_.size(), kNone);
    for (std::size_t i = 0; i < pooled_.first.size(); ++i) {
      find(pooled_.first[i], pooled_.second[i]) = i;
    }
  }

  Pooled release() { return std::move(pooled_); }

 private:
  std::size_t& find(double first, double second) {
    for (std::uint64_t probe = mix_bits(bits_of(first) ^ (bits_of(second) >> 31U));; ++probe) {
      std::size_t& slot = slots_[probe & (slots_.size() - 1)];
      if (slot == kNone || (pooled_.first[slot] == first && pooled_.second[slot] == second)) {
        return slot;
      }
    }
  }

  std::vector<std::size_t> slots_ = std::vector<std::size_t>(4096, kNone);
  Pooled pooled_;
};

}  // namespace

Score likelihood_score(const Pairs& pairs, double log_floor, bool with_forces, Team& team) {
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
  return leave_one_out(pairs, with_forces, team, score_row);
}

Score squared_error_score(const Pairs& pairs, double wide, bool with_forces, Team& team) {
  const simd::PairKernels& kernels = simd::kernels().pairs;
  const auto score_row = [&](double* squares, const simd::PointRun& run, double others) {
    const double sum = kernels.squared_error_terms(squares, run.weights, run.count, wide);
    return RowScore{sum / others, 1, 1 / others};
  };
  return leave_one_out(pairs, with_forces, team, score_row);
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
      const Cloud::Window window = cloud.around(pairs.scored[s], weights.data(), query.data());
      simd::kernels().pairs.moments(window.run, query.data(), pairs.score_weights[s],
                                    sums[task].data());
    }
  });
  for (const AlignedVector<double>& lanes : sums) {
    for (std::size_t i = 0; i < lanes.size(); ++i) moments[i / simd::kMostLanes] += lanes[i];
  }
  return moments;
}

Pooled pool_on_lattice(const MatrixView& x, const double* weights, const MatrixView& transform) {
  // Adding 0 turns -0 into 0, which has other bits.
  const auto whole = [](double value) { return std::rint(value) + 0.0; };
  Pool pool;
  for (std::size_t i = 0; i < x.rows; ++i) {
    const double second = x.cols == 1 ? 0 : x(i, 0) * transform(0, 1) + x(i, 1) * transform(1, 1);
    pool.add(whole(x(i, 0) * transform(0, 0)), whole(second), weights[i]);
  }
  return pool.release();
}

}  // namespace discern::kde
