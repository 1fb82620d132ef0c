// The M step. Each estimate is pulled towards what the components have in
// common, as far as the differences between them look like noise.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "density/mixture_cholesky.h"
#include "density/mixture_em.h"

namespace discern {
namespace {

using Values = std::vector<double>;

double freedom(const Moments& moments) { return std::max(moments.count - 1, 0.01); }

// The most weight that a spread measured with these degrees of freedom may get. A few rows that
// happen to be close must not make a spike.
double most_trust(double freedom) { return -std::expm1(-freedom / 4); }

// How much further a new row is from a fitted Gaussian, in squared distance, than its own rows.
double stretch(double leverage) { return 1 / std::max(1 - leverage, 0.25); }

// Shrinks estimates, whose errors have the variances `noise`, towards their common mean. The
// variance between them is DerSimonian and Laird's. `limits` cap the trust in estimates below the
// mean. Returns each one's share of the parameters.
Values pool(Values& estimates, const Values& noise, const Values& limits, double rivals) {
  const std::size_t k = estimates.size();
  if (k == 1) return {1};
  const auto weighted_mean = [&](double between, double& total) {
    double sum = 0;
    total = 0;
    for (std::size_t j = 0; j < k; ++j) {
      sum += estimates[j] / (noise[j] + between);
      total += 1 / (noise[j] + between);
    }
    return sum / total;
  };
  double total = 0;
  double centre = weighted_mean(0, total);
  // Under noise alone the sum below is chi-squared, so its root is near sqrt(k - 1) with a variance
  // of 1/2. The largest of `rivals` such roots is higher by about sqrt(log rivals).
  const double chance = std::sqrt(static_cast<double>(k - 1)) + std::sqrt(std::log(rivals));
  double excess = -chance * chance;
  double scale = 1e-12 * total;
  for (std::size_t j = 0; j < k; ++j) {
    excess += (estimates[j] - centre) * (estimates[j] - centre) / noise[j];
    scale += std::max(1 - 1 / (noise[j] * total), 0.0) / noise[j];
  }
  const double between = std::max(excess / scale, 0.0);
  centre = weighted_mean(between, total);
  Values shares(k);
  for (std::size_t j = 0; j < k; ++j) {
    const double trust =
        std::min(between / (between + noise[j]), estimates[j] < centre ? limits[j] : 1);
    estimates[j] = centre + trust * (estimates[j] - centre);
    // Besides its own estimate, each takes part in the mean and in the variance between them. By
    // Stein's lemma the latter, where it is positive, costs two parameters when it is small.
    const double fitted = between > 0 ? 3 : 1;
    shares[j] = trust + fitted * (1 - trust) / ((noise[j] + between) * total);
  }
  return shares;
}

// pool() for variances, on the log scale, each an average over `columns` columns.
Values pool_variances(Values& variances, const std::vector<Moments>& moments, double columns,
                      double rivals) {
  Values noise(variances.size());
  Values limits(variances.size());
  for (std::size_t j = 0; j < variances.size(); ++j) {
    // About the variance of the log of a chi-squared variable.
    const double degrees = columns * freedom(moments[j]);
    noise[j] = 2 / degrees + 2 / (degrees * degrees);
    limits[j] = most_trust(freedom(moments[j]));
    variances[j] = std::log(variances[j]);
  }
  Values shares = pool(variances, noise, limits, rivals);
  for (double& variance : variances) variance = std::exp(variance);
  return shares;
}

Values blend(const Values& sample, const Values& target, double strength) {
  Values result(sample.size());
  const double own = 1 / (1 + strength);
  for (std::size_t i = 0; i < sample.size(); ++i) {
    result[i] = own * (sample[i] + strength * target[i]);
  }
  return result;
}

// The inverse of the covariance R'R, with the entries off the diagonal doubled, so that its inner
// product with an upper triangle is the trace of a product.
Values trace_weights(const Values& factor, std::size_t dim) {
  const Values inverse = invert_factor(factor.data(), dim);
  Values weights(dim * dim);
  for (std::size_t b = 0; b < dim; ++b) {
    for (std::size_t a = 0; a <= b; ++a) {
      weights[b * dim + a] = (a == b ? 1 : 2) * precision(inverse, dim, a, b);
    }
  }
  return weights;
}

double dot(const Values& a, const Values& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

// Chooses how far to pull the sample covariance of `rows` rows towards `target`, which itself
// spent `borrowed` parameters on those rows. The loss is -2 log density at a row that is left out.
// By the Sherman-Morrison formula, leaving it out stretches its squared distance, d on average,
// to about d / (1 - leverage).
Pull best_pull(const Values& sample, const Values& target, std::size_t dim, double rows,
               double borrowed, Team& team) {
  const auto judge = [&](double log_strength) {
    if (dim > 30) team.poll();
    Pull pull;
    pull.strength = std::exp(log_strength);
    const double trust = 1 / (1 + pull.strength);
    Values factor = blend(sample, target, pull.strength);
    const double log_determinant = factorise(factor.data(), dim);
    const double distance = std::max(dot(trace_weights(factor, dim), sample), 0.0);
    pull.leverage = trust * (distance + 1) / std::max(rows - 1, 0.01);
    const double room = std::max(1 - pull.leverage, 1e-3 / (1 + pull.leverage));
    pull.loss = log_determinant + distance / room + 2 * (1 - trust) * borrowed / rows;
    return pull;
  };
  // Golden-section search, which keeps `best` at the golden point between the two ends.
  double near = std::log(std::max(1 / most_trust(std::max(rows - 1, 0.01)) - 1, 1e-12));
  double far = std::log(1e3);
  Pull best = judge(near + 0.618 * (far - near));
  while (std::abs(far - near) > 0.7) {
    const double probe = near + 0.382 * (far - near);
    const Pull pull = judge(probe);
    if (pull.loss < best.loss) {
      far = std::log(best.strength);
      best = pull;
    } else {
      near = far;
      far = probe;
    }
  }
  return best;
}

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
    mixture_.weights.clear();
    mixture_.means.clear();
    mixture_.factors.clear();
    for (const Moments& moments : moments_) rows_ += moments.count;
    for (const Moments& moments : moments_) {
      mixture_.weights.push_back(moments.count / rows_);
      mixture_.means.insert(mixture_.means.end(), moments.mean.begin(), moments.mean.end());
      samples_.push_back(moments.covariance);
      for (std::size_t a = 0; a < dim_; ++a) samples_.back()[diagonal_place(a)] += blurs[a];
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
    Values pooled = pooled_covariance(Values(k_, 1));
    count(pooled_parameters(), stretch(state_.pooled_pull.leverage));
    factorise(pooled.data(), dim_);
    for (std::size_t j = 0; j < k_; ++j) append_factor(pooled);
    state_.stretches.assign(k_,
                            stretch(state_.pooled_pull.leverage + static_cast<double>(k_) / rows_));
  }

  // Each covariance is pulled towards a multiple of the pooled one, or towards a diagonal one.
  void fit_full() {
    count(static_cast<double>(k_) * p_, 1);
    const Values diagonal_shares = pool_columns();
    const Values pooled = pooled_covariance(geometric_sizes());
    Values sizes = sizes_relative_to(pooled);
    const Values size_shares = pool_variances(sizes, moments_, p_, 1);
    for (std::size_t j = 0; j < k_; ++j) {
      Values scaled = pooled;
      for (double& entry : scaled) entry *= sizes[j];
      const Values diagonal = diagonal_matrix(variances_[j]);
      Pull& pull = state_.pulls[j];
      // A component is part of the pooled covariance, in proportion to its weight.
      const double pooled_share = size_shares[j] + mixture_.weights[j] * pooled_parameters();
      if (retune_ || pull.strength < 0) {
        const double rows = moments_[j].count;
        pull = best_pull(samples_[j], scaled, dim_, rows, pooled_share, team_);
        pull.to_pooled = true;
        const Pull other = best_pull(samples_[j], diagonal, dim_, rows, diagonal_shares[j], team_);
        if (other.loss < pull.loss) pull = other;
      }
      Values covariance = blend(samples_[j], pull.to_pooled ? scaled : diagonal, pull.strength);
      factorise(covariance.data(), dim_);
      append_factor(covariance);

      const double trust = 1 / (1 + pull.strength);
      const double borrowed = pull.to_pooled ? pooled_share : diagonal_shares[j];
      count(trust * p_ * (p_ + 1) / 2 + (1 - trust) * borrowed, stretch(pull.leverage));
      state_.stretches.push_back(stretch(pull.leverage + 1 / moments_[j].count));
    }
  }

 private:
  std::size_t diagonal_place(std::size_t a) const { return mixture_.diagonal ? a : a * dim_ + a; }

  void count(double parameters, double factor) {
    state_.parameters += parameters;
    state_.optimism += parameters * factor;
  }

  double pooled_parameters() const {
    return p_ + p_ * (p_ - 1) / 2 / (1 + state_.pooled_pull.strength);
  }

  void append_factor(const Values& factor) {
    mixture_.factors.insert(mixture_.factors.end(), factor.begin(), factor.end());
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
        noise[j] = samples_[j][a] / freedom(moments_[j]);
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
    for (std::size_t a = 0; a < dim_; ++a) {
      for (std::size_t j = 0; j < k_; ++j) column[j] = samples_[j][diagonal_place(a)];
      const Values shares = pool_variances(column, moments_, 1, p_);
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
    const Values weights = trace_weights(pooled, dim_);
    Values sizes(k_);
    for (std::size_t j = 0; j < k_; ++j) {
      // Rounding can spoil the trace where columns are collinear. Its first term is a lower bound.
      sizes[j] = std::max(dot(weights, samples_[j]), samples_[j][0] / (pooled[0] * pooled[0])) / p_;
    }
    return sizes;
  }

  // The average of sample / size, pulled towards its own diagonal.
  Values pooled_covariance(const Values& sizes) {
    Values pooled(dim_ * dim_);
    double degrees = 0;
    for (std::size_t j = 0; j < k_; ++j) {
      const double weight = mixture_.weights[j] / sizes[j];
      for (std::size_t i = 0; i < pooled.size(); ++i) pooled[i] += weight * samples_[j][i];
      degrees += freedom(moments_[j]);
    }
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
  // Each component's blurred sample covariance, and its pooled variances.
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
