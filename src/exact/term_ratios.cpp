#include "exact/term_ratios.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace discern {
namespace {

constexpr double kRounding = 4 * std::numeric_limits<double>::epsilon();

bool is_near(double a, double b, double within) { return std::abs(a - b) < within; }

}  // namespace

TermRatios::TermRatios(const Gaussians& terms) : ratios_(terms.size()) {
  terms_.reserve(terms.size());
  for (const Gaussian& term : terms) {
    const double log_height = std::log(std::abs(term.weight)) - std::log(term.sd);
    terms_.push_back({term, 1 / term.sd, log_height, static_cast<std::uint32_t>(size())});
  }
  find_twins();
}

// Each term takes the closest match among the next few, which are the nearest in mean.
void TermRatios::find_twins() {
  for (std::size_t i = 0; i < size(); ++i) {
    Term& term = terms_[i];
    if (term.is_twin) continue;
    double closest = 1e-3;
    for (std::size_t j = i + 1; j < std::min(size(), i + 16); ++j) {
      const Term& other = terms_[j];
      const double gap = (other.mean - term.mean) * term.inverse_sd;
      if (gap > closest) break;
      const double distance =
          gap + std::abs(other.sd * term.inverse_sd - 1) + std::abs(other.weight / term.weight + 1);
      if (distance < closest && !other.is_twin) {
        closest = distance;
        term.twin = static_cast<std::uint32_t>(j);
      }
    }
    if (term.twin != i) terms_[term.twin].is_twin = true;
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
  if (std::abs(narrowing) < 0.25) {
    const double shift = (base.mean - term.mean) * term.inverse_sd;
    gap = shift + base_z * narrowing;
    gap_size = std::abs(shift) + std::abs(base_z * narrowing);
    slope = -(gap * step + base_z * base_step * narrowing);
  }
  double height = term.log_height - base.log_height;
  double height_size = 1 + std::abs(term.log_height) + std::abs(base.log_height);
  if (term.twin == reference || base.twin == i) {
    const double excess = (std::abs(term.weight) - std::abs(base.weight)) / std::abs(base.weight);
    height = i == reference ? 0 : std::log1p(excess) + std::log1p(narrowing);
    height_size = std::abs(excess) + std::abs(narrowing);
  }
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

Balance TermRatios::balance(Selection selection, double x) {
  const std::size_t largest = compare(selection, x, 1);
  const std::uint32_t* const end = selection.first + selection.count;
  double positive = 0;
  double negative = 0;
  double positive_slope = 0;
  double negative_slope = 0;
  double sum = 0;
  double noise = 0;
  for (std::size_t n = 0; n < selection.count; ++n) {
    const std::size_t i = selection.first[n];
    const LogRatio& own = ratios_[n];
    if (own.level < -700) continue;
    const double size = std::exp(std::min(own.level, 1.0));
    (sign(i) > 0 ? positive : negative) += size;
    (sign(i) > 0 ? positive_slope : negative_slope) += size * own.slope;
    double part = size;
    double part_noise = size * (own.noise + kRounding);
    // Twins are summed as one term, with expm1(), so that their cancellation costs no digits.
    const std::size_t twin = terms_[i].twin;
    if (twin != i && std::binary_search(selection.first + n, end, twin)) {
      const LogRatio between = ratio(twin, i, x, 1);
      if (is_near(between.level, 0, 0.5)) {
        const double factor = -std::expm1(between.level);
        part *= factor;
        part_noise = part_noise * std::abs(factor) + size * between.noise;
        terms_[twin].is_absorbed = true;
      }
    }
    if (terms_[i].is_absorbed) continue;
    sum += sign(i) * part;
    noise += part_noise + kRounding / 8 * std::abs(sum);
  }
  for (std::size_t n = 0; n < selection.count; ++n) terms_[selection.first[n]].is_absorbed = false;
  const double log_ratio =
      is_near(sum, 0, negative / 2) ? std::log1p(sum / negative) : std::log(positive / negative);
  // Terms outside the selection are smaller than this.
  constexpr double kOmitted = 1e-40;
  const bool is_sure = std::abs(sum) > std::min(noise + kOmitted, 0.5 * (positive + negative));
  return {log_ratio, positive_slope / positive - negative_slope / negative,
          is_sure ? (sum > 0 ? 1 : -1) : 0, log_size(largest, x)};
}

}  // namespace discern
