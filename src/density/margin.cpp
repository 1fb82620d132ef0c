#include "density/margin.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace discern {
namespace {

// The chance of lying a distance d past an end knot falls about as d^-kTailIndex.
constexpr double kTailIndex = 4;
// In nats: what a knot must gain, and what its corner must gain over a curve.
constexpr double kKnotCost = 2.5;
constexpr double kCornerCost = 4;
constexpr double kLeastPieceRows = 4;
constexpr double kLeastWidth = 1e-9;
constexpr std::size_t kFirstCandidates = 48;
constexpr double kImpossible = -std::numeric_limits<double>::infinity();

// The piece that holds x, by a search without branches.
std::size_t find_piece(const std::vector<double>& ends, double x) {
  std::size_t piece = 0;
  for (std::size_t left = ends.size() - 1; left > 1; left -= left / 2) {
    piece += ends[piece + left / 2] <= x ? left / 2 : 0;
  }
  return piece;
}

// The count, sum and sum of squares of distances from a knot.
struct Distances {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double distance) { add({1, 0, 0}, distance); }
  // Adds distances that were measured from a knot `shift` further on.
  void add(const Distances& other, double shift) {
    count += other.count;
    sum += other.sum + shift * other.count;
    squares += other.squares + shift * (2 * other.sum + shift * other.count);
  }
  // Up to a constant, if the score is z at the knot and rises by `slope`.
  double log_likelihood(double z, double slope) const {
    return count * (std::log(slope) - z * z / 2) - slope * (z * sum + slope * squares / 2);
  }
  double best_slope(double z) const {
    const double spread = squares + count * kLeastWidth * kLeastWidth;
    return (std::sqrt(z * z * sum * sum + 4 * count * spread) - z * sum) / (2 * spread);
  }
};

// Knots sit on sorted values, at their normal scores, and are named by their ranks.
class KnotSearch {
 public:
  KnotSearch(const std::vector<double>& sorted, const std::vector<double>& scores)
      : x_(sorted), z_(scores) {}

  struct Result {
    std::vector<std::size_t> ranks;
    double log_likelihood = kImpossible;
    double low_slope = 0;
    double high_slope = 0;
  };

  // The best subset of the sorted candidates, by dynamic programming on the last knot so far.
  Result choose(const std::vector<std::size_t>& ranks) const {
    const std::size_t m = ranks.size();
    std::vector<Distances> cells(m);
    for (std::size_t i = 0; i < m; ++i) cells[i] = stretch(ranks[i], end_of(ranks, i), ranks[i]);
    std::vector<double> best(m, kImpossible);
    std::vector<std::size_t> previous(m, m);
    Distances below = stretch(0, ranks[0], ranks[0]);
    Result result;
    std::size_t last = 0;
    for (std::size_t i = 0; i < m; ++i) {
      if (i > 0) below = extend_below(below, ranks[i - 1], ranks[i]);
      const double z = z_[ranks[i]];
      const double opening = below.log_likelihood(-z, below.best_slope(-z));
      if (opening > best[i]) {
        best[i] = opening;
        previous[i] = m;
      }
      best[i] -= kKnotCost;
      Distances piece = cells[i];
      for (std::size_t j = i + 1; j < m; ++j) {
        const double width = x_[ranks[j]] - x_[ranks[i]];
        if (piece.count >= kLeastPieceRows && width > kLeastWidth) {
          const double total = best[i] + piece.log_likelihood(z, (z_[ranks[j]] - z) / width);
          if (total > best[j]) {
            best[j] = total;
            previous[j] = i;
          }
        }
        piece.add(cells[j], width);
      }
      const double total = best[i] + piece.log_likelihood(z, piece.best_slope(z));
      if (total <= result.log_likelihood) continue;
      result.log_likelihood = total;
      result.high_slope = piece.best_slope(z);
      last = i;
    }
    for (std::size_t i = last; i < m; i = previous[i]) result.ranks.push_back(ranks[i]);
    std::reverse(result.ranks.begin(), result.ranks.end());
    const std::size_t first = result.ranks.front();
    result.low_slope = stretch(0, first, first).best_slope(-z_[first]);
    return result;
  }

 private:
  std::size_t end_of(const std::vector<std::size_t>& ranks, std::size_t i) const {
    return i + 1 < ranks.size() ? ranks[i + 1] : x_.size();
  }

  Distances stretch(std::size_t begin, std::size_t end, std::size_t knot) const {
    Distances distances;
    for (std::size_t i = begin; i < end; ++i) distances.add(std::abs(x_[i] - x_[knot]));
    return distances;
  }

  Distances extend_below(const Distances& below, std::size_t from, std::size_t to) const {
    Distances extended = stretch(from, to, to);
    extended.add(below, x_[to] - x_[from]);
    return extended;
  }

  const std::vector<double>& x_;
  const std::vector<double>& z_;
};

// Sorted and distinct, with enough rows past each end.
std::vector<std::size_t> tidy_ranks(const std::vector<double>& wanted, std::size_t rows) {
  std::vector<std::size_t> ranks;
  ranks.reserve(wanted.size());
  for (const double rank : wanted) {
    const double highest = static_cast<double>(rows) - 1 - kLeastPieceRows;
    ranks.push_back(static_cast<std::size_t>(std::clamp(rank, kLeastPieceRows, highest)));
  }
  std::sort(ranks.begin(), ranks.end());
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

// A grid of ranks that crowds towards the ends, then ever finer ones around the chosen knots.
KnotSearch::Result search_knots(const std::vector<double>& sorted,
                                const std::vector<double>& scores) {
  const KnotSearch search(sorted, scores);
  const double rows = static_cast<double>(sorted.size());
  std::vector<double> wanted;
  for (std::size_t i = 0; i <= kFirstCandidates; ++i) {
    const double t = static_cast<double>(i) / kFirstCandidates;
    wanted.push_back(rows * t * t * (3 - 2 * t));
  }
  for (double step = rows / kFirstCandidates / 2;; step /= 3) {
    KnotSearch::Result result = search.choose(tidy_ranks(wanted, sorted.size()));
    if (step < 0.5) return result;
    wanted.clear();
    for (const std::size_t rank : result.ranks) {
      for (const double steps : {-1, 0, 1}) {
        wanted.push_back(static_cast<double>(rank) + steps * std::ceil(step));
      }
    }
  }
}

// The tails start at the extreme scores, or where those of a normal sample would be.
double least_reach(std::size_t rows) {
  return std::max(2.0, std::sqrt(2 * std::log(static_cast<double>(rows))) - 0.5);
}

// Up to a constant, of the sorted values that lie from the first knot up to the last.
double log_likelihood_within(const Margin& margin, const std::vector<double>& sorted) {
  const double* const all_end = sorted.data() + sorted.size();
  const double* const begin = std::lower_bound(sorted.data(), all_end, margin.knots().front());
  const std::size_t count = std::lower_bound(begin, all_end, margin.knots().back()) - begin;
  std::vector<double> z(count);
  std::vector<double> log_slopes(count);
  margin.apply(begin, count, z.data(), log_slopes.data());
  double total = 0;
  for (std::size_t i = 0; i < count; ++i) total += log_slopes[i] - z[i] * z[i] / 2;
  return total;
}

// A piece between inner knots as short chords of a cubic. Its slope at each end is the harmonic
// mean of those that meet there, which keeps it increasing.
Margin curved_piece(const std::vector<double>& x, const std::vector<double>& z, std::size_t i) {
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
Margin round_corners(const std::vector<double>& x, const std::vector<double>& z,
                     const std::vector<double>& sorted) {
  std::vector<double> knots{x[0], x[1]};
  std::vector<double> scores{z[0], z[1]};
  for (std::size_t i = 1; i + 2 < x.size(); ++i) {
    const Margin line({x[i], x[i + 1]}, {z[i], z[i + 1]});
    const Margin curve = curved_piece(x, z, i);
    const bool resolved = x[i + 1] - x[i] > kLeastWidth * std::abs(x[i]);
    const bool curved = resolved && log_likelihood_within(curve, sorted) >
                                        log_likelihood_within(line, sorted) - kCornerCost;
    const Margin& piece = curved ? curve : line;
    knots.insert(knots.end(), piece.knots().begin() + 1, piece.knots().end());
    scores.insert(scores.end(), piece.scores().begin() + 1, piece.scores().end());
  }
  knots.push_back(x.back());
  scores.push_back(z.back());
  return {std::move(knots), std::move(scores)};
}

}  // namespace

Margin::Margin(std::vector<double> knots, std::vector<double> scores)
    : knots_(std::move(knots)), scores_(std::move(scores)) {
  for (std::size_t i = 1; i < knots_.size(); ++i) {
    slopes_.push_back((scores_[i] - scores_[i - 1]) / (knots_[i] - knots_[i - 1]));
    log_slopes_.push_back(std::log(slopes_.back()));
  }
}

void Margin::apply(const double* x, std::size_t count, double* z, double* log_jacobian) const {
  for (std::size_t i = 0; i < count; ++i) {
    const double value = x[i];
    const std::size_t piece = find_piece(knots_, value);
    log_jacobian[i] += log_slopes_[piece];
    if (value >= knots_.front() && value <= knots_.back()) {
      z[i] = scores_[piece] + slopes_[piece] * (value - knots_[piece]);
      continue;
    }
    const std::size_t end = value < knots_.front() ? 0 : knots_.size() - 1;
    const double edge = scores_[end];
    const double scaled = (value - knots_[end]) * slopes_[piece] * edge / kTailIndex;
    const double growth = std::log1p(std::min(scaled, std::numeric_limits<double>::max()));
    z[i] = std::copysign(std::sqrt(edge * edge + 2 * kTailIndex * growth), edge);
    log_jacobian[i] += std::log(edge / z[i]) - growth;
  }
}

double Margin::invert(double z) const {
  const std::size_t piece = find_piece(scores_, z);
  if (z >= scores_.front() && z <= scores_.back()) {
    return knots_[piece] + (z - scores_[piece]) / slopes_[piece];
  }
  const std::size_t end = z < 0 ? 0 : knots_.size() - 1;
  const double edge = scores_[end];
  const double growth = std::min((z * z - edge * edge) / (2 * kTailIndex), 100.0);
  return knots_[end] + std::expm1(growth) * kTailIndex / (slopes_[piece] * edge);
}

Margin linear_margin(const std::vector<double>& values) {
  const double rows = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / rows;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double sd = std::max(std::sqrt(squares / rows), kLeastWidth);
  const double reach = least_reach(values.size());
  const double low =
      std::min(-reach, (*std::min_element(values.begin(), values.end()) - mean) / sd);
  const double high =
      std::max(reach, (*std::max_element(values.begin(), values.end()) - mean) / sd);
  return {{mean + low * sd, mean + high * sd}, {low, high}};
}

Margin fit_margin(std::vector<double> values, const std::vector<double>& normal_scores) {
  Margin line = linear_margin(values);
  const double rows = static_cast<double>(values.size());
  if (rows < 3 * kLeastPieceRows) return line;
  std::sort(values.begin(), values.end());
  const KnotSearch::Result found = search_knots(values, normal_scores);
  const double sd = line.invert(1) - line.invert(0);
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
