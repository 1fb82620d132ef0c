// The M step, for each structure of the covariances.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/cholesky.h"
#include "mixture/mixture_em.h"

namespace discern {
namespace {

using Values = std::vector<double>;

// How much further a new row is from a fitted Gaussian, in squared distance, than its own rows.
double stretch(double leverage) { return 1 / std::max(1 - leverage, 0.25); }

class Maximiser {
 public:
  Maximiser(const Values& blurs, bool retune, Team& team, MixtureState& state)
      : retune_(retune),
        team_(team),
        state_(state),
        moments_(state.moments),
        mixture_(state.mixture),
        k_(moments_.size()),
        dim_(blurs.size()),
        p_(static_cast<double>(dim_)) {
    mixture_.dim = dim_;
    mixture_.diagonal = state.covariance == Covariance::kDiagonal;
    mixture_.shared = state.covariance == Covariance::kShared;
    mixture_.weights.clear();
    mixture_.means.clear();
    mixture_.factors.clear();
    for (const Moments& moments : moments_) rows_ += moments.count;
    for (const Moments& moments : moments_) {
      mixture_.weights.push_back(moments.count / rows_);
      mixture_.means.insert(mixture_.means.end(), moments.mean.begin(), moments.mean.end());
      if (state.within.empty()) samples_.push_back(moments.covariance);
    }
    if (!state.within.empty()) samples_.push_back(state.within);
    for (Values& sample : samples_) {
      for (std::size_t a = 0; a < dim_; ++a) sample[diagonal_place(a)] += blurs[a];
    }
    state.pulls.resize(k_);
    state.stretches.clear();
    state.parameters = state.optimism = static_cast<double>(k_ - 1);
  }

  void fit_diagonal() {
    pool_means();
    const Values shares = pool_columns();
    for (std::size_t j = 0; j < k_; ++j) {
      for (const double variance : variances_[j]) mixture_.factors.push_back(std::sqrt(variance));
      const double factor = stretch((1 + 2 * shares[j] / p_) / moments_[j].count);
      count(shares[j], factor);
      state_.stretches.push_back(factor);
    }
  }

  void fit_shared() {
    count(static_cast<double>(k_) * p_, 1);
    mixture_.factors =
        pull_to_diagonal(samples_.size() == 1 ? samples_[0] : average_covariance(Values(k_, 1)));
    count(pooled_parameters(), stretch(state_.pooled_pull.leverage));
    factorise(mixture_.factors.data(), dim_);
    state_.stretches.assign(k_,
                            pulled_stretch(state_.pooled_pull, static_cast<double>(k_) / rows_));
  }

  // Each covariance is pulled towards a multiple of the pooled one, or towards a diagonal one.
  void fit_full() {
    count(static_cast<double>(k_) * p_, 1);
    const Values diagonal_shares = pool_columns();
    const Values pooled = pull_to_diagonal(average_covariance(geometric_sizes()));
    Values sizes = sizes_relative_to(pooled);
    Values pooled_shares = VariancePool(moments_, p_)(sizes, 1);
    mixture_.factors.resize(k_ * dim_ * dim_);
    const auto fit_component = [&](std::size_t j, std::size_t /*worker*/) {
      Values scaled = pooled;
      for (double& entry : scaled) entry *= sizes[j];
      const Values diagonal = diagonal_matrix(variances_[j]);
      Pull& pull = state_.pulls[j];
      // A component is part of the pooled covariance, in proportion to its weight.
      pooled_shares[j] += mixture_.weights[j] * pooled_parameters();
      if (retune_ || pull.strength < 0) {
        const double rows = moments_[j].count;
        pull = best_pull(samples_[j], scaled, dim_, rows, pooled_shares[j], team_);
        pull.to_pooled = true;
        const Pull other = best_pull(samples_[j], diagonal, dim_, rows, diagonal_shares[j], team_);
        if (other.loss < pull.loss) pull = other;
      }
      Values factor = blend(samples_[j], pull.to_pooled ? scaled : diagonal, pull.strength);
      factorise(factor.data(), dim_);
      std::copy(factor.begin(), factor.end(), &mixture_.factors[j * factor.size()]);
    };
    team_.for_each(k_, fit_component);
    for (std::size_t j = 0; j < k_; ++j) {
      const Pull& pull = state_.pulls[j];
      const double trust = 1 / (1 + pull.strength);
      const double borrowed = pull.to_pooled ? pooled_shares[j] : diagonal_shares[j];
      count(own_share(pull, moments_[j].count) * p_ * (p_ + 1) / 2 + (1 - trust) * borrowed,
            stretch(pull.leverage));
      state_.stretches.push_back(pulled_stretch(pull, 1 / moments_[j].count));
    }
  }

 private:
  std::size_t diagonal_place(std::size_t a) const { return mixture_.diagonal ? a : a * dim_ + a; }

  void count(double parameters, double factor) {
    state_.parameters += parameters;
    state_.optimism += parameters * factor;
  }

  // A low coverage makes a covariance cheaper and narrower. In a short and narrow table the
  // search would find groups that are flat by chance, so there it counts as 1.
  double coverage(const Pull& pull) const {
    const double size = std::max((rows_ * p_ - 500) / 1500, (p_ - 12) / 8);
    return std::pow(pull.coverage, std::clamp(size, 0.0, 1.0));
  }

  // The stretch of a covariance that has been pulled, with a mean that adds to the leverage. For
  // Gaussian rows the factor would be the coverage itself; its root allows for heavier tails.
  double pulled_stretch(const Pull& pull, double mean_leverage) const {
    return std::max(std::sqrt(coverage(pull)) * stretch(pull.leverage + mean_leverage), 1.0);
  }

  // The share of a covariance's free entries that its own rows determine. Rows that fill few
  // directions determine fewer, but a handful of them is too unsteady to be charged less.
  double own_share(const Pull& pull, double rows) const {
    return std::pow(coverage(pull), 2 * rows / (rows + 25)) / (1 + pull.strength);
  }

  double pooled_parameters() const {
    return p_ + p_ * (p_ - 1) / 2 * own_share(state_.pooled_pull, rows_);
  }

  Values diagonal_matrix(const Values& variances) const {
    Values matrix(dim_ * dim_);
    for (std::size_t a = 0; a < dim_; ++a) matrix[a * dim_ + a] = variances[a];
    return matrix;
  }

  // With this, a column on which the components agree costs two parameters in all.
  void pool_means() {
    // A lone column is not noise.
    if (dim_ == 1) return count(static_cast<double>(k_), 1);
    Values means(k_);
    Values noise(k_);
    const Values limits(k_, 1);
    for (std::size_t a = 0; a < dim_; ++a) {
      for (std::size_t j = 0; j < k_; ++j) {
        means[j] = moments_[j].mean[a];
        noise[j] = samples_[j][a] / freedom(moments_[j].count);
      }
      const Values shares = pool(means, noise, limits, p_);
      count(std::reduce(shares.begin(), shares.end()), 1);
      for (std::size_t j = 0; j < k_; ++j) {
        mixture_.means[j * dim_ + a] = means[j];
        samples_[j][a] += (means[j] - moments_[j].mean[a]) * (means[j] - moments_[j].mean[a]);
      }
    }
  }

  // Fills `variances_`, and returns the parameters that each component spends on them.
  Values pool_columns() {
    variances_.assign(k_, Values(dim_));
    Values totals(k_);
    Values column(k_);
    const VariancePool pool_variances(moments_, 1);
    for (std::size_t a = 0; a < dim_; ++a) {
      for (std::size_t j = 0; j < k_; ++j) column[j] = samples_[j][diagonal_place(a)];
      const Values shares = pool_variances(column, p_);
      for (std::size_t j = 0; j < k_; ++j) {
        variances_[j][a] = column[j];
        totals[j] += shares[j];
      }
    }
    return totals;
  }

  Values geometric_sizes() const {
    Values sizes(k_);
    for (std::size_t j = 0; j < k_; ++j) {
      for (const double variance : variances_[j]) sizes[j] += std::log(variance);
      sizes[j] = std::exp(sizes[j] / p_);
    }
    return sizes;
  }

  // tr(sample / pooled) / p for each component.
  Values sizes_relative_to(Values pooled) const {
    factorise(pooled.data(), dim_);
    const Values weights = Precision(pooled.data(), dim_).trace_weights();
    Values sizes(k_);
    for (std::size_t j = 0; j < k_; ++j) {
      const double trace =
          std::transform_reduce(weights.begin(), weights.end(), samples_[j].begin(), 0.0);
      // Rounding can spoil the trace where columns are collinear. Its first term is a lower bound.
      sizes[j] = std::max(trace, samples_[j][0] / (pooled[0] * pooled[0])) / p_;
    }
    return sizes;
  }

  // The average of sample / size.
  Values average_covariance(const Values& sizes) const {
    Values average(dim_ * dim_);
    for (std::size_t j = 0; j < k_; ++j) {
      const double weight = mixture_.weights[j] / sizes[j];
      for (std::size_t i = 0; i < average.size(); ++i) average[i] += weight * samples_[j][i];
    }
    return average;
  }

  Values pull_to_diagonal(const Values& pooled) {
    double degrees = 0;
    for (const Moments& moments : moments_) degrees += freedom(moments.count);
    Values variances(dim_);
    for (std::size_t a = 0; a < dim_; ++a) variances[a] = pooled[a * dim_ + a];
    const Values diagonal = diagonal_matrix(variances);
    Pull& pull = state_.pooled_pull;
    if (retune_ || pull.strength < 0) {
      pull = best_pull(pooled, diagonal, dim_, degrees + 1, p_, team_);
    }
    return blend(pooled, diagonal, pull.strength);
  }

  bool retune_;
  Team& team_;
  MixtureState& state_;
  const std::vector<Moments>& moments_;
  Mixture& mixture_;
  std::size_t k_;
  std::size_t dim_;
  double p_;
  double rows_ = 0;
  // Each component's blurred sample covariance, or their average alone, and its pooled variances.
  std::vector<Values> samples_;
  std::vector<Values> variances_;
};

}  // namespace

void maximise(const std::vector<double>& blurs, bool retune, Team& team, MixtureState& state) {
  Maximiser maximiser(blurs, retune, team, state);
  if (state.covariance == Covariance::kDiagonal) {
    maximiser.fit_diagonal();
  } else if (state.covariance == Covariance::kShared || state.moments.size() == 1) {
    maximiser.fit_shared();
  } else {
    maximiser.fit_full();
  }
}

}  // namespace discern
