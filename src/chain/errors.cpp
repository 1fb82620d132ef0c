#include "chain/errors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "simd/kernels.h"

namespace discern::chain {
namespace {

// Half of the knots lie within this distance of the mode.
constexpr double kKnee = 2;
// With so many, the law is within 1e-5 nats of the t that it stands for.
constexpr std::size_t kPieces = 128;
// The far tails hold about this much mass, so that no row is impossible.
constexpr double kLeastHeight = 1e-6;
// A skew costs this many nats, which is the 5% level of its likelihood ratio test.
constexpr double kSkewCost = 2;
constexpr std::size_t kMostResiduals = 4000;
constexpr int kSteps = 6;
// Residuals of 0, as from an exact formula, still get a density.
constexpr double kLeastSpread = 1e-4;

struct TwoPiece {
  double freedom;
  double centre;
  // Below the centre, and above.
  std::array<double, 2> scales;
  double score = 0;

  double standardise(double r) const { return (r - centre) / scales[r > centre ? 1 : 0]; }
};

// log(Gamma((n + 1) / 2) / Gamma(n / 2)). Unlike lgamma(), tgamma() is safe on threads.
double log_gamma_ratio(double n) { return std::log(std::tgamma((n + 1) / 2) / std::tgamma(n / 2)); }

// EM, in which a t is a normal whose precision is gamma-distributed.
TwoPiece improve(TwoPiece t, bool skewed, const std::vector<double>& residuals,
                 const std::vector<double>& weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (int step = 0; step < kSteps; ++step) {
    std::array<double, 2> sums{};
    std::array<double, 2> firsts{};
    std::array<double, 2> squares{};
    for (std::size_t i = 0; i < residuals.size(); ++i) {
      const double r = residuals[i] - t.centre;
      const std::size_t side = r > 0 ? 1 : 0;
      const double e = r / t.scales[side];
      const double weight = weights[i] * (t.freedom + 1) / (t.freedom + e * e);
      sums[side] += weight;
      firsts[side] += weight * r;
      squares[side] += weight * r * r;
    }
    // Dividing by the sum of the precisions, not of the rows, has the same limit and is faster.
    const double mass = sums[0] + sums[1];
    const double prior = 0.02 * (squares[0] + squares[1]) / std::sqrt(total);
    const std::array<double, 2> roots{std::cbrt(squares[0] + prior), std::cbrt(squares[1] + prior)};
    for (std::size_t side = 0; side < 2; ++side) {
      const double square =
          skewed ? roots[side] * roots[side] * (roots[0] + roots[1]) : squares[0] + squares[1];
      t.scales[side] = std::max(std::sqrt(square / mass), kLeastSpread);
    }
    const double ratio = std::pow(t.scales[0] / t.scales[1], 2);
    t.centre += (firsts[0] + ratio * firsts[1]) / (sums[0] + ratio * sums[1]);
  }
  std::vector<double> terms(residuals.size());
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const double e = t.standardise(residuals[i]);
    terms[i] = 1 + e * e / t.freedom;
  }
  simd::kernels().math.log(terms.data(), terms.size());
  const double width = (t.scales[0] + t.scales[1]) / 2 * std::sqrt(t.freedom * std::acos(-1.0));
  t.score =
      total * (log_gamma_ratio(t.freedom) - std::log(width)) -
      (t.freedom + 1) / 2 * std::inner_product(terms.begin(), terms.end(), weights.begin(), 0.0);
  return t;
}

// The density proportional to exp(-|r / scale|^power), about the centre of `t`.
struct FlatTop {
  double power = 0;
  double scale = 0;
  double score = 0;
};

// Errors from rounding have lighter tails than a normal. The power is 0 if `t` is as likely.
FlatTop fit_flat_top(const TwoPiece& t, const std::vector<double>& residuals,
                     const std::vector<double>& weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  FlatTop best{0, 0, t.score + 2 * kSkewCost};
  std::vector<double> powers = residuals;
  for (double& r : powers) r = std::pow((r - t.centre) / t.scales[0], 2);
  for (const double power : {4, 8, 16}) {
    for (double& r : powers) r *= r;
    const double moment = std::inner_product(powers.begin(), powers.end(), weights.begin(), 0.0);
    const double scale = t.scales[0] * std::pow(power * moment / total, 1 / power);
    const double score = -total * (std::log(2 * scale * std::tgamma(1 + 1 / power)) + 1 / power);
    if (score > best.score && scale > kLeastSpread) best = {power, scale, score};
  }
  return best;
}

}  // namespace

ErrorLaw::ErrorLaw(std::vector<double> heights) : heights_(std::move(heights)), below_{0} {
  for (std::size_t k = 1; k < heights_.size(); ++k) {
    below_.push_back(below_.back() + (heights_[k - 1] + heights_[k]) / 2);
  }
}

ErrorLaw::Place ErrorLaw::place(double e) const {
  const std::size_t pieces = heights_.size() - 1;
  const double at = (e / (kKnee + std::abs(e)) + 1) * static_cast<double>(pieces) / 2;
  const std::size_t piece = at > 0 ? std::min(static_cast<std::size_t>(at), pieces - 1) : 0;
  const double along = at - static_cast<double>(piece);
  return {piece, along, heights_[piece] + along * (heights_[piece + 1] - heights_[piece])};
}

double ErrorLaw::density(double e) const {
  const double reach = kKnee + std::abs(e);
  const double pieces = static_cast<double>(heights_.size() - 1);
  return place(e).height * pieces / 2 * kKnee / reach / reach / below_.back();
}

double ErrorLaw::mass(double low, double high) const {
  const Place a = place(low);
  const Place b = place(high);
  if (a.piece == b.piece) {
    const double pieces = static_cast<double>(heights_.size() - 1);
    const double run = (high - low) / (kKnee + std::abs(low)) / (kKnee + std::abs(high));
    return run * kKnee * pieces / 2 * (a.height + b.height) / 2 / below_.back();
  }
  const double ends =
      (1 - a.along) * (a.height + heights_[a.piece + 1]) + b.along * (heights_[b.piece] + b.height);
  return (ends / 2 + (below_[b.piece] - below_[a.piece + 1])) / below_.back();
}

double ErrorLaw::quantile(double low, double high, double share) const {
  const Place a = place(low);
  const double wanted = below_[a.piece] + a.along * (heights_[a.piece] + a.height) / 2 +
                        share * mass(low, high) * below_.back();
  const std::size_t piece = find_piece(below_, wanted);
  const double rest = wanted - below_[piece];
  const double height = heights_[piece];
  const double square = height * height + 2 * (heights_[piece + 1] - height) * rest;
  const double at =
      static_cast<double>(piece) + 2 * rest / (height + std::sqrt(std::max(square, 0.0)));
  const double w = 2 * at / static_cast<double>(heights_.size() - 1) - 1;
  return std::clamp(kKnee * w / std::max(1 - std::abs(w), 1e-15), low, high);
}

FittedErrors fit_errors(Span<double> all_residuals, Span<double> all_weights, double worth) {
  std::vector<double> residuals;
  std::vector<double> weights;
  const std::size_t stride = 1 + (all_residuals.size() - 1) / kMostResiduals;
  double spread = 0;
  for (std::size_t i = 0; i < all_residuals.size(); i += stride) {
    residuals.push_back(all_residuals[i]);
    weights.push_back(worth * all_weights[i]);
    spread += std::abs(residuals.back());
  }
  const double rows = worth * static_cast<double>(residuals.size());
  spread = std::max(worth * spread / rows, kLeastSpread);
  // From heavy tails to light ones, for as long as that gains. Few rows cannot rule out heavy
  // tails.
  TwoPiece best = improve({2, 0, {spread, spread}}, false, residuals, weights);
  for (const double freedom : {3, 5, 8, 15, 40, 200}) {
    if (freedom > 8 + rows / 8) break;
    const TwoPiece next = improve({freedom, best.centre, best.scales}, false, residuals, weights);
    if (next.score < best.score) break;
    best = next;
  }
  const TwoPiece skewed =
      improve(improve(best, true, residuals, weights), true, residuals, weights);
  if (skewed.score > best.score + kSkewCost) best = skewed;

  const FlatTop flat = fit_flat_top(best, residuals, weights);
  // The knots are dense about 0, and must reach the mode.
  FittedErrors fit{
      {}, std::max((best.scales[0] + best.scales[1]) / 2, std::abs(best.centre) / 2), 0};
  std::vector<double> heights(kPieces + 1, kLeastHeight);
  for (std::size_t k = 1; k < kPieces; ++k) {
    const double w = 2 * static_cast<double>(k) / kPieces - 1;
    const double room = 1 - std::abs(w);
    const double r = fit.scale * kKnee * w / room;
    double height =
        std::pow(1 + std::pow(best.standardise(r), 2) / best.freedom, -(best.freedom + 1) / 2);
    // Under a flat top the t keeps a few rows' worth.
    if (flat.power > 0) {
      height = 5 * height / rows +
               std::exp(-std::pow(std::abs(r - best.centre) / flat.scale, flat.power));
    }
    heights[k] += height / (room * room);
  }
  fit.law = ErrorLaw(std::move(heights));
  for (std::size_t i = 0; i < all_residuals.size(); ++i) {
    const double e = all_residuals[i] / fit.scale;
    fit.log_likelihood += all_weights[i] * std::log(fit.law.density(e) / fit.scale);
  }
  return fit;
}

}  // namespace discern::chain
