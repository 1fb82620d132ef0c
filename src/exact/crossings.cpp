// Root isolation for f(x) = sum of +-exp(quadratic), with bounds in place of a grid.
//
// 1. Tails. The widest term (the outermost, among equals) outlasts the others. Beyond a point where
//    the terms of the other sign sum to less than it and are all falling relative to it, they stay
//    so, because their log ratios to it are concave. No root lies there.
// 2. Cells. Between those two points, f is divided on a cell by its largest term, and expanded as a
//    Taylor polynomial with a bounded remainder. If that shows that the quotient has no root, or
//    that it is monotone, the cell holds at most one crossing, and the signs at its ends tell.
//    Otherwise the cell is halved. The terms are summed before any bound is taken, so mixtures that
//    nearly cancel need no more cells than others.
// 3. Roots. Between neighbouring points of opposite sign, Newton's method runs inside the bracket.
//
// A cell on which the polynomial is within rounding error of 0 is not divided further. Only there
// can a pair of crossings go unseen.

#include "exact/crossings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "exact/term_ratios.h"
#include "runtime/error.h"

namespace discern {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr std::size_t kOrder = 14;
// A term below exp(-110) of another throughout a cell is left out of it and of its parts.
constexpr double kNegligible = -110;
// A term below exp(-50) of another is bounded and not expanded.
constexpr double kSlight = -50;

using Selection = TermRatios::Selection;

// The greatest value of a log ratio for t in [-1, 1].
double peak(const LogRatio& ratio) {
  const bool is_inside = std::abs(ratio.slope) < -2 * ratio.curve;
  return ratio.level + (is_inside ? -0.25 * ratio.slope * (ratio.slope / ratio.curve)
                                  : std::abs(ratio.slope) + ratio.curve);
}

// A sum of terms +-exp(log ratio) for t in [-1, 1], as a polynomial and bounds on what it omits.
class Expansion {
 public:
  void add(const LogRatio& ratio, double top, double sign) {
    // Bounds the derivative of the log ratio.
    const double rate = std::abs(ratio.slope) + 2 * std::abs(ratio.curve);
    if (rate > 0.5 * (kOrder + 1) || top < kSlight) {
      const double bound = top < kSlight ? 2e-22 : std::exp(top);
      (sign > 0 ? above_ : below_) += bound;
      slope_remainder_ += bound * rate;
      return;
    }
    // u' = (slope + 2 curve t) u gives (n + 1) u[n + 1] = slope u[n] + 2 curve u[n - 1].
    double previous = 0;
    double current = sign * std::exp(ratio.level);
    double size = std::abs(current);
    coefficients_[0] += current;
#pragma GCC unroll 16
    for (std::size_t n = 1; n <= kOrder; ++n) {
      const double inverse = 1.0 / static_cast<double>(n);
      const double next = ratio.slope * inverse * current + 2 * ratio.curve * inverse * previous;
      previous = current;
      current = next;
      coefficients_[n] += current;
      size += std::abs(current);
    }
    // Each later coefficient is at most `decay` times the larger of the two before it.
    const double decay = rate / (kOrder + 1);
    const double last = std::max(std::abs(previous), std::abs(current));
    const double remainder = 4 * decay * last;
    above_ += remainder;
    below_ += remainder;
    slope_remainder_ += rate * (2 * last + remainder);
    noise_ += size * (ratio.noise + 8 * kEpsilon);
  }

  // The sign that the sum keeps throughout, or 0 if it might not keep one.
  int fixed_sign() const {
    const double margin = variation() + noise_;
    if (coefficients_[0] > margin + below_) return 1;
    return coefficients_[0] < -(margin + above_) ? -1 : 0;
  }

  bool is_monotone() const {
    double change = slope_remainder_ + kOrder * noise_;
    for (std::size_t n = 2; n <= kOrder; ++n) {
      change += static_cast<double>(n) * std::abs(coefficients_[n]);
    }
    return std::abs(coefficients_[1]) > change;
  }

  // Whether the sum changes by no more than its rounding error, so that halving can show no more.
  bool is_flat() const { return std::isfinite(noise_) && variation() + above_ + below_ <= noise_; }

 private:
  double variation() const {
    double sum = 0;
    for (std::size_t n = 1; n <= kOrder; ++n) sum += std::abs(coefficients_[n]);
    return sum;
  }

  std::array<double, kOrder + 1> coefficients_{};
  // How far the sum can be above and below the polynomial, and its derivative from the
  // polynomial's.
  double above_ = 0;
  double below_ = 0;
  double slope_remainder_ = 0;
  double noise_ = 0;
};

class Solver {
 public:
  Solver(const Gaussians& terms, Team& team) : terms_(terms), ratios_(terms), team_(team) {
    stack_.reserve(16 * terms.size());
    stack_.resize(terms.size());
    std::iota(stack_.begin(), stack_.end(), 0);
    ends_.reserve(8);
  }

  std::vector<double> solve() && {
    const Point left = tail(-1);
    const Point right = tail(1);
    last_ = left;
    if (left.sign > 0) ends_.push_back(-kInfinity);
    search(left.x, right.x, {0, terms_.size()});
    record(right, everything());
    if (right.sign > 0) ends_.push_back(kInfinity);
    return std::move(ends_);
  }

 private:
  struct Point {
    double x;
    int sign;
  };

  // Places on `stack_`, which moves as it grows.
  struct Span {
    std::size_t first;
    std::size_t count;
  };

  Selection select(Span span) const { return {&stack_[span.first], span.count}; }
  Span everything() const { return {0, terms_.size()}; }

  // A point beyond which the sign never changes, on the left (-1) or right (1).
  Point tail(double side) const {
    std::size_t widest = 0;
    double narrowest = kInfinity;
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      const double excess = terms_[i].sd - terms_[widest].sd;
      if (excess > 0 || (excess == 0 && side > 0)) widest = i;
      narrowest = std::min(narrowest, terms_[i].sd);
    }
    const double start = side > 0 ? terms_.back().mean : terms_.front().mean;
    double distance = std::max(terms_[widest].sd, 4 * kEpsilon * std::abs(start));
    // Past this, squared distances would overflow.
    const double furthest = 1e140 * narrowest;
    while (distance < furthest && !rules_beyond(widest, start + side * distance, side)) {
      distance *= 3;
    }
    return {start + side * distance, static_cast<int>(ratios_.sign(widest))};
  }

  bool rules_beyond(std::size_t ruler, double x, double side) const {
    double opposed = 0;
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      if (ratios_.sign(i) == ratios_.sign(ruler)) continue;
      const LogRatio ratio = ratios_.ratio(i, ruler, x, side);
      opposed += std::exp(std::max(ratio.level, kSlight));
      if (ratio.slope > 0 || opposed > 0.99) return false;
    }
    return true;
  }

  void search(double lower, double upper, Span span) {
    work_ += span.count;
    if (work_ > 100000) {
      work_ = 0;
      team_.poll();
    }
    const double middle = lower / 2 + upper / 2;
    if (middle <= lower || middle >= upper) return settle(lower, upper, span);

    ratios_.compare(select(span), middle, std::max(middle - lower, upper - middle));
    Expansion expansion;
    Span kept{stack_.size(), 0};
    for (std::size_t n = 0; n < span.count; ++n) {
      const LogRatio& ratio = ratios_.ratios()[n];
      // Rounding in the slope and curve is of their own size.
      const double top = peak(ratio) + ratio.noise +
                         8 * kEpsilon * (std::abs(ratio.slope) + std::abs(ratio.curve));
      if (top < kNegligible) continue;
      const std::uint32_t i = stack_[span.first + n];
      stack_.push_back(i);
      expansion.add(ratio, top, ratios_.sign(i));
    }
    kept.count = stack_.size() - kept.first;

    if (const int sign = expansion.fixed_sign(); sign != 0) {
      record({lower, sign}, everything());
      last_.x = upper;
    } else if (expansion.is_monotone() || expansion.is_flat() || is_one_sided(kept) ||
               is_unresolved(lower, upper, kept)) {
      settle(lower, upper, kept);
    } else {
      search(lower, middle, kept);
      search(middle, upper, kept);
    }
    stack_.resize(kept.first);
  }

  bool is_one_sided(Span span) const {
    const Selection kept = select(span);
    const auto agrees = [&](std::uint32_t i) {
      return ratios_.sign(i) == ratios_.sign(*kept.first);
    };
    return std::all_of(kept.first, kept.first + kept.count, agrees);
  }

  // Whether the cell is no wider than the rounding error of its distance to every mean.
  bool is_unresolved(double lower, double upper, Span span) const {
    const Selection kept = select(span);
    return std::all_of(kept.first, kept.first + kept.count, [&](std::uint32_t i) {
      return upper - lower < kEpsilon * std::abs(lower - ratios_.mean(i));
    });
  }

  // For a cell with at most one crossing.
  void settle(double lower, double upper, Span span) {
    record({upper, ratios_.balance(select(span), upper).sign},
           last_.x >= lower ? span : everything());
  }

  // Takes the points of known sign from left to right. `span` is valid back to the last of them.
  void record(Point point, Span span) {
    if (point.sign == 0) return;
    if (point.sign != last_.sign) ends_.push_back(refine(last_.x, point.x, point.sign, span));
    last_ = point;
  }

  // Newton's method on log(p / q), which is nearly linear or quadratic even on a wide bracket.
  double refine(double lower, double upper, int upper_sign, Span span) {
    double x = lower / 2 + upper / 2;
    double last_step = upper - lower;
    while (x > lower && x < upper) {
      work_ += span.count;
      const Balance at = ratios_.balance(select(span), x, true);
      const double step = -at.log_ratio / at.slope;
      (at.log_ratio * upper_sign > 0 ? upper : lower) = x;
      const bool is_inside = x + step >= lower && x + step <= upper;
      if (at.sign == 0) return is_inside ? x + step : x;
      if (std::abs(step) <= kEpsilon * std::abs(x) && std::abs(at.log_ratio) < 1)
        return is_inside ? x + step : x;
      const bool is_converging = is_inside && std::abs(step) < last_step / 2;
      const double next = is_converging ? x + step : lower / 2 + upper / 2;
      last_step = std::abs(next - x);
      x = next > lower && next < upper ? next : lower / 2 + upper / 2;
    }
    // Of two neighbouring doubles, the one that keeps a spike narrower than their gap in one piece.
    const double lower_height = ratios_.balance(select(span), lower).log_height;
    return lower_height < ratios_.balance(select(span), upper).log_height ? lower : upper;
  }

  const Gaussians& terms_;
  TermRatios ratios_;
  Team& team_;
  // The terms that matter on each of the nested cells being searched.
  std::vector<std::uint32_t> stack_;
  std::size_t work_ = 0;
  Point last_{};
  std::vector<double> ends_;
};

}  // namespace

std::vector<double> positive_intervals(const Gaussians& terms, Team& team) {
  if (terms.empty()) return {-kInfinity, kInfinity};
  double narrowest = kInfinity;
  double widest = 0;
  for (const Gaussian& term : terms) {
    narrowest = std::min(narrowest, term.sd);
    widest = std::max(widest, term.sd);
  }
  const double furthest = std::max({widest, -terms.front().mean, terms.back().mean});
  if (!(furthest / narrowest < 1e100)) {
    fail(
        "The means and standard deviations of the mixtures must be within a factor of 1e100 of "
        "their least standard deviation.");
  }
  // Scaling by a power of two is exact, and keeps the search clear of overflow and underflow.
  const int exponent = std::ilogb(narrowest);
  Gaussians scaled = terms;
  for (Gaussian& term : scaled) {
    term.mean = std::ldexp(term.mean, -exponent);
    term.sd = std::ldexp(term.sd, -exponent);
  }
  std::vector<double> ends = Solver(scaled, team).solve();
  for (double& end : ends) end = std::ldexp(end, exponent);
  return ends;
}

Contrast contrast(Gaussians p, Gaussians q, double threshold, Team& team) {
  // Means within a factor of two of each other can be moved to the origin exactly. The crossings
  // then have all their digits when the probabilities between them are taken.
  double origin = p[0].mean;
  for (const Gaussians* side : {&p, &q}) {
    for (const Gaussian& term : *side) {
      if (!(std::abs(term.mean - origin) + term.sd < std::abs(origin) / 4)) origin = 0;
    }
  }
  for (Gaussians* side : {&p, &q}) {
    for (Gaussian& term : *side) term.mean -= origin;
  }
  const Gaussians terms = difference(p, q, 2 - 2 * threshold, 2 * threshold);
  Contrast result{positive_intervals(terms, team), 0};
  result.gap = std::clamp(mass(threshold == 0.5 ? terms : difference(p, q), result.ends), 0.0, 1.0);
  for (double& end : result.ends) end += origin;
  return result;
}

}  // namespace discern
