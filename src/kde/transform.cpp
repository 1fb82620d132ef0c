#include "kde/transform.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "runtime/normal.h"
#include "runtime/random.h"

namespace discern::kde {
namespace {

using Kind = Transform::Kind;

// std::asinh() takes three times as long, to keep digits near 0 that no bandwidth needs.
double quick_asinh(double u) {
  const double size = std::fabs(u);
  return std::copysign(
      size > 1e150 ? std::log(size) + std::log(2.0) : std::log(size + std::sqrt(u * u + 1)), u);
}

// The z with this probability above it, which is from 1e-15 to 0.5.
double normal_score_above(double tail) {
  double z = 0;
  for (int bit = 2; bit > -30; --bit) {
    if (standard_normal_cdf(-z - std::ldexp(1.0, bit)) > tail) z += std::ldexp(1.0, bit);
  }
  return z;
}

// Quantiles at evenly spaced normal scores. The least and the greatest row are left out, so that
// one outlier calls for nothing.
class Outline {
 public:
  static constexpr std::size_t kPieces = 32;

  explicit Outline(const Line& line) {
    const double tail = std::clamp(1 / (line.count - 1), 1e-4, 0.2);
    const double low = -normal_score_above(tail);
    std::vector<double> probabilities(kPieces + 1);
    for (std::size_t k = 0; k <= kPieces; ++k) {
      probabilities[k] = standard_normal_cdf(low * (1 - 2.0 * static_cast<double>(k) / kPieces));
    }
    for (std::size_t k = 0; k < kPieces; ++k) {
      shares_[k] = (probabilities[k + 1] - probabilities[k]) / (1 - 2 * probabilities[0]);
    }
    knots_ = line.quantiles(probabilities);
    width = (knots_[3 * kPieces / 4] - knots_[kPieces / 4]) / -low;
    const std::vector<double> quartiles = line.quantiles({0.25, 0.75});
    tail_ratio = std::max(knots_.back() - line.centre, line.centre - knots_.front()) / -low /
                 ((quartiles[1] - quartiles[0]) / 1.349);
    plain_ = normality([&](double x) { return (x - line.centre) / width; });
  }

  // The rise in the normal log-likelihood of a row. Slopes are taken across the pieces, so that
  // no transform can gain without bound by a spike at one value.
  double gain(const Transform& transform) const {
    const double value = normality([&](double x) { return transform.forward(x); }) - plain_;
    return std::isfinite(value) ? value : -HUGE_VAL;
  }

  // The quantile at a place from 0 to kPieces.
  double at(double place) const {
    const std::size_t k = std::min(static_cast<std::size_t>(place), kPieces - 1);
    return knots_[k] + (place - static_cast<double>(k)) * (knots_[k + 1] - knots_[k]);
  }

  double width;  // For normal data, their standard deviation.
  // The length of the longer tail, over that of normal data with the same quartiles.
  double tail_ratio;

 private:
  template <typename Map>
  double normality(const Map& map) const {
    const double middle = map(knots_[kPieces / 2]);
    double left = map(knots_[0]) - middle;
    double log_slope = 0;
    double mean = 0;
    double square = 0;
    for (std::size_t k = 0; k < kPieces; ++k) {
      const double right = map(knots_[k + 1]) - middle;
      log_slope += shares_[k] * std::log(right - left);
      mean += shares_[k] * (left + right) / 2;
      square += shares_[k] * (left * left + left * right + right * right) / 3;
      left = right;
    }
    return log_slope - std::log(square - mean * mean) / 2;
  }

  std::vector<double> knots_;
  std::array<double, kPieces> shares_{};
  double plain_;
};

struct Candidate {
  Transform transform;
  double gain;
};

// The logs of the least and greatest scale of a transform, in the outline's widths.
constexpr double kLeastLogScale = -14;
constexpr double kMostLogScale = 4;

// Compass search for the best make(place, log_scale), from the best point of a coarse grid.
template <typename Make>
Candidate search(const Outline& outline, double last_place, const Make& make) {
  std::array<double, 2> best{};
  double gain = -HUGE_VAL;
  const auto improves = [&](double place, double log_scale) {
    if (place < 0 || place > last_place) return false;
    if (log_scale < kLeastLogScale || log_scale > kMostLogScale) return false;
    const double trial = outline.gain(make(place, outline.width * std::exp(log_scale)));
    if (!(trial > gain + 1e-9)) return false;
    best = {place, log_scale};
    gain = trial;
    return true;
  };
  constexpr double kGridStep = Outline::kPieces / 4.0;
  for (int k = 0; k * kGridStep <= last_place; ++k) {
    for (const double log_scale : {0.5, -1.5}) improves(k * kGridStep, log_scale);
  }
  for (double step = 1; step > 0.03;) {
    const auto [place, log_scale] = best;
    if (!improves(place, log_scale - step) && !improves(place, log_scale + step) &&
        !improves(place - 4 * step, log_scale) && !improves(place + 4 * step, log_scale)) {
      step /= 2;
    }
  }
  return {make(best[0], outline.width * std::exp(best[1])), gain};
}

Candidate best_asinh(const Outline& outline) {
  return search(outline, Outline::kPieces, [&](double place, double scale) {
    return Transform{Kind::kAsinh, outline.at(place), scale};
  });
}

// The logit of the bounds, each moved outwards by the scale.
Candidate best_logit(const Outline& outline, const Line& line) {
  return search(outline, 0, [&](double /*place*/, double scale) {
    return Transform{Kind::kLogit, line.lower - scale, line.upper + scale};
  });
}

// The transform with its taper and unit. A strength of 0 would make it the identity.
Transform finish(Transform transform, double strength, const Line& line, double width) {
  // The taper begins this many rows from each end, where gaps grow to about a bandwidth.
  constexpr double kOuterRows = 5;
  const double slack = 2 * width * (1 / strength - 1);
  if (transform.kind == Kind::kLogit) transform.a -= slack;
  transform.b += slack;
  const double tail = std::min(kOuterRows / line.count, 0.15);
  std::vector<double> cuts = line.quantiles({tail, 1 - tail});
  for (double& cut : cuts) cut = transform.forward(cut);
  transform.low = cuts[0];
  transform.high = cuts[1];
  // For normal data, their standard deviation.
  transform.taper = (cuts[1] - cuts[0]) / (2 * normal_score_above(tail)) / strength;
  transform.unit = std::exp(-transform.log_slope(line.centre));
  return transform;
}

// How much the leave-one-out log density of the plug-in estimate rises.
double held_out_gain(const Line& line, const Transform& transform) {
  // About this many rows settle the question.
  constexpr std::size_t kRows = 1024;
  const std::uint64_t threshold = ~std::uint64_t{0} / ((line.values.size() + kRows - 1) / kRows);
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> weights;
  double log_slope = 0;
  // The sample is drawn by a hash: evenly spaced order statistics would leave no gaps in the tails.
  for (std::size_t i = 0; i < line.values.size(); ++i) {
    if (mix_bits(i + 1) > threshold) continue;
    x.push_back(line.values[i]);
    y.push_back(transform.forward(x.back()));
    weights.push_back(line.weights[i]);
    log_slope += weights.back() * transform.log_slope(x.back());
  }
  const auto score = [&](const std::vector<double>& values, double lower, double upper) {
    const Line part(smooth_column(values.data(), weights.data(), values.size(), 0), lower, upper,
                    false);
    const double bandwidth = plugin_bandwidth(part, part.local_spread);
    return bandwidth > 0 ? leave_one_out_score(part, bandwidth) : NAN;
  };
  if (!std::isfinite(y.front() - y.back())) return NAN;
  return score(y, transform.forward(line.lower), transform.forward(line.upper)) +
         log_slope / std::accumulate(weights.begin(), weights.end(), 0.0) -
         score(x, line.lower, line.upper);
}

}  // namespace

double Transform::untapered(double x) const {
  if (kind == Kind::kAsinh) return quick_asinh((x - a) / b);
  const double above = std::max(x - a, 0.0);
  return std::log(kind == Kind::kLog ? above : above / std::max(b - x, 0.0));
}

double Transform::forward(double x) const {
  const double u = untapered(x);
  if (u >= low && u <= high) return unit * u;
  const double edge = u < low ? low : high;
  const double excess = std::fabs(u - edge);
  return unit * (edge + std::copysign(excess + 2 * taper / (taper / excess + 1), u - edge) / 3);
}

double Transform::inverse(double y) const {
  constexpr double kMost = std::numeric_limits<double>::max();
  double u = y / unit;
  if (u < low || u > high) {
    // The positive root of e^2 + 3 (t - v) e - 3 v t, where v is the tapered excess.
    const double edge = u < low ? low : high;
    const double v = std::fabs(u - edge);
    const double half = 1.5 * (taper - v);
    const double root = std::sqrt(half * half + 3 * v * taper);
    u = edge + std::copysign(half > 0 ? 3 * v * taper / (root + half) : root - half, u - edge);
  }
  if (kind == Kind::kAsinh) return std::clamp(a + b * std::sinh(u), -kMost, kMost);
  const bool open = kind == Kind::kLog;
  const double x = a + (open ? std::exp(u) : (b - a) / (1 + std::exp(-u)));
  return std::min(std::max(x, std::nextafter(a, kMost)), open ? kMost : std::nextafter(b, a));
}

double Transform::log_slope(double x) const {
  const double u = untapered(x);
  const double near = taper / (taper + std::max({low - u, u - high, 0.0}));
  const double slope = unit * (1 + 2 * near * near) / 3;
  if (kind == Kind::kAsinh) return std::log(slope / std::hypot(x - a, b));
  return std::log(slope) - std::log(kind == Kind::kLog ? x - a : (x - a) * ((b - x) / (b - a)));
}

Transform fit_asinh(const Line& line) { return best_asinh(Outline(line)).transform; }

std::optional<Transform> choose_transform(const Line& line, double step, bool alone) {
  const Outline outline(line);
  if (line.count < 10 || !(outline.width > 0)) return std::nullopt;
  Candidate best = best_asinh(outline);
  if (std::isfinite(line.upper - line.lower)) {
    const Candidate logit = best_logit(outline, line);
    if (logit.gain > best.gain) best = logit;
  }
  // The likelihood ratio of two parameters passes 3 in one normal sample of 20, and 6 in one of
  // 400.
  // Beside other columns a transform also bends their relations, which takes more to repay.
  double strength = alone ? ramp(line.count * best.gain, 3, 6) * ramp(best.gain, 0.02, 0.05)
                          : ramp(line.count * best.gain, 8, 16) * ramp(best.gain, 0.12, 0.24);
  if (strength == 0) return std::nullopt;
  // Several bumps can look skewed too, and stretching may harm them. So the estimate must clearly
  // gain, or else lose nothing beyond chance where a long tail will hold rows beyond all of these.
  const double gain = held_out_gain(line, finish(best.transform, 1, line, outline.width));
  const double chance = 0.015 + 3 / line.count;
  const double skew = best.transform.kind == Kind::kAsinh ? ramp(best.gain, 0.1, 0.15) : 0;
  const double long_tail = std::max(ramp(outline.tail_ratio, 1.15, 1.4), skew);
  strength *=
      std::max(ramp(gain, chance, 2 * chance), ramp(gain, -2 * chance, -chance) * long_tail);
  if (strength < 0.05) return std::nullopt;
  // The plain logarithm is easier to read, where it is as good by Akaike's criterion. It gives no
  // density to the bound itself, so rounding must not be able to put a value there.
  const Transform plain_log = {Kind::kLog, line.lower, 0};
  if (strength == 1 && line.values.front() - line.lower > 5 * step &&
      outline.gain(plain_log) > best.gain - std::max(2 / line.count, 0.002)) {
    best.transform = plain_log;
  }
  return finish(best.transform, strength, line, outline.width);
}

}  // namespace discern::kde
