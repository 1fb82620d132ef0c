#include "chain/classes.h"

#include <numeric>

#include "chain/odds.h"
#include "runtime/normal.h"
#include "simd/kernels.h"

namespace discern::chain {
namespace {

// A class whose posterior falls below this is dropped for the rest of the row.
constexpr double kLeastPosterior = 1e-5;
// A normal has no mass past this many standard deviations that would show beside 1.
constexpr double kFar = 7;
// Over fewer standard deviations than this, the midpoint rule with its first correction is exact to
// eight digits.
constexpr double kNarrow = 0.05;
// A score is taken in as if it were no further out than this.
constexpr double kLargestScore = 1e4;

double normal_mass(double low, double high) {
  if (low < -kFar && high > kFar) return 1;
  if (high - low < kNarrow) {
    const double middle = (low + high) / 2;
    const double width = high - low;
    return width * standard_normal_density(middle) *
           (1 + width * width * (std::min(middle * middle, 2000.0) - 1) / 24);
  }
  if (low > 0) return normal_mass(-high, -low);
  return (high > kFar ? 1 : standard_normal_cdf(high)) -
         (low < high - 2 * kFar && low < -kFar ? 0 : standard_normal_cdf(low));
}

std::size_t pick(const std::vector<double>& weights, Random& random) {
  double left = random.uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
  std::size_t k = 0;
  while (k + 1 < weights.size() && (left -= weights[k]) > 0) ++k;
  return k;
}

}  // namespace

ClassWalk::ClassWalk(const Classes& classes)
    : classes_(&classes), live_(classes.weights.size()), posterior_(classes.weights) {
  std::iota(live_.begin(), live_.end(), 0);
}

// Each class is cut off at the link's bounds, and its mean is kept near them.
void ClassWalk::enter(const Link& link, bool open) {
  link_ = &link;
  open_ = open;
  parameters_ = classes_->parameters[place_].data();
  width_ = link.is_label() ? link.levels : 2 + scores_.size();
  if (link.is_label() || !open) return;
  const Axis& axis = axis_of(link, classes_->axis);
  low_ = axis(link.edges.front());
  high_ = axis(link.edges.back());
  means_.resize(live_.size());
  for (std::size_t k = 0; k < live_.size(); ++k) {
    const double* own = parameters(k);
    const double mean = std::inner_product(scores_.begin(), scores_.end(), own + 2, own[1]);
    means_[k] = std::clamp(mean, low_ - own[0], high_ + own[0]);
  }
}

double ClassWalk::mass_inside(std::size_t k) const {
  const double sd = *parameters(k);
  return normal_mass((low_ - means_[k]) / sd, (high_ - means_[k]) / sd);
}

double ClassWalk::log_density(double x) const {
  if (!link_->holds(x)) return -kInfinity;
  double sum = 0;
  if (link_->is_label()) {
    const std::size_t label = link_->cell_of(x);
    for (std::size_t k = 0; k < live_.size(); ++k) sum += posterior_[k] * parameters(k)[label];
    return safe_log(sum);
  }
  const Axis& axis = axis_of(*link_, classes_->axis);
  const double step = link_->grid.step;
  const double low = axis(x - step / 2);
  const double high = axis(x + step / 2);
  for (std::size_t k = 0; k < live_.size(); ++k) {
    const double inverse = 1 / *parameters(k);
    const double from = (low - means_[k]) * inverse;
    const double to = (high - means_[k]) * inverse;
    if (from > kFar || to < -kFar) continue;
    sum += posterior_[k] / mass_inside(k) *
           (high > low ? normal_mass(from, to) : standard_normal_density(from) * inverse);
  }
  return safe_log(high > low ? sum / step : sum * axis.slope(x));
}

double ClassWalk::cdf(double x) const {
  const double score =
      link_->is_label() ? 0 : std::clamp(axis_of(*link_, classes_->axis)(x), low_, high_);
  const std::size_t labels = link_->is_label() ? count_up_to(link_->edges, x) : 0;
  double sum = 0;
  for (std::size_t k = 0; k < live_.size(); ++k) {
    const double* own = parameters(k);
    sum +=
        posterior_[k] *
        (link_->is_label()
             ? std::accumulate(own, own + std::max<std::size_t>(labels, 1) - 1, 0.0)
             : normal_mass((low_ - means_[k]) / *own, (score - means_[k]) / *own) / mass_inside(k));
  }
  return sum;
}

double ClassWalk::draw(std::size_t levels, Random& random) const {
  const std::size_t k = pick(posterior_, random);
  const double* own = parameters(k);
  if (link_->is_label()) return static_cast<double>(1 + pick({own, own + levels}, random));
  double score = kInfinity;
  for (int tries = 0; tries < 1000 && !(score > low_ && score < high_); ++tries) {
    score = means_[k] + *own * random.normal();
  }
  return record(*link_, 0, link_->cells(), axis_of(*link_, classes_->axis).invert(score));
}

// A number whose gate is shut tells nothing, and stands at 0.
void ClassWalk::leave(double x) {
  const bool known = open_ && link_->holds(x);
  double score = 0;
  if (known && link_->is_label()) {
    const std::size_t label = link_->cell_of(x);
    for (std::size_t k = 0; k < live_.size(); ++k) posterior_[k] *= parameters(k)[label];
  } else if (known) {
    const Axis& axis = axis_of(*link_, classes_->axis);
    const double half = link_->grid.step / 2;
    score = std::clamp(spread_score(*link_, axis, x, 0.5), -kLargestScore, kLargestScore);
    // Rounding adds the variance of a uniform.
    const double blur = std::pow(axis(x + half) - axis(x - half), 2) / 12;
    double highest = -kInfinity;
    for (std::size_t k = 0; k < live_.size(); ++k) {
      const double precision = 1 / (*parameters(k) * *parameters(k) + blur);
      posterior_[k] *= std::sqrt(precision);
      means_[k] = -(score - means_[k]) * (score - means_[k]) * precision / 2;
      highest = std::max(highest, means_[k]);
    }
    for (double& term : means_) term = std::max(term - highest, -100.0);
    simd::kernels().math.exp(means_.data(), means_.size());
    for (std::size_t k = 0; k < live_.size(); ++k) posterior_[k] *= means_[k];
  }
  if (!link_->is_label()) scores_.push_back(score);
  ++place_;
  const double inverse = 1 / std::accumulate(posterior_.begin(), posterior_.end(), 0.0);
  const double least = std::min(kLeastPosterior, 0.5 / static_cast<double>(live_.size()));
  std::size_t kept = 0;
  for (std::size_t k = 0; k < live_.size(); ++k) {
    live_[kept] = live_[k];
    posterior_[kept] = posterior_[k] * inverse;
    kept += posterior_[kept] < least ? 0 : 1;
  }
  live_.resize(kept);
  posterior_.resize(kept);
  const double left = std::accumulate(posterior_.begin(), posterior_.end(), 0.0);
  for (double& share : posterior_) share /= left;
}

}  // namespace discern::chain
