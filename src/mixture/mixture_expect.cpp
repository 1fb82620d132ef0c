// The E step.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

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

Posterior blurred_posterior(const Mixture& mixture, const Values& blurs) {
  Posterior posterior(mixture);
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
    if (!mixture.shared) return std::nullopt;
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

  void evaluate(simd::RowBlock x, Posterior::Workspace& workspace) const {
    const simd::MixtureKernels& kernels = simd::kernels().mixture;
    double* const terms = workspace.shares.data();
    kernels.linear_terms(x, {slopes_.data(), x.cols, constants_.size()}, constants_.data(), terms);
    kernels.normalise(terms, x.rows, constants_.size(), workspace.log_densities.data());
  }

 private:
  // With offsets from the overall mean, the shared term is taken at its average over the rows.
  LinearPosterior(const Mixture& mixture, const Precision& precision, const Values& centre,
                  double trace)
      : slopes_(mixture.means.size()) {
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

  Values slopes_;
  Values constants_;
};

// Each component's moments.
class ComponentSums {
 public:
  explicit ComponentSums(const Mixture& mixture)
      : gathers_(!mixture.diagonal && mixture.dim >= 32) {
    sums_.reserve(mixture.size());
    for (std::size_t j = 0; j < mixture.size(); ++j) {
      sums_.emplace_back(mixture.mean(j), mixture.dim, mixture.diagonal);
    }
  }

  void add(simd::RowBlock x, Posterior::Workspace& workspace) {
    for (std::size_t j = 0; j < sums_.size(); ++j) {
      double* const shares = &workspace.shares[j * x.rows];
      sums_[j].add(gathers_ ? gather(x, shares) : x, shares, workspace.scratch.data());
    }
  }

  void add(const ComponentSums& other) {
    for (std::size_t j = 0; j < sums_.size(); ++j) sums_[j].add(other.sums_[j]);
  }

  void finish(const MixtureData& data, MixtureState& state) {
    for (std::size_t j = 0; j < sums_.size(); ++j) {
      state.moments[j] = std::move(sums_[j]).finish(data.row_weight());
    }
    state.within.clear();
  }

 private:
  // In many columns most rows have no share in a component, and copying the others costs little
  // beside their products. Moves the shares to match.
  simd::RowBlock gather(simd::RowBlock x, double* shares) {
    std::array<std::size_t, MixtureData::kBlockRows> places{};
    const auto counts = [](double share) { return share > 1e-12; };
    const std::size_t rows =
        round_up(std::count_if(shares, shares + x.rows, counts), simd::kInnerProductStep);
    if (4 * rows > 3 * x.rows) return x;
    std::size_t count = 0;
    for (std::size_t i = 0; i < x.rows; ++i) {
      if (!counts(shares[i])) continue;
      places[count] = i;
      shares[count++] = shares[i];
    }
    std::fill(shares + count, shares + rows, 0.0);
    gathered_.resize(std::max(gathered_.size(), rows * x.cols));
    for (std::size_t a = 0; a < x.cols; ++a) {
      for (std::size_t i = 0; i < rows; ++i)
        gathered_[a * rows + i] = x.data[a * x.rows + places[i]];
    }
    return {gathered_.data(), rows, x.cols};
  }

  bool gathers_;
  AlignedVector<double> gathered_;
  std::vector<MomentSums> sums_;
};

// Each component's count and mean. The covariance within them is the overall one less that of
// their means.
class MeanSums {
 public:
  explicit MeanSums(const Mixture& mixture)
      : counts_(mixture.size()), sums_(mixture.means.size()) {}

  void add(simd::RowBlock x, Posterior::Workspace& workspace) {
    const double* const shares = workspace.shares.data();
    simd::kernels().mixture.add_inner_products({x.data, x.rows, x.cols},
                                               {shares, x.rows, counts_.size()}, x.rows, 1,
                                               sums_.data(), x.cols);
    for (std::size_t j = 0; j < counts_.size(); ++j) {
      counts_[j] += std::reduce(shares + j * x.rows, shares + (j + 1) * x.rows);
    }
  }

  void add(const MeanSums& other) {
    for (std::size_t j = 0; j < counts_.size(); ++j) counts_[j] += other.counts_[j];
    for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += other.sums_[i];
  }

  void finish(const MixtureData& data, MixtureState& state) const {
    const std::size_t dim = data.dim();
    state.within = data.overall().covariance;
    Values offset(dim);
    for (std::size_t j = 0; j < counts_.size(); ++j) {
      const double count = std::max(counts_[j], 1e-12);
      Moments& moments = state.moments[j] = {count * data.row_weight(), Values(dim), {}};
      for (std::size_t a = 0; a < dim; ++a) {
        moments.mean[a] = sums_[j * dim + a] / count;
        offset[a] = moments.mean[a] - data.overall().mean[a];
      }
      remove_spread(state.within, moments.count / data.total_weight(), offset);
    }
  }

 private:
  Values counts_;
  Values sums_;
};

// Blocks for a task: enough work to repay handing it out and adding up its sums, of which there
// are at most 16 sets.
std::size_t blocks_per_task(const MixtureData& data, const Mixture& mixture, bool has_products) {
  const std::size_t worthwhile = ceil_div(1024, mixture.means.size() + 16 * mixture.size());
  const std::size_t repaying = has_products ? ceil_div(data.dim(), 128) : 1;
  return std::max({worthwhile, repaying, ceil_div(data.blocks(), 16)});
}

template <typename Sums, typename AnyPosterior>
void sum_over_rows(const AnyPosterior& posterior, const MixtureData& data, std::size_t task_blocks,
                   Team& team, MixtureState& state) {
  const Mixture& mixture = state.mixture;
  std::vector<std::optional<Sums>> sums(ceil_div(data.blocks(), task_blocks));
  Values log_likelihoods(sums.size());
  std::vector<std::optional<Posterior::Workspace>> workspaces(team.size());
  const auto add_blocks = [&](std::size_t begin, std::size_t end, std::size_t worker) {
    const std::size_t task = begin / task_blocks;
    sums[task].emplace(mixture);
    if (!workspaces[worker]) workspaces[worker].emplace(mixture, data.block(0).rows);
    Posterior::Workspace& workspace = *workspaces[worker];
    for (std::size_t b = begin; b < end; ++b) {
      if (mixture.factors.size() > 1000 || b % 64 == 63) team.poll();
      const simd::RowBlock x = data.block(b);
      posterior.evaluate(x, workspace);
      const double* const values = workspace.log_densities.data();
      log_likelihoods[task] += std::reduce(values, values + data.rows_in(b));
      for (std::size_t j = 0; j < mixture.size(); ++j) {
        double* const shares = &workspace.shares[j * x.rows];
        std::fill(shares + data.rows_in(b), shares + x.rows, 0.0);
      }
      sums[task]->add(x, workspace);
    }
  };
  team.for_blocks(data.blocks(), task_blocks, add_blocks);
  state.log_likelihood =
      data.row_weight() * std::accumulate(log_likelihoods.begin(), log_likelihoods.end(), 0.0);
  for (std::size_t task = 1; task < sums.size(); ++task) sums[0]->add(*sums[task]);
  sums[0]->finish(data, state);
}

template <typename AnyPosterior>
Membership assign_by(const AnyPosterior& posterior, const MixtureData& data, const Mixture& mixture,
                     Team& team) {
  const std::size_t k = mixture.size();
  Posterior::Workspace workspace(mixture, data.block(0).rows);
  Membership members{std::vector<std::vector<std::size_t>>(k), std::vector<Values>(k), Values(k)};
  for (std::size_t b = 0; b < data.blocks(); ++b) {
    team.poll();
    const simd::RowBlock x = data.block(b);
    posterior.evaluate(x, workspace);
    for (std::size_t i = 0; i < data.rows_in(b); ++i) {
      std::size_t best = 0;
      for (std::size_t j = 0; j < k; ++j) {
        const double share = workspace.shares[j * x.rows + i];
        if (share > workspace.shares[best * x.rows + i]) best = j;
        members.worth[j] += share < 0.01 ? share : -std::log(std::max(1 - share, 1e-12));
      }
      members.rows[best].push_back(b * MixtureData::kBlockRows + i);
      members.shares[best].push_back(workspace.shares[best * x.rows + i]);
    }
  }
  for (std::size_t j = 0; j < k; ++j) {
    members.worth[j] += static_cast<double>(data.rows()) * std::log1p(-mixture.weights[j]);
  }
  return members;
}

}  // namespace

void expect(const MixtureData& data, Team& team, MixtureState& state) {
  const Mixture& mixture = state.mixture;
  if (const std::optional<LinearPosterior> linear = LinearPosterior::of(mixture, data)) {
    sum_over_rows<MeanSums>(*linear, data, blocks_per_task(data, mixture, false), team, state);
  } else {
    sum_over_rows<ComponentSums>(blurred_posterior(mixture, data.blurs()), data,
                                 blocks_per_task(data, mixture, !mixture.diagonal), team, state);
  }
}

Membership assign_rows(const MixtureData& data, const Mixture& mixture, Team& team) {
  const std::optional<LinearPosterior> linear = LinearPosterior::of(mixture, data);
  return linear ? assign_by(*linear, data, mixture, team)
                : assign_by(blurred_posterior(mixture, data.blurs()), data, mixture, team);
}

}  // namespace discern
