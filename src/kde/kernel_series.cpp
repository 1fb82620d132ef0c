#include "kde/kernel_series.h"

#include <array>
#include <cmath>

#include "simd/kernels.h"

namespace discern::kde {
namespace {

using simd::kSeriesTerms;

constexpr Approximation kUnusable = {0, HUGE_VAL};
// Rounding error, relative to the sum of the absolute values of a series' terms.
constexpr double kRounding = 1e-13;

constexpr std::array<double, kSeriesTerms + 1> kInverseFactorials = [] {
  std::array<double, kSeriesTerms + 1> values{1};
  for (std::size_t k = 1; k <= kSeriesTerms; ++k) {
    values[k] = values[k - 1] / static_cast<double>(k);
  }
  return values;
}();

double power_of_terms(double x) {
  for (std::size_t power = 1; power < kSeriesTerms; power *= 2) x *= x;
  return x;
}

double half_width(const Index& index, const double* leaf, std::size_t axis) {
  return (index.upper(leaf)[axis] - Index::lower(leaf)[axis]) / 2;
}

double centre(const Index& index, const double* leaf, std::size_t axis) {
  return Index::lower(leaf)[axis] + half_width(index, leaf, axis);
}

const double* coefficients_of(const Index& index, const double* leaf) {
  require_intact(index.points.dimension <= 2, "series");
  return index.series_of(leaf, series_size(index.points.dimension));
}

}  // namespace

void expand(const Index& index, const double* leaf, double* coefficients) {
  const std::size_t dimension = index.points.dimension;
  const std::array<double, 2> middle = {centre(index, leaf, 0), centre(index, leaf, dimension - 1)};
  simd::kernels().kde.moments(index.run(leaf), middle.data(), coefficients);
  for (std::size_t k = 0; k < series_size(dimension); ++k) {
    coefficients[k] *= kInverseFactorials[k / kSeriesTerms] * kInverseFactorials[k % kSeriesTerms];
  }
}

// On each axis |t d| is at most x = |t| * half-width. With K terms and g = 1 / (1 - x / K), the
// terms left out sum to at most g (t d)^K / K!, and all of them to at most exp(x) <= g^K. As K is
// even, d^K <= half-width^2 d^(K - 2), whose sum over the points is in the series.
Approximation series_density(const Index& index, const double* leaf, const double* z,
                             double shift) {
  const double* coefficients = coefficients_of(index, leaf);
  std::array<double, 2> t{};
  std::array<double, 2> rest{};
  std::array<double, 2> whole = {1, 1};
  for (std::size_t j = 0; j < index.points.dimension; ++j) {
    t[j] = z[j] - centre(index, leaf, j);
    const double radius = half_width(index, leaf, j);
    const double x = std::fabs(t[j]) * radius;
    if (x > kSeriesTerms / 2.0 || std::fabs(t[j]) > 1e15) return kUnusable;
    const double g = kSeriesTerms / (kSeriesTerms - x);
    const std::size_t stride = j + 1 < index.points.dimension ? kSeriesTerms : 1;
    const double moment = coefficients[(kSeriesTerms - 2) * stride] * radius * radius;
    rest[j] = g * power_of_terms(t[j]) * moment * (1.0 / (kSeriesTerms * (kSeriesTerms - 1)));
    whole[j] = power_of_terms(g);
  }
  const double envelope = std::exp((shift - t[0] * t[0] - t[1] * t[1]) / 2);
  const double error =
      rest[0] * whole[1] + rest[1] * whole[0] + kRounding * coefficients[0] * whole[0] * whole[1];
  return {envelope * simd::kernels().kde.series(coefficients, index.points.dimension, t.data()),
          envelope * error};
}

// The mass on the far side of z from the centre, term by term. J(k), the integral of s^k phi(s)
// from |t| up, is (k - 1) J(k - 2) + |t|^(k - 1) phi(t), and J(k + 1) / J(k) <= |t| + sqrt(k + 1).
Approximation series_cdf(const Index& index, const double* leaf, double z) {
  const double* coefficients = coefficients_of(index, leaf);
  const double t = z - centre(index, leaf, 0);
  const double radius = half_width(index, leaf, 0);
  const double reach = std::fabs(t);
  const double ratio = radius * (reach + std::sqrt(kSeriesTerms + 1.0)) / (kSeriesTerms + 1.0);
  if (ratio > 0.5) return kUnusable;

  std::array<double, kSeriesTerms + 1> integrals{};
  double edge = std::exp(-t * t / 2) * 0.3989422804014327;
  integrals[0] = std::erfc(reach * std::sqrt(0.5)) / 2;
  integrals[1] = edge;
  for (std::size_t k = 2; k <= kSeriesTerms; ++k) {
    edge *= reach;
    integrals[k] = static_cast<double>(k - 1) * integrals[k - 2] + edge;
  }
  double tail = 0;
  double magnitude = 0;
  for (std::size_t k = 0; k < kSeriesTerms; ++k) {
    const double term = coefficients[k] * integrals[k];
    tail += t < 0 && k % 2 == 1 ? -term : term;
    magnitude += std::fabs(term);
  }
  const double rest = leaf[kWeight] * power_of_terms(radius) * kInverseFactorials[kSeriesTerms] *
                      integrals[kSeriesTerms] / (1 - ratio);
  return {t < 0 ? tail : leaf[kWeight] - tail, rest + kRounding * magnitude};
}

}  // namespace discern::kde
