#pragma once

// The curves that a trend in one column can follow, from smooth to rough.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "chain/trends.h"

namespace discern {

// Piecewise linear curves that are orthonormal over the column's rows: a constant, a straight line,
// and then polynomials in the place among the knots.
class TrendBasis {
 public:
  explicit TrendBasis(Span<double> column);

  // 0 if the column has too many ties for distinct knots.
  std::size_t size() const { return curves_.size(); }
  const TrendCurve& knots() const { return knots_; }

  // The inner products of `values`, one for each row, with each curve.
  std::vector<double> project(const std::vector<double>& values) const;
  // The weighted inner products of its first `size` curves with the first `other_size` of `other`,
  // written to a column-major matrix.
  void cross(std::size_t size, const TrendBasis& other, std::size_t other_size,
             const std::vector<double>& weights, double* out, std::size_t stride) const;
  TrendCurve combine(Span<double> coefficients) const;
  // Adds `factor` times the curve's height at each row.
  void add_to(std::vector<double>& values, const TrendCurve& curve, double factor) const;

 private:
  // The weighted inner products of the tents at its knots with those at another's.
  using Overlaps = std::array<TrendCurve, kTrendKnots>;

  Overlaps overlaps(const TrendBasis& other, const std::vector<double>& weights) const;
  void add_curve(TrendCurve curve, const Overlaps& overlaps);

  TrendCurve knots_{};
  // Each row's piece, and how far along it the row lies.
  std::vector<std::uint8_t> pieces_;
  std::vector<double> alongs_;
  std::vector<TrendCurve> curves_;
};

}  // namespace discern
