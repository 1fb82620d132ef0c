#include "mixture/latent_em.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

namespace discern {
namespace {

constexpr std::size_t kLeastSteps = 9;
constexpr std::size_t kMostSteps = 40;
constexpr std::size_t kRefittingSteps = 3;
// EM stops once a step gains less than this for each row.
constexpr double kLeastGain = 3e-3;
// Most rows have next to no share in most classes, and are left out of their sums.
constexpr double kLeastShare = 0.01;
// Each task has sums of its own, so their number is bounded.
constexpr std::size_t kMostTasks = 16;
constexpr std::size_t kLeastTaskBlocks = 32;
constexpr std::size_t kRows = ClassRows::kRows;

// One task's sums for every class. A class's rows wait until they fill a block for the kernels.
class ClassSums {
 public:
  ClassSums(const FittedClasses& model, const TrainingRows& rows)
      : rows_(rows),
        least_share_(std::min(kLeastShare, 0.5 / static_cast<double>(model.size()))),
        label_counts_(model.size() * rows.frequencies.size()),
        waiting_(model.size()),
        block_(2 * kRows * rows.dim),
        scratch_(2 * kRows * (rows.dim + 4)) {
    for (std::size_t k = 0; k < model.size(); ++k) {
      sums_.emplace_back(model.numbers.mean(k), rows.dim, false);
    }
  }

  void add_block(std::size_t b, double* shares) {
    const ClassRows& block = rows_.blocks[b];
    const simd::MixtureKernels& kernels = simd::kernels().mixture;
    for (std::size_t k = 0; k < sums_.size(); ++k) {
      double* const own = shares + k * block.padded;
      std::fill(own + block.count, own + block.padded, 0);
      Waiting& waiting = waiting_[k];
      waiting.count +=
          kernels.rows_above(own, block.padded, least_share_, b * kRows,
                             &waiting.rows[waiting.count], &waiting.shares[waiting.count]);
      if (waiting.count >= kRows) add_waiting(k);
    }
  }

  void flush() {
    for (std::size_t k = 0; k < sums_.size(); ++k) add_waiting(k);
  }

  void add(const ClassSums& other) {
    for (std::size_t k = 0; k < sums_.size(); ++k) sums_[k].add(other.sums_[k]);
    for (std::size_t i = 0; i < label_counts_.size(); ++i)
      label_counts_[i] += other.label_counts_[i];
  }

  ClassMoments finish() && {
    ClassMoments moments{{}, std::move(label_counts_)};
    for (MomentSums& sums : sums_) moments.numbers.push_back(std::move(sums).finish());
    return moments;
  }

 private:
  struct Waiting {
    // The arrays are written before they are read.
    Waiting() {}  // NOLINT(modernize-use-equals-default)
    std::size_t count = 0;
    std::array<std::uint32_t, 2 * kRows> rows;
    std::array<double, 2 * kRows> shares;
  };

  void add_waiting(std::size_t k) {
    Waiting& waiting = waiting_[k];
    const std::size_t dim = rows_.dim;
    const std::size_t count = std::exchange(waiting.count, 0);
    const std::size_t padded = round_up(count, simd::kMixtureRowStep);
    const std::size_t label_columns = rows_.label_columns;
    double* const block = block_.data();
    double* const counts = label_counts_.data() + k * rows_.frequencies.size();
    for (std::size_t i = 0; i < count; ++i) {
      const double* const row = rows_.numbers.data() + waiting.rows[i] * dim;
      for (std::size_t a = 0; a < dim; ++a) block[a * padded + i] = row[a];
      // Weights fade out towards the least share, so that rounding cannot tip a result.
      const double share = std::min(waiting.shares[i], 2 * (waiting.shares[i] - least_share_));
      waiting.shares[i] = share;
      const std::uint32_t* const labels = rows_.labels.data() + waiting.rows[i] * label_columns;
      for (std::size_t c = 0; c < label_columns; ++c) counts[labels[c]] += share;
    }
    std::fill(waiting.shares.begin() + count, waiting.shares.begin() + padded, 0);
    if (count > 0) sums_[k].add({block, padded, dim}, waiting.shares.data(), scratch_.data());
  }

  const TrainingRows& rows_;
  // Low enough that every row keeps half of its weight.
  double least_share_;
  std::vector<MomentSums> sums_;
  std::vector<double> label_counts_;
  std::vector<Waiting> waiting_;
  AlignedVector<double> block_;
  AlignedVector<double> scratch_;
};

// The E step. Returns the mean log-likelihood.
double expect(const FittedClasses& model, const TrainingRows& rows, Team& team,
              std::vector<Posterior::Workspace>& workspaces, ClassMoments& moments) {
  const ClassPosterior posterior(model.view());
  const std::size_t task_blocks =
      std::max(kLeastTaskBlocks, ceil_div(rows.blocks.size(), kMostTasks));
  std::vector<std::optional<ClassSums>> sums(ceil_div(rows.blocks.size(), task_blocks));
  std::vector<double> totals(sums.size());
  const auto add_rows = [&](std::size_t begin, std::size_t end, std::size_t worker) {
    ClassSums& own = sums[begin / task_blocks].emplace(model, rows);
    Posterior::Workspace& workspace = workspaces[worker];
    double total = 0;
    for (std::size_t b = begin; b < end; ++b) {
      team.poll();
      posterior.evaluate(rows.blocks[b], workspace);
      const double* const values = workspace.log_densities.data();
      total += std::reduce(values, values + rows.blocks[b].count);
      own.add_block(b, workspace.shares.data());
    }
    own.flush();
    totals[begin / task_blocks] = total;
  };
  team.for_blocks(rows.blocks.size(), task_blocks, add_rows);
  for (std::size_t task = 1; task < sums.size(); ++task) sums[0]->add(*sums[task]);
  moments = std::move(*sums[0]).finish();
  return std::accumulate(totals.begin(), totals.end(), 0.0) / static_cast<double>(rows.count);
}

// Widening at every step would compound, and merge the classes.
Shrinkage unwidened(Shrinkage shrinkage) {
  shrinkage.widening = 0;
  return shrinkage;
}

// Narrow classes about rows that are drawn at random.
FittedClasses random_start(const TrainingRows& rows, std::size_t classes, Random& random) {
  constexpr double kSd = 0.7;
  const std::size_t width = table_width(classes);
  FittedClasses model;
  model.numbers = {rows.dim,
                   true,
                   std::vector<double>(classes, 1.0),
                   {},
                   std::vector<double>(classes * rows.dim, kSd)};
  for (const double frequency : rows.frequencies) {
    model.log_table.insert(model.log_table.end(), width, frequency);
  }
  for (std::size_t k = 0; k < classes; ++k) {
    const std::size_t row = random.below(rows.count);
    const double* const numbers = rows.numbers.data() + row * rows.dim;
    model.numbers.means.insert(model.numbers.means.end(), numbers, numbers + rows.dim);
    for (std::size_t c = 0; c < rows.label_columns; ++c) {
      model.log_table[rows.labels[row * rows.label_columns + c] * width + k] += 3;
    }
  }
  simd::kernels().math.log(model.log_table.data(), model.log_table.size());
  return model;
}

}  // namespace

TrainingRows::TrainingRows(std::vector<ClassRows> parts, const std::vector<std::size_t>& levels)
    : blocks(std::move(parts)),
      dim(blocks.front().dim),
      label_columns(levels.size()),
      frequencies(std::accumulate(levels.begin(), levels.end(), std::size_t{0}), 0.5) {
  for (const ClassRows& block : blocks) {
    count += block.count;
    labels.insert(labels.end(), block.labels.begin(), block.labels.end());
    for (const std::uint32_t label : block.labels) ++frequencies[label];
    for (std::size_t i = 0; i < block.count; ++i) {
      for (std::size_t a = 0; a < dim; ++a) numbers.push_back(block.numbers[a * block.padded + i]);
    }
  }
  std::size_t label = 0;
  for (const std::size_t size : levels) {
    const double total = static_cast<double>(count) + 0.5 * static_cast<double>(size);
    for (std::size_t l = 0; l < size; ++l) frequencies[label++] /= total;
  }
}

FittedClasses refit_classes(FittedClasses model, const TrainingRows& rows,
                            const Shrinkage& shrinkage, Team& team) {
  std::vector<Posterior::Workspace> workspaces(team.size());
  ClassMoments moments;
  for (std::size_t step = 1; step <= kRefittingSteps; ++step) {
    expect(model, rows, team, workspaces, moments);
    model = shrunken_classes(moments, step < kRefittingSteps ? unwidened(shrinkage) : shrinkage,
                             rows.frequencies);
  }
  return model;
}

ClassMoments run_latent_em(const TrainingRows& rows, std::size_t classes,
                           const Shrinkage& shrinkage, Random& random, Team& team) {
  FittedClasses model = random_start(rows, classes, random);
  std::vector<Posterior::Workspace> workspaces(team.size());
  ClassMoments moments;
  double previous = 0;
  for (std::size_t step = 1;; ++step) {
    const double score = expect(model, rows, team, workspaces, moments);
    const bool settled = step >= kLeastSteps && score - previous < kLeastGain;
    if (settled || step == kMostSteps || classes == 1) return moments;
    previous = score;
    model = shrunken_classes(moments, unwidened(shrinkage), rows.frequencies);
  }
}

}  // namespace discern
