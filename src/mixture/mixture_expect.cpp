// The E step.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "linalg/cholesky.h"
#include "mixture/mixture_em.h"
#include "runtime/normal.h"
#include "simd/kernels.h"

namespace discern {
namespace {

using Values = std::vector<double>;

// Blurring a row by independent errors of variances D lowers its expected log density under
// N(mean, S) by tr(D / S) / 2.
double blur_loss(const Mixture& mixture, std::size_t j, const Values& blurs) {
  std::optional<Precision> precision;
  if (!mixture.diagonal) precision.emplace(mixture.factor(j), mixture.dim);
  double trace = 0;
  for (std::size_t a = 0; a < mixture.dim; ++a) {
    trace += precision ? blurs[a] * precision->diagonal(a)
                       : blurs[a] / (mixture.pivot(j, a) * mixture.pivot(j, a));
  }
  return trace / 2;
}

Posterior blurred_posterior(const Mixture& mixture, const MixtureData& data) {
  Posterior posterior(mixture, data.has_gaps());
  const Values& blurs = data.blurs();
  if (std::reduce(blurs.begin(), blurs.end()) == 0) return posterior;
  for (std::size_t j = 0; j < mixture.size(); ++j) posterior.tilt(j, -blur_loss(mixture, j, blurs));
  return posterior;
}

// Under one covariance S, a row's log density in each component is linear in the row, but for a
// term -x'x / 2S that all share. Over the rows that term adds up to a trace, so a step costs no
// more for each row than with diagonal covariances.
class LinearPosterior {
 public:
  // Nothing where large terms would cancel: for far clusters, outliers and collinear columns.
  static std::optional<LinearPosterior> of(const Mixture& mixture, const MixtureData& data) {
    if (!mixture.shared || data.has_gaps() || !data.frequencies().empty()) return std::nullopt;
    const std::size_t dim = mixture.dim;
    const Precision precision(mixture.factor(0), dim);
    const Values weights = precision.trace_weights();
    const Moments& overall = data.overall();
    double size = 0;
    double trace =
        std::transform_reduce(weights.begin(), weights.end(), overall.covariance.begin(), 0.0);
    for (std::size_t a = 0; a < dim; ++a) {
      const std::size_t place = a * dim + a;
      size += weights[place] * (overall.covariance[place] + overall.mean[a] * overall.mean[a]);
      trace += weights[place] * data.blurs()[a];
    }
    if (!(size < 1e7)) return std::nullopt;
    return LinearPosterior(mixture, precision, overall.mean, trace);
  }

  void evaluate(const MixtureRows& rows, Posterior::Workspace& workspace) const {
    const simd::RowBlock x = rows.numbers;
    workspace.fit(mixture_, rows);
    const simd::MixtureKernels& kernels = simd::kernels().mixture;
    double* const terms = workspace.shares.data();
    kernels.linear_terms(x, {slopes_.data(), x.cols, constants_.size()}, constants_.data(), terms);
    kernels.normalise(terms, x.rows, constants_.size(), workspace.log_densities.data());
  }

 private:
  // With offsets from the overall mean, the shared term is taken at its average over the rows.
  LinearPosterior(const Mixture& mixture, const Precision& precision, const Values& centre,
                  double trace)
      : mixture_(mixture), slopes_(mixture.means.size()) {
    double common = -trace / 2;
    for (std::size_t a = 0; a < mixture.dim; ++a) {
      common -= std::log(mixture.pivot(0, a)) + kLogRootTwoPi;
    }
    for (std::size_t j = 0; j < mixture.size(); ++j) {
      double* const slope = &slopes_[j * mixture.dim];
      for (std::size_t a = 0; a < mixture.dim; ++a) slope[a] = mixture.mean(j)[a] - centre[a];
      precision.multiply(slope);
      double constant = common + std::log(mixture.weights[j]);
      for (std::size_t a = 0; a < mixture.dim; ++a) {
        constant -= slope[a] * (mixture.mean(j)[a] + centre[a]) / 2;
      }
      constants_.push_back(constant);
    }
  }

  MixtureView mixture_;
  Values slopes_;
  Values constants_;
};

// Each component's moments and counts of labels.
//
// Where few rows have a share in a component that is worth the products, those rows wait until
// they fill a block of their own.
class ComponentSums {
 public:
  ComponentSums(const Posterior& posterior, const MixtureData& data, const MixtureState& state)
      : posterior_(posterior),
        data_(data),
        // Low enough that every row keeps half of its weight.
        least_share_(std::min(state.least_share, 0.5 / static_cast<double>(state.mixture.size()))),
        label_counts_(state.mixture.size() * data.frequencies().size()) {
    const Mixture& mixture = state.mixture;
    sums_.reserve(mixture.size());
    for (std::size_t j = 0; j < mixture.size(); ++j) {
      sums_.emplace_back(mixture.mean(j), mixture.dim, mixture.diagonal);
    }
    if (least_share_ > kNoShare || (!mixture.diagonal && mixture.dim >= kColumnsToGather)) {
      waiting_.resize(mixture.size());
      gathered_.resize(kBlockRows * (2 * mixture.dim + 4));
    }
  }

  void add(std::size_t b, Posterior::Workspace& workspace) {
    const MixtureRows rows = data_.block(b);
    const simd::RowBlock x = workspace.completed.take(rows.numbers, rows.gaps);
    for (std::size_t j = 0; j < sums_.size(); ++j) {
      double* const shares = &workspace.shares[j * x.rows];
      if (!waiting_.empty() && rows.gaps.size() == 0 && let_wait(j, b, x.rows, shares)) continue;
      data_.weigh(b, shares);
      posterior_.completion().fill(j, rows.gaps, workspace.completed);
      posterior_.completion().add_covariances(j, rows.gaps, workspace.completed, shares,
                                              sums_[j].products());
      sums_[j].add(x, shares, workspace.scratch.data());
      for (std::size_t i = 0; rows.labels.cols > 0 && i < rows.labels.rows; ++i) {
        count_labels(j, b * kBlockRows + i, shares[i]);
      }
    }
  }

  void flush() {
    for (std::size_t j = 0; j < waiting_.size(); ++j) add_waiting(j);
  }

  void add(const ComponentSums& other) {
    for (std::size_t j = 0; j < sums_.size(); ++j) sums_[j].add(other.sums_[j]);
    for (std::size_t i = 0; i < label_counts_.size(); ++i) {
      label_counts_[i] += other.label_counts_[i];
    }
  }

  void finish(MixtureState& state) {
    const std::size_t labels = data_.frequencies().size();
    state.moments.resize(sums_.size());
    for (std::size_t j = 0; j < sums_.size(); ++j) {
      state.moments[j] = std::move(sums_[j]).finish();
      const double* const counts = label_counts_.data() + j * labels;
      state.moments[j].label_counts.assign(counts, counts + labels);
    }
    state.within.clear();
  }

 private:
  // From so many columns on, copying a row costs little beside its products.
  static constexpr std::size_t kColumnsToGather = 32;
  static constexpr std::size_t kBlockRows = MixtureData::kBlockRows;

  struct Waiting {
    // The arrays are written before they are read.
    Waiting() {}  // NOLINT(modernize-use-equals-default)
    std::size_t count = 0;
    std::array<std::uint32_t, 2 * kBlockRows> rows;
    std::array<double, 2 * kBlockRows> shares;
  };

  void count_labels(std::size_t j, std::size_t row, double share) {
    double* const counts = label_counts_.data() + j * data_.frequencies().size();
    for (const std::uint32_t label : data_.labels(row)) counts[label] += share;
  }

  // Lists the rows of a block that have a share in a component, unless most of them have.
  bool let_wait(std::size_t j, std::size_t b, std::size_t height, double* shares) {
    Waiting& waiting = waiting_[j];
    std::fill(shares + data_.rows_in(b), shares + height, 0.0);
    const std::size_t count = simd::kernels().mixture.rows_above(
        shares, height, least_share_, b * kBlockRows, &waiting.rows[waiting.count],
        &waiting.shares[waiting.count]);
    if (least_share_ <= kNoShare && 4 * count > 3 * height) return false;
    waiting.count += count;
    if (waiting.count >= kBlockRows / 2) add_waiting(j);
    return true;
  }

  void add_waiting(std::size_t j) {
    Waiting& waiting = waiting_[j];
    const std::size_t count = std::exchange(waiting.count, 0);
    for (std::size_t i = 0; i < count; ++i) {
      // Shares fade out towards the least, so that rounding cannot tip a result.
      double& share = waiting.shares[i];
      share = std::min(share, 2 * (share - least_share_)) * data_.weight(waiting.rows[i]);
      count_labels(j, waiting.rows[i], share);
    }
    std::fill_n(&waiting.shares[count], simd::kInnerProductStep, 0.0);
    for (std::size_t first = 0; first < count; first += kBlockRows) {
      const std::size_t size = std::min(kBlockRows, count - first);
      const std::size_t height = round_up(size, simd::kInnerProductStep);
      data_.gather(&waiting.rows[first], size, height, gathered_.data());
      sums_[j].add({gathered_.data(), height, data_.dim()}, &waiting.shares[first],
                   gathered_.data() + height * data_.dim());
    }
  }

  const Posterior& posterior_;
  const MixtureData& data_;
  double least_share_;
  std::vector<MomentSums> sums_;
  Values label_counts_;
  std::vector<Waiting> waiting_;
  // A block, and the scratch for its moments.
  AlignedVector<double> gathered_;
};

// Each component's count and mean. The covariance within them is the overall one less that of
// their means.
class MeanSums {
 public:
  MeanSums(const LinearPosterior& /*posterior*/, const MixtureData& data, const MixtureState& state)
      : data_(data), counts_(state.mixture.size()), sums_(state.mixture.means.size()) {}

  void add(std::size_t b, Posterior::Workspace& workspace) {
    const simd::RowBlock x = data_.block(b).numbers;
    double* const shares = workspace.shares.data();
    for (std::size_t j = 0; j < counts_.size(); ++j) data_.weigh(b, shares + j * x.rows);
    simd::kernels().mixture.add_inner_products({x.data, x.rows, x.cols},
                                               {shares, x.rows, counts_.size()}, x.rows, 1,
                                               sums_.data(), x.cols);
    for (std::size_t j = 0; j < counts_.size(); ++j) {
      counts_[j] += std::reduce(shares + j * x.rows, shares + (j + 1) * x.rows);
    }
  }

  void flush() {}

  void add(const MeanSums& other) {
    for (std::size_t j = 0; j < counts_.size(); ++j) counts_[j] += other.counts_[j];
    for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += other.sums_[i];
  }

  void finish(MixtureState& state) const {
    const std::size_t dim = data_.dim();
    state.within = data_.overall().covariance;
    Values offset(dim);
    for (std::size_t j = 0; j < counts_.size(); ++j) {
      const double count = std::max(counts_[j], 1e-12);
      Moments& moments = state.moments[j] = {count, Values(dim), {}};
      for (std::size_t a = 0; a < dim; ++a) {
        moments.mean[a] = sums_[j * dim + a] / count;
        offset[a] = moments.mean[a] - data_.overall().mean[a];
      }
      remove_spread(state.within, moments.count / data_.total_weight(), offset);
    }
  }

 private:
  const MixtureData& data_;
  Values counts_;
  Values sums_;
};

// Blocks for a task: enough work to repay handing it out and adding up its sums, of which there
// are at most 16 sets.
std::size_t blocks_per_task(const MixtureData& data, const MixtureState& state, bool has_products) {
  const Mixture& mixture = state.mixture;
  const std::size_t worthwhile = ceil_div(1024, mixture.means.size() + 16 * mixture.size());
  const std::size_t repaying = has_products ? ceil_div(data.dim(), 128) : 1;
  // Waiting rows need a long run of blocks to fill their own.
  const std::size_t filling = state.least_share > kNoShare ? 16 : 1;
  return std::max({worthwhile, repaying, filling, ceil_div(data.blocks(), 16)});
}

template <typename Sums, typename AnyPosterior>
void sum_over_rows(const AnyPosterior& posterior, const MixtureData& data, std::size_t task_blocks,
                   Team& team, MixtureState& state) {
  const Mixture& mixture = state.mixture;
  std::vector<std::optional<Sums>> sums(ceil_div(data.blocks(), task_blocks));
  Values log_likelihoods(sums.size());
  std::vector<Posterior::Workspace> workspaces(team.size());
  const auto add_blocks = [&](std::size_t begin, std::size_t end, std::size_t worker) {
    const std::size_t task = begin / task_blocks;
    Sums& own = sums[task].emplace(posterior, data, state);
    Posterior::Workspace& workspace = workspaces[worker];
    for (std::size_t b = begin; b < end; ++b) {
      if (mixture.factors.size() > 1000 || b % 64 == 63) team.poll();
      posterior.evaluate(data.block(b), workspace);
      log_likelihoods[task] += data.sum(b, workspace.log_densities.data());
      own.add(b, workspace);
    }
    own.flush();
  };
  team.for_blocks(data.blocks(), task_blocks, add_blocks);
  state.log_likelihood = std::accumulate(log_likelihoods.begin(), log_likelihoods.end(), 0.0);
  for (std::size_t task = 1; task < sums.size(); ++task) sums[0]->add(*sums[task]);
  sums[0]->finish(state);
}

template <typename AnyPosterior>
Membership assign_by(const AnyPosterior& posterior, const MixtureData& data, const Mixture& mixture,
                     Team& team) {
  const std::size_t k = mixture.size();
  Posterior::Workspace workspace;
  Membership members{std::vector<std::vector<std::uint32_t>>(k), std::vector<Values>(k), Values(k)};
  for (std::size_t b = 0; b < data.blocks(); ++b) {
    team.poll();
    const std::size_t height = data.block(b).numbers.rows;
    posterior.evaluate(data.block(b), workspace);
    for (std::size_t i = 0; i < data.rows_in(b); ++i) {
      const std::size_t row = b * MixtureData::kBlockRows + i;
      const double weight = data.weight(row);
      std::size_t best = 0;
      for (std::size_t j = 0; j < k; ++j) {
        const double share = workspace.shares[j * height + i];
        if (share > workspace.shares[best * height + i]) best = j;
        members.worth[j] += weight * (share < 0.01 ? share : -std::log(std::max(1 - share, 1e-12)));
      }
      members.rows[best].push_back(row);
      members.shares[best].push_back(workspace.shares[best * height + i]);
    }
  }
  for (std::size_t j = 0; j < k; ++j) {
    members.worth[j] += data.total_weight() * std::log1p(-mixture.weights[j]);
  }
  return members;
}

}  // namespace

void expect(const MixtureData& data, Team& team, MixtureState& state) {
  const Mixture& mixture = state.mixture;
  if (const std::optional<LinearPosterior> linear = LinearPosterior::of(mixture, data)) {
    sum_over_rows<MeanSums>(*linear, data, blocks_per_task(data, state, false), team, state);
  } else {
    sum_over_rows<ComponentSums>(blurred_posterior(mixture, data), data,
                                 blocks_per_task(data, state, !mixture.diagonal), team, state);
  }
}

MixtureData completed(const MixtureData& data, const Mixture& mixture, const Membership& members) {
  MixtureData result = data;
  const Completion completion(mixture);
  Completion::Workspace workspace;
  std::vector<std::size_t> owners(data.rows());
  for (std::size_t j = 0; j < mixture.size(); ++j) {
    for (const std::uint32_t row : members.rows[j]) owners[row] = j;
  }
  Random random(0, "completed rows");
  for (std::size_t b = 0; b < data.blocks(); ++b) {
    const MixtureRows rows = data.block(b);
    workspace.take(rows.numbers, rows.gaps);
    for (const Gap& gap : rows.gaps) {
      for (std::size_t i = gap.begin; i < gap.end; ++i) {
        const std::size_t row = b * MixtureData::kBlockRows + i;
        completion.draw(owners[row], {i, i + 1, gap.columns}, random, workspace);
        for (const std::size_t a : gap.columns) {
          result.at(row, a) = workspace.values[a * workspace.rows + i];
        }
      }
    }
  }
  return result;
}

Membership assign_rows(const MixtureData& data, const Mixture& mixture, Team& team) {
  const std::optional<LinearPosterior> linear = LinearPosterior::of(mixture, data);
  return linear ? assign_by(*linear, data, mixture, team)
                : assign_by(blurred_posterior(mixture, data), data, mixture, team);
}

}  // namespace discern
