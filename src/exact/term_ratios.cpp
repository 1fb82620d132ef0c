#include "exact/term_ratios.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "exact/double_double.h"

namespace discern {
namespace {

constexpr double kRounding = 4 * std::numeric_limits<double>::epsilon();
// Widths that differ by less than this share count as similar.
constexpr double kSimilar = 0.25;

}  // namespace

TermRatios::TermRatios(const Gaussians& terms) : ratios_(terms.size()) {
  terms_.reserve(terms.size());
  for (const Gaussian& term : terms) {
    const double log_height = std::log(std::abs(term.weight)) - std::log(term.sd);
    terms_.push_back({term, 1 / term.sd, log_height});
  }
}

double TermRatios::log_size(std::size_t i, double x) const {
  const double z = (x - terms_[i].mean) * terms_[i].inverse_sd;
  return terms_[i].log_height - 0.5 * z * z;
}

LogRatio TermRatios::ratio(std::size_t i, std::size_t reference, double x, double reach) const {
  const Term& term = terms_[i];
  const Term& base = terms_[reference];
  const double z = (x - term.mean) * term.inverse_sd;
  const double base_z = (x - base.mean) * base.inverse_sd;
  const double step = reach * term.inverse_sd;
  const double base_step = reach * base.inverse_sd;
  const double narrowing = (base.sd - term.sd) * term.inverse_sd;

  // z^2 - base_z^2 = gap * (z + base_z). For similar widths the gap is formed from differences of
  // the parameters, which are exact, so it stays accurate however large z is.
  double gap = z - base_z;
  double gap_size = std::abs(z) + std::abs(base_z);
  double slope = base_z * base_step - z * step;
  if (std::abs(narrowing) < kSimilar) {
    const double shift = (base.mean - term.mean) * term.inverse_sd;
    gap = shift + base_z * narrowing;
    gap_size = std::abs(shift) + std::abs(base_z * narrowing);
    slope = -(gap * step + base_z * base_step * narrowing);
  }
  const double height = term.log_height - base.log_height;
  const double height_size =
      i == reference ? 0 : 1 + std::abs(term.log_height) + std::abs(base.log_height);
  return {height - 0.5 * gap * (z + base_z), slope,
          -0.5 * narrowing * base_step * (step + base_step),
          kRounding * (height_size + gap_size * (std::abs(z) + std::abs(base_z)))};
}

std::size_t TermRatios::compare(Selection selection, double x, double reach) {
  std::size_t largest = selection.first[0];
  double record = log_size(largest, x);
  for (std::size_t n = 1; n < selection.count; ++n) {
    const double size = log_size(selection.first[n], x);
    if (size > record) {
      record = size;
      largest = selection.first[n];
    }
  }
  // Far out, log_size() is too coarse to rank similar terms, and the ratios correct it.
  for (std::size_t round = 0;; ++round) {
    std::size_t top = 0;
    for (std::size_t n = 0; n < selection.count; ++n) {
      ratios_[n] = ratio(selection.first[n], largest, x, reach);
      if (ratios_[n].level > ratios_[top].level) top = n;
    }
    if (ratios_[top].level < 1 || round == 4) return largest;
    largest = selection.first[top];
  }
}

// The same ratios as ratio() gives, summed in double-double arithmetic.
double TermRatios::precise_sum(Selection selection, std::size_t reference, double x) const {
  const Term& base = terms_[reference];
  const DoubleDouble base_z = exact_sum(x, -base.mean) / base.sd;
  const int base_power = std::ilogb(base.weight);
  DoubleDouble sum;
  for (std::size_t n = 0; n < selection.count; ++n) {
    if (ratios_[n].level < -80) continue;
    if (ratios_[n].noise > 100) return 0;
    const Term& term = terms_[selection.first[n]];
    const DoubleDouble z = exact_sum(x, -term.mean) / term.sd;
    DoubleDouble gap = z + -base_z;
    if (std::abs(base.sd - term.sd) < kSimilar * term.sd) {
      gap = (exact_sum(base.mean, -term.mean) + base_z * exact_sum(base.sd, -term.sd)) / term.sd;
    }
    const int power = std::ilogb(term.weight);
    const DoubleDouble height = DoubleDouble{std::ldexp(term.weight, -power)} / term.sd;
    sum = sum + height * scaled_exp(gap * (z + base_z) / -2, power - base_power);
  }
  return sum.high * base.sd / std::abs(std::ldexp(base.weight, -base_power));
}

Balance TermRatios::balance(Selection selection, double x, bool locate) {
  const std::size_t largest = compare(selection, x, 1);
  double positive = 0;
  double negative = 0;
  double positive_slope = 0;
  double negative_slope = 0;
  double sum = 0;
  double noise = 0;
  for (std::size_t n = 0; n < selection.count; ++n) {
    const LogRatio& ratio = ratios_[n];
    if (ratio.level < -700) continue;
    const double size = std::exp(std::min(ratio.level, 1.0));
    const double side = sign(selection.first[n]);
    (side > 0 ? positive : negative) += size;
    (side > 0 ? positive_slope : negative_slope) += size * ratio.slope;
    sum += side * size;
    noise += size * (ratio.noise + kRounding) + kRounding / 8 * std::abs(sum);
  }
  noise = std::min(noise, (positive + negative) / 2);
  const double slope = positive_slope / positive - negative_slope / negative;
  if (locate && std::abs(sum) <= noise && noise > 1e-10 * std::abs(slope * x) * negative) {
    sum = precise_sum(selection, largest, x);
    noise *= 1e-15;
  }
  const double log_ratio =
      std::abs(sum) < negative / 2 ? std::log1p(sum / negative) : std::log(positive / negative);
  const int side = sum > 0 ? 1 : -1;
  return {log_ratio, slope, std::abs(sum) > noise ? side : 0, log_size(largest, x)};
}

}  // namespace discern
