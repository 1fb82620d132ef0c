#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "chain/margin.h"
#include "chain/margin_knots.h"
#include "runtime/sort.h"

namespace discern {
namespace {

// In nats, what a corner must gain over a curve.
constexpr double kCornerCost = 4;

// The tails start at the extreme scores, or where those of a normal sample would be.
double least_reach(std::size_t rows) {
  return std::max(2.0, std::sqrt(2 * std::log(static_cast<double>(rows))) - 0.5);
}

// Up to a constant, of the sorted values that lie from the first knot up to the last.
double log_likelihood_within(const Margin& margin, const std::vector<double>& sorted) {
  const double* const all_end = sorted.data() + sorted.size();
  const double* const begin = std::lower_bound(sorted.data(), all_end, margin.knots.front());
  const std::size_t count = std::lower_bound(begin, all_end, margin.knots.back()) - begin;
  std::vector<double> z(count);
  std::vector<double> log_slopes(count);
  margin.apply(begin, count, z.data(), log_slopes.data());
  double total = 0;
  for (std::size_t i = 0; i < count; ++i) total += log_slopes[i] - z[i] * z[i] / 2;
  return total;
}

// A piece between inner knots as short chords of a cubic. Its slope at each end is the harmonic
// mean of those that meet there, which keeps it increasing.
FittedMargin curved_piece(const std::vector<double>& x, const std::vector<double>& z,
                          std::size_t i) {
  constexpr int kChords = 6;
  const auto slope = [&](std::size_t j) { return (z[j + 1] - z[j]) / (x[j + 1] - x[j]); };
  const double first = 2 / (1 + slope(i) / slope(i - 1));
  const double last = 2 / (1 + slope(i) / slope(i + 1));
  std::vector<double> knots{x[i]};
  std::vector<double> scores{z[i]};
  for (int chord = 1; chord < kChords; ++chord) {
    const double t = static_cast<double>(chord) / kChords;
    const double rise = t + t * (1 - t) * ((first - 1) * (1 - t) - (last - 1) * t);
    knots.push_back(x[i] + t * (x[i + 1] - x[i]));
    scores.push_back(z[i] + rise * (z[i + 1] - z[i]));
  }
  knots.push_back(x[i + 1]);
  scores.push_back(z[i + 1]);
  return {std::move(knots), std::move(scores)};
}

// The density jumps at a corner, so corners are rounded unless the values show such a jump.
FittedMargin round_corners(const std::vector<double>& x, const std::vector<double>& z,
                           const std::vector<double>& sorted) {
  std::vector<double> knots{x[0], x[1]};
  std::vector<double> scores{z[0], z[1]};
  for (std::size_t i = 1; i + 2 < x.size(); ++i) {
    const FittedMargin line{{x[i], x[i + 1]}, {z[i], z[i + 1]}};
    const FittedMargin curve = curved_piece(x, z, i);
    const bool resolved = x[i + 1] - x[i] > kLeastPieceWidth * std::abs(x[i]);
    const bool curved = resolved && log_likelihood_within(curve.view(), sorted) >
                                        log_likelihood_within(line.view(), sorted) - kCornerCost;
    const FittedMargin& piece = curved ? curve : line;
    knots.insert(knots.end(), piece.knots.begin() + 1, piece.knots.end());
    scores.insert(scores.end(), piece.scores.begin() + 1, piece.scores.end());
  }
  knots.push_back(x.back());
  scores.push_back(z.back());
  return {std::move(knots), std::move(scores)};
}

}  // namespace

FittedMargin linear_margin(Span<double> values) {
  const double rows = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / rows;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double sd = std::max(std::sqrt(squares / rows), kLeastPieceWidth);
  const double reach = least_reach(values.size());
  const double low =
      std::min(-reach, (*std::min_element(values.begin(), values.end()) - mean) / sd);
  const double high =
      std::max(reach, (*std::max_element(values.begin(), values.end()) - mean) / sd);
  return {{mean + low * sd, mean + high * sd}, {low, high}};
}

FittedMargin fit_margin(Span<double> unsorted, Span<double> normal_scores) {
  std::vector<double> values(unsorted.begin(), unsorted.end());
  FittedMargin line = linear_margin(values);
  const double rows = static_cast<double>(values.size());
  if (rows < 3 * kLeastPieceRows) return line;
  sort_numbers(values);
  const KnotChoice found = search_knots(values, normal_scores);
  const double sd = line.view().invert(1) - line.view().invert(0);
  if (found.log_likelihood < std::log(rows) / 2 - rows * (std::log(sd) + 0.5)) return line;

  std::vector<double> knots;
  std::vector<double> scores;
  for (const std::size_t rank : found.ranks) {
    knots.push_back(values[rank]);
    scores.push_back(normal_scores[rank]);
  }
  const double reach = least_reach(values.size());
  const double low =
      std::min({-reach, scores.front() - 0.1,
                scores.front() - found.low_slope * (knots.front() - values.front())});
  const double high = std::max({reach, scores.back() + 0.1,
                                scores.back() + found.high_slope * (values.back() - knots.back())});
  knots.insert(knots.begin(), knots.front() - (scores.front() - low) / found.low_slope);
  knots.push_back(knots.back() + (high - scores.back()) / found.high_slope);
  scores.insert(scores.begin(), low);
  scores.push_back(high);
  return round_corners(knots, scores, values);
}

}  // namespace discern
