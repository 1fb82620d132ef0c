#include "chain/trend_basis.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/normal.h"
#include "runtime/sort.h"

namespace discern {
namespace {

constexpr int kHighestDegree = 17;

// From -1 at the first knot to 1 at the last.
double place_of(std::size_t knot) { return 2 * static_cast<double>(knot) / (kTrendKnots - 1) - 1; }

// At even steps of a blend of value and normal score, so that neither a gap between modes nor the
// crowded part of a skewed column goes short.
TrendCurve choose_knots(Span<double> column) {
  std::vector<double> sorted(column.begin(), column.end());
  sort_numbers(sorted);
  const double rows = static_cast<double>(sorted.size());
  const double reach = std::sqrt(2 * std::log(rows)) - 1.2;
  TrendCurve quantiles;
  for (std::size_t k = 0; k < kTrendKnots; ++k) {
    quantiles[k] =
        sorted[static_cast<std::size_t>(rows * standard_normal_cdf(reach * place_of(k)))];
  }
  const double range = quantiles.back() - quantiles.front() + 1e-9;
  TrendCurve blends;
  for (std::size_t k = 0; k < kTrendKnots; ++k) {
    blends[k] = (place_of(k) - 1) / 2 + (quantiles[k] - quantiles.front()) / range;
  }
  TrendCurve knots;
  for (std::size_t k = 0; k < kTrendKnots; ++k)
    knots[k] = interpolate(blends, quantiles, place_of(k));
  knots.front() = sorted.front();
  knots.back() = sorted.back();
  return knots;
}

double dot(const TrendCurve& a, const TrendCurve& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

TrendCurve multiply(const std::array<TrendCurve, kTrendKnots>& matrix, const TrendCurve& curve) {
  TrendCurve product;
  for (std::size_t k = 0; k < kTrendKnots; ++k) product[k] = dot(matrix[k], curve);
  return product;
}

}  // namespace

TrendBasis::TrendBasis(Span<double> column) : knots_(choose_knots(column)) {
  const auto too_close = [](double low, double high) { return high - low < 1e-9; };
  if (std::adjacent_find(knots_.begin(), knots_.end(), too_close) != knots_.end()) return;
  for (const double x : column) {
    const std::size_t piece = find_piece({knots_.data(), knots_.size()}, x);
    pieces_.push_back(static_cast<std::uint8_t>(piece));
    alongs_.push_back((x - knots_[piece]) / (knots_[piece + 1] - knots_[piece]));
  }
  const Overlaps plain = overlaps(*this, std::vector<double>(column.size(), 1));
  for (int degree = 0; degree <= kHighestDegree; ++degree) {
    TrendCurve chebyshev;
    for (std::size_t k = 0; k < kTrendKnots; ++k) {
      chebyshev[k] = std::cos(degree * std::acos(place_of(k)));
    }
    add_curve(chebyshev, plain);
    if (degree == 0) add_curve(knots_, plain);
  }
}

TrendBasis::Overlaps TrendBasis::overlaps(const TrendBasis& other,
                                          const std::vector<double>& weights) const {
  Overlaps sums{};
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double high = weights[i] * alongs_[i];
    const std::array<double, 2> parts{weights[i] - high, high};
    for (std::size_t side = 0; side < 2; ++side) {
      double* const cells = &sums[pieces_[i] + side][other.pieces_[i]];
      cells[0] += parts[side] * (1 - other.alongs_[i]);
      cells[1] += parts[side] * other.alongs_[i];
    }
  }
  return sums;
}

// Gram-Schmidt. A curve that adds nothing to those before it is left out.
void TrendBasis::add_curve(TrendCurve curve, const Overlaps& overlaps) {
  const TrendCurve image = multiply(overlaps, curve);
  const double before = dot(curve, image);
  for (const TrendCurve& known : curves_) {
    const double shared = dot(known, image);
    for (std::size_t k = 0; k < kTrendKnots; ++k) curve[k] -= shared * known[k];
  }
  const double left = dot(curve, multiply(overlaps, curve));
  if (left < 1e-6 * before) return;
  for (double& value : curve) value /= std::sqrt(left);
  curves_.push_back(curve);
}

std::vector<double> TrendBasis::project(const std::vector<double>& values) const {
  TrendCurve totals{};
  TrendCurve carried{};
  for (std::size_t i = 0; i < pieces_.size(); ++i) {
    totals[pieces_[i]] += values[i];
    carried[pieces_[i]] += values[i] * alongs_[i];
  }
  for (std::size_t k = 0; k < kTrendKnots; ++k)
    totals[k] += (k > 0 ? carried[k - 1] : 0) - carried[k];
  std::vector<double> products;
  products.reserve(size());
  for (const TrendCurve& curve : curves_) {
    products.push_back(dot(curve, totals));
  }
  return products;
}

void TrendBasis::cross(std::size_t size, const TrendBasis& other, std::size_t other_size,
                       const std::vector<double>& weights, double* out, std::size_t stride) const {
  const Overlaps weighted = overlaps(other, weights);
  for (std::size_t b = 0; b < other_size; ++b) {
    const TrendCurve image = multiply(weighted, other.curves_[b]);
    for (std::size_t a = 0; a < size; ++a) out[a + b * stride] = dot(curves_[a], image);
  }
}

TrendCurve TrendBasis::combine(Span<double> coefficients) const {
  TrendCurve sum{};
  for (std::size_t a = 0; a < coefficients.size(); ++a) {
    for (std::size_t k = 0; k < kTrendKnots; ++k) sum[k] += coefficients[a] * curves_[a][k];
  }
  return sum;
}

void TrendBasis::add_to(std::vector<double>& values, const TrendCurve& curve, double factor) const {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double low = curve[pieces_[i]];
    values[i] += factor * (low + alongs_[i] * (curve[pieces_[i] + 1] - low));
  }
}

}  // namespace discern
