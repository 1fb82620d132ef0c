#include "mixture/mixture_shrinkage.h"

#include <cmath>
#include <numeric>

#include "linalg/cholesky.h"

namespace discern {
namespace {

using Values = std::vector<double>;

constexpr double kStrongestPull = 1e3;

// The most weight that a spread measured with these degrees of freedom may get. A few rows that
// happen to be close must not make a spike.
double most_trust(double freedom) { return -std::expm1(-freedom / 4); }

}  // namespace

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

VariancePool::VariancePool(const std::vector<Moments>& moments, double columns) {
  for (const Moments& component : moments) {
    // About the variance of the log of a chi-squared variable.
    const double degrees = columns * freedom(component.count);
    noise_.push_back(2 / degrees + 2 / (degrees * degrees));
    limits_.push_back(most_trust(freedom(component.count)));
  }
}

Values VariancePool::operator()(Values& variances, double rivals) const {
  for (double& variance : variances) variance = std::log(variance);
  Values shares = pool(variances, noise_, limits_, rivals);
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

// The loss is -2 log density at a row that is left out. By the Sherman-Morrison formula, leaving it
// out stretches its squared distance, d on average, to about d / (1 - leverage).
Pull best_pull(const Values& sample, const Values& target, std::size_t dim, double rows,
               double borrowed, Team& team) {
  const auto judge = [&](double log_strength) {
    if (dim > 30) team.poll();
    Pull pull;
    pull.strength = std::exp(log_strength);
    const double trust = 1 / (1 + pull.strength);
    Values factor = blend(sample, target, pull.strength);
    const double log_determinant = factorise(factor.data(), dim);
    const Values weights = Precision(factor.data(), dim).trace_weights();
    const double distance =
        std::max(std::transform_reduce(weights.begin(), weights.end(), sample.begin(), 0.0), 0.0);
    pull.coverage = std::min(distance / static_cast<double>(dim), 1.0);
    pull.leverage = trust * (distance + 1) / freedom(rows);
    pull.loss =
        log_determinant + distance / (1 - pull.leverage) + 2 * (1 - trust) * borrowed / rows;
    // Where no room is left the formula says nothing, except that the pull must be stronger.
    if (pull.leverage > 0.999) pull.loss = 1e12 * (std::log(2 * kStrongestPull) - log_strength);
    return pull;
  };
  // Golden-section search, which keeps `best` at the golden point between the two ends.
  double near = std::log(std::max(1 / most_trust(freedom(rows)) - 1, 1e-12));
  double far = std::log(kStrongestPull);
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

}  // namespace discern
