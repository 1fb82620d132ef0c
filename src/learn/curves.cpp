#include "learn/curves.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numeric>

namespace discern {
namespace {

constexpr int kShapeOrders = 4;
constexpr double kLargestShape = 6;
constexpr double kLargestScore = 3.2;

// Evenly spaced quantiles, which stand for all the values.
using Points = std::array<double, 200>;

double quantile(const std::vector<double>& sorted, double share) {
  return sorted[std::lrint(share * static_cast<double>(sorted.size() - 1))];
}

Points heights(const Feature& curve, const std::vector<double>& sorted) {
  Points points{};
  for (std::size_t i = 0; i < points.size(); ++i) {
    points[i] = quantile(sorted, (static_cast<double>(i) + 0.5) / points.size());
  }
  curve.transform(points.data(), points.size());
  return points;
}

double mean(const Points& a) { return std::accumulate(a.begin(), a.end(), 0.0) / a.size(); }

double mean_product(const Points& a, const Points& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0) / a.size();
}

double covariance(const Points& a, const Points& b) {
  return (mean_product(a, b) - mean(a) * mean(b)) * a.size() / (a.size() - 1);
}

void standardise(Feature& curve, const std::vector<double>& sorted) {
  const Points points = heights(curve, sorted);
  const double centre = mean(points);
  const double range = curve.values[curve.knot_count - 1] - curve.values[0];
  const double scale = std::sqrt(std::max(covariance(points, points), std::pow(range / 15, 2)));
  for (std::size_t k = 0; k < curve.knot_count; ++k) {
    curve.values[k] = (curve.values[k] - centre) / scale;
  }
}

// The map from values to their normal scores, unless ties leave too few knots.
std::optional<Feature> normal_scores(const std::vector<double>& sorted) {
  constexpr double step = 2 * kLargestScore / (Feature::kMaxKnots - 1);
  Feature curve;
  std::size_t& count = curve.knot_count;
  for (std::size_t k = 0; k < Feature::kMaxKnots; ++k) {
    const double score = step * static_cast<double>(k) - kLargestScore;
    const double knot = quantile(sorted, std::erfc(-score / std::sqrt(2.0)) / 2);
    const double gap = count > 0 ? knot - curve.knots[count - 1] : 1;
    if (gap == 0) {
      // Tied values take the middle of their scores.
      curve.values[count - 1] += step / 2;
      continue;
    }
    if (!std::isfinite(gap + 1 / gap)) return std::nullopt;
    curve.knots[count] = knot;
    curve.values[count++] = score;
  }
  if (count < 3) return std::nullopt;
  return curve;
}

// Gram and Schmidt's method, for curves on the same knots. Fails if they are dependent.
bool orthonormalise(Features& curves, const std::vector<double>& sorted) {
  std::vector<Points> basis;
  for (Feature& curve : curves) {
    Points points = heights(curve, sorted);
    const double before = mean_product(points, points);
    for (std::size_t b = 0; b < basis.size(); ++b) {
      const double overlap = mean_product(points, basis[b]);
      for (std::size_t i = 0; i < points.size(); ++i) points[i] -= overlap * basis[b][i];
      for (std::size_t k = 0; k < curve.knot_count; ++k) {
        curve.values[k] -= overlap * curves[b].values[k];
      }
    }
    const double after = mean_product(points, points);
    if (!(after > 1e-14 * before)) return false;
    const double scale = 1 / std::sqrt(after);
    for (double& point : points) point *= scale;
    for (double& value : curve.values) value *= scale;
    basis.push_back(points);
  }
  return true;
}

}  // namespace

std::optional<Feature> line_feature(const std::vector<double>& sorted) {
  const auto at = [&](double share) { return quantile(sorted, share); };
  const double spread = std::max((at(0.75) - at(0.25)) / 1.35, (at(0.95) - at(0.05)) / 3.29);
  const double reach = spread > 0 ? 6 * spread : HUGE_VAL;
  const double low = std::max(sorted.front(), at(0.5) - reach);
  const double high = std::min(sorted.back(), at(0.5) + reach);
  const double rounding = 8 * std::numeric_limits<double>::epsilon() * std::max(-low, high);
  if (!std::isfinite(high - low) || high - low <= std::max(rounding, 1e-300)) return std::nullopt;
  Feature line;
  line.knots = {low, high};
  line.values = {0, 1};
  line.knot_count = 2;
  standardise(line, sorted);
  return line;
}

std::optional<Feature> score_feature(const std::vector<double>& sorted, const Feature& line) {
  std::optional<Feature> curve = normal_scores(sorted);
  if (!curve) return std::nullopt;
  standardise(*curve, sorted);
  const Points a = heights(*curve, sorted);
  const Points b = heights(line, sorted);
  const bool departs = std::pow(covariance(a, b), 2) < 0.94 * covariance(a, a) * covariance(b, b);
  return departs ? curve : std::nullopt;
}

Features shape_features(const std::vector<double>& sorted, const Feature& line) {
  constexpr std::size_t powers = 3;
  const std::optional<Feature> scores = normal_scores(sorted);
  if (sorted.size() < 40 || !scores || scores->knot_count < 11) return {};
  std::array<double, Feature::kMaxKnots> z = scores->knots;
  line.transform(z.data(), scores->knot_count);
  Features curves(powers + kShapeOrders, *scores);
  for (std::size_t k = 0; k < scores->knot_count; ++k) {
    const double u = scores->values[k];
    curves[0].values[k] = 1;
    for (std::size_t j = 1; j < powers; ++j) curves[j].values[k] = z[k] * curves[j - 1].values[k];
    double shape = std::exp(-u * u / 2);
    for (std::size_t j = powers; j < curves.size(); ++j) curves[j].values[k] = shape *= u;
  }
  if (!orthonormalise(curves, sorted)) return {};
  curves.erase(curves.begin(), curves.begin() + powers);
  int order = 0;
  for (Feature& curve : curves) {
    curve.shape_order = ++order;
    for (double& value : curve.values) value = std::clamp(value, -kLargestShape, kLargestShape);
  }
  return curves;
}

}  // namespace discern
