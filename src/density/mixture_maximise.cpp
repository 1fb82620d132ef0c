// The M step, by empirical Bayes: each estimate is pulled towards what the components have in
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

// A fitted variance flatters its own rows by more than AIC's one nat when they are few.
double small_sample_factor(double rows, double dim) {
  return rows / std::max(rows - dim - 2, rows / 4);
}

// Shrinks estimates, whose errors have the variances `noise`, towards their common mean. The
// variance between them is DerSimonian and Laird's. Returns each one's share of the parameters.
Values pool(Values& estimates, const Values& noise, const Values& limits) {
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
  double excess = 1 - static_cast<double>(k);
  double scale = 1e-12 * total;
  for (std::size_t j = 0; j < k; ++j) {
    excess += (estimates[j] - centre) * (estimates[j] - centre) / noise[j];
    scale += std::max(1 - 1 / (noise[j] * total), 0.0) / noise[j];
  }
  const double between = std::max(excess / scale, 0.0);
  centre = weighted_mean(between, total);
  Values shares(k);
  for (std::size_t j = 0; j < k; ++j) {
    const double trust = std::min(between / (between + noise[j]), limits[j]);
    estimates[j] = centre + trust * (estimates[j] - centre);
    shares[j] = trust + (1 - trust) / ((noise[j] + between) * total);
  }
  return shares;
}

// pool() for variances, on the log scale, each an average over `columns` columns.
Values pool_variances(Values& variances, const std::vector<Moments>& moments, double columns) {
  Values noise(variances.size());
  Values limits(variances.size());
  for (std::size_t j = 0; j < variances.size(); ++j) {
    // About the variance of the log of a chi-squared variable.
    const double degrees = columns * freedom(moments[j]);
    noise[j] = 2 / degrees + 2 / (degrees * degrees);
    limits[j] = most_trust(freedom(moments[j]));
    variances[j] = std::log(variances[j]);
  }
  Values shares = pool(variances, noise, limits);
  for (double& variance : variances) variance = std::exp(variance);
  return shares;
}

// Stirling's series, since std::lgamma() writes to a global.
double log_gamma(double x) {
  double product = 1;
  for (; x < 6; x += 1) product *= x;
  return (x - 0.5) * std::log(x) - x + (1 - 1 / (30 * x * x)) / (12 * x) - std::log(product);
}

Values blend(const Values& sample, const Values& target, double strength) {
  Values result(sample.size());
  const double own = 1 / (1 + strength);
  for (std::size_t i = 0; i < sample.size(); ++i) {
    result[i] = own * (sample[i] + strength * target[i]);
  }
  return result;
}

struct Evidence {
  double strength;
  double value;
};

// The strength that maximises the marginal likelihood of a sample covariance, under an inverse
// Wishart prior whose mean is `target` and which weighs as much as strength * freedom rows.
Evidence best_strength(const Values& sample, const Values& target, std::size_t dim, double freedom,
                       Team& team) {
  const double p = static_cast<double>(dim);
  const double target_log_determinant = factorise(Values(target).data(), dim);
  const auto evidence = [&](double log_strength) {
    if (dim > 30) team.poll();
    const double strength = std::exp(log_strength);
    const double prior = strength * freedom + p + 1;
    const double log_determinant = factorise(blend(sample, target, strength).data(), dim);
    double value = prior / 2 * (target_log_determinant + p * log_strength) -
                   (prior + freedom) / 2 * (log_determinant + p * std::log1p(strength));
    for (std::size_t a = 0; a < dim; ++a) {
      const double half = (prior - static_cast<double>(a)) / 2;
      value += log_gamma(half + freedom / 2) - log_gamma(half);
    }
    return value;
  };
  // Golden-section search, which keeps `inner` as the best point between the two ends.
  double near = std::log(std::max(1 / most_trust(freedom) - 1, 1e-12));
  double far = std::log(1e3);
  double inner = near + 0.618 * (far - near);
  double best = evidence(inner);
  while (std::abs(far - near) > 0.5) {
    const double probe = near + 0.382 * (far - near);
    const double value = evidence(probe);
    if (value > best) {
      far = inner;
      inner = probe;
      best = value;
    } else {
      near = far;
      far = probe;
    }
  }
  return {std::exp(inner), best};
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
    state.parameters = state.optimism = static_cast<double>(k_ - 1);
  }

  void fit_diagonal() {
    pool_means();
    const Values shares = pool_columns();
    for (std::size_t j = 0; j < k_; ++j) {
      for (const double variance : variances_[j]) mixture_.factors.push_back(std::sqrt(variance));
      count(shares[j], small_sample_factor(moments_[j].count, 1));
    }
  }

  void fit_shared() {
    count(static_cast<double>(k_) * p_, 1);
    Values pooled = pooled_covariance(Values(k_, 1));
    count_pooled(1);
    factorise(pooled.data(), dim_);
    for (std::size_t j = 0; j < k_; ++j) append_factor(pooled);
  }

  // Each covariance is pulled towards a multiple of the pooled one, or towards a diagonal one.
  void fit_full() {
    count(static_cast<double>(k_) * p_, 1);
    const Values diagonal_shares = pool_columns();
    const Values pooled = pooled_covariance(geometric_sizes());
    Values sizes = sizes_relative_to(pooled);
    const Values size_shares = pool_variances(sizes, moments_, p_);
    double pooled_use = 0;
    for (std::size_t j = 0; j < k_; ++j) {
      Values scaled = pooled;
      for (double& entry : scaled) entry *= sizes[j];
      const Values diagonal = diagonal_matrix(variances_[j]);
      Pull& pull = state_.pulls[j];
      if (retune_ || pull.strength < 0) pull = choose_pull(j, scaled, diagonal);
      Values covariance = blend(samples_[j], pull.to_pooled ? scaled : diagonal, pull.strength);
      factorise(covariance.data(), dim_);
      append_factor(covariance);

      const double trust = 1 / (1 + pull.strength);
      const double borrowed = pull.to_pooled ? size_shares[j] : diagonal_shares[j];
      count(trust * p_ * (p_ + 1) / 2 + (1 - trust) * borrowed,
            small_sample_factor(moments_[j].count / trust, p_));
      if (pull.to_pooled) pooled_use += (1 - trust) * mixture_.weights[j];
    }
    count_pooled(pooled_use);
  }

 private:
  std::size_t diagonal_place(std::size_t a) const { return mixture_.diagonal ? a : a * dim_ + a; }

  void count(double parameters, double factor) {
    state_.parameters += parameters;
    state_.optimism += parameters * factor;
  }

  void count_pooled(double use) {
    const double trust = 1 / (1 + state_.pooled_pull.strength);
    count(use * (p_ + trust * p_ * (p_ - 1) / 2), small_sample_factor(rows_ / trust, p_));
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
      const Values shares = pool(means, noise, limits);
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
      const Values shares = pool_variances(column, moments_, 1);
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
    const Values inverse = invert_factor(pooled.data(), dim_);
    Values sizes(k_);
    for (std::size_t b = 0; b < dim_; ++b) {
      for (std::size_t a = 0; a <= b; ++a) {
        const double weight = (a == b ? 1 : 2) * precision(inverse, dim_, a, b) / p_;
        for (std::size_t j = 0; j < k_; ++j) sizes[j] += weight * samples_[j][b * dim_ + a];
      }
    }
    // Rounding can spoil the trace where columns are collinear.
    for (std::size_t j = 0; j < k_; ++j) {
      sizes[j] = std::max(sizes[j], samples_[j][0] * inverse[0] * inverse[0] / p_);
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
    double& strength = state_.pooled_pull.strength;
    if (retune_ || strength < 0) {
      strength = best_strength(pooled, diagonal, dim_, degrees, team_).strength;
    }
    return blend(pooled, diagonal, strength);
  }

  Pull choose_pull(std::size_t j, const Values& pooled, const Values& diagonal) const {
    const double degrees = freedom(moments_[j]);
    const Evidence to_pooled = best_strength(samples_[j], pooled, dim_, degrees, team_);
    const Evidence to_diagonal = best_strength(samples_[j], diagonal, dim_, degrees, team_);
    const bool is_pooled = to_pooled.value >= to_diagonal.value;
    return {(is_pooled ? to_pooled : to_diagonal).strength, is_pooled};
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
