#include "exact/dynamics.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "exact/crossings.h"
#include "runtime/error.h"
#include "runtime/normal.h"

namespace discern {
namespace {

// dL / d(end) is f = target - generator at an upper end, and -f at a lower one.
double end_sign(std::size_t e) { return e % 2 == 1 ? 1 : -1; }

double component_density(const Gaussian& term, double x) {
  return term.weight / term.sd * standard_normal_density((x - term.mean) / term.sd);
}

// The derivative of component_density() in the mean, which is minus that in x.
double mean_derivative(const Gaussian& term, double x) {
  if (std::isinf(x)) return 0;
  return component_density(term, x) * (x - term.mean) / term.sd / term.sd;
}

// The discriminator's ends, each with its derivatives in the generator's means.
class Discriminator {
 public:
  Discriminator(std::vector<double> ends, std::size_t means)
      : ends_(std::move(ends)), means_(means), derivatives_(ends_.size() * means) {}

  const std::vector<double>& ends() const { return ends_; }

  // One step of gradient ascent on L.
  void ascend(const Gaussians& target, const Gaussians& generator, double step_size) {
    for (std::size_t e = 0; e < ends_.size(); ++e) {
      const double x = ends_[e];
      const double step = step_size * end_sign(e);
      if (means_ > 0) {
        double slope = 0;
        for (const Gaussian& term : target) slope -= mean_derivative(term, x);
        for (const Gaussian& term : generator) slope += mean_derivative(term, x);
        for (std::size_t j = 0; j < means_; ++j) {
          double& derivative = derivatives_[e * means_ + j];
          derivative += step * (slope * derivative - mean_derivative(generator[j], x));
        }
      }
      ends_[e] += step * (density(target, x) - density(generator, x));
    }
    restore_order();
  }

  // dL / d(mean j), directly and through the ends.
  void gradient(const Gaussians& target, const Gaussians& generator,
                std::vector<double>& result) const {
    std::fill(result.begin(), result.end(), 0.0);
    for (std::size_t e = 0; e < ends_.size(); ++e) {
      const double x = ends_[e];
      for (std::size_t j = 0; j < generator.size(); ++j) {
        result[j] += end_sign(e) * component_density(generator[j], x);
      }
      const double pull = means_ > 0 ? density(target, x) - density(generator, x) : 0;
      for (std::size_t j = 0; j < means_; ++j) {
        result[j] += end_sign(e) * pull * derivatives_[e * means_ + j];
      }
    }
  }

 private:
  // Projects onto sorted ends, so that D stays within [0, 1]: neighbours that have passed each
  // other meet at their average.
  void restore_order() {
    for (std::size_t last = 1; last < ends_.size(); ++last) {
      std::size_t first = last;
      double sum = ends_[last];
      while (first > 0 && ends_[first - 1] > sum / static_cast<double>(last - first + 1)) {
        sum += ends_[--first];
      }
      if (first == last) continue;
      const double count = static_cast<double>(last - first + 1);
      for (std::size_t e = first; e <= last; ++e) ends_[e] = sum / count;
      for (std::size_t j = 0; j < means_; ++j) {
        double total = 0;
        for (std::size_t e = first; e <= last; ++e) total += derivatives_[e * means_ + j];
        for (std::size_t e = first; e <= last; ++e) derivatives_[e * means_ + j] = total / count;
      }
    }
  }

  std::vector<double> ends_;
  // 0 if the derivatives are not tracked.
  std::size_t means_;
  std::vector<double> derivatives_;
};

}  // namespace

Trajectory train_mixture(const Gaussians& target, Gaussians generator, std::vector<double> ends,
                         const DynamicsOptions& options, Team& team) {
  const bool is_optimal = options.dynamics == Dynamics::kOptimal;
  const std::size_t unroll = options.dynamics == Dynamics::kUnrolled ? options.unroll : 0;
  Trajectory path;
  std::vector<double> gradient(generator.size());
  team.expect(options.steps);
  for (std::size_t step = 0;; ++step) {
    const Gaussians terms = difference(target, generator);
    const std::vector<double> best = positive_intervals(terms, team);
    const double tv = std::clamp(mass(terms, best), 0.0, 1.0);
    if (is_optimal) ends = best;
    for (const Gaussian& term : generator) path.means.push_back(term.mean);
    path.tv.push_back(tv);
    path.objective.push_back(1 + (is_optimal ? tv : mass(terms, ends)));
    path.ends.insert(path.ends.end(), ends.begin(), ends.end());
    path.interval_counts.push_back(static_cast<int>(ends.size() / 2));
    if (step == options.steps) return path;

    Discriminator ahead(ends, unroll > 0 ? generator.size() : 0);
    for (std::size_t i = 0; i < unroll; ++i) {
      ahead.ascend(target, generator, options.step_size);
      if (generator.size() > 16) team.poll();
    }
    ahead.gradient(target, generator, gradient);
    // The two players move at once, each against the other's present position.
    if (!is_optimal) {
      Discriminator next(std::move(ends), 0);
      next.ascend(target, generator, options.step_size);
      ends = next.ends();
    }
    for (std::size_t j = 0; j < generator.size(); ++j) {
      generator[j].mean -= options.step_size * gradient[j];
      if (!(std::abs(generator[j].mean) < 1e100 * generator[j].sd)) {
        fail("Training threw the means out of range. Lower `step_size`.");
      }
    }
    team.advance();
    team.poll();
  }
}

}  // namespace discern
