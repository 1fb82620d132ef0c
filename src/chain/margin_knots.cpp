#include "chain/margin_knots.h"

#include <algorithm>
#include <cmath>

namespace discern {
namespace {

// In nats, what a knot must gain.
constexpr double kKnotCost = 2.5;
constexpr std::size_t kFirstCandidates = 48;
constexpr double kImpossible = -std::numeric_limits<double>::infinity();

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
    const double spread = squares + count * kLeastPieceWidth * kLeastPieceWidth;
    return (std::sqrt(z * z * sum * sum + 4 * count * spread) - z * sum) / (2 * spread);
  }
};

// Knots are named by their ranks.
class KnotSearch {
 public:
  KnotSearch(Span<double> sorted, Span<double> scores) : x_(sorted), z_(scores) {}

  // The best subset of the sorted candidates, by dynamic programming on the last knot so far.
  KnotChoice choose(const std::vector<std::size_t>& ranks) const {
    const std::size_t m = ranks.size();
    std::vector<Distances> cells(m);
    for (std::size_t i = 0; i < m; ++i) cells[i] = stretch(ranks[i], end_of(ranks, i), ranks[i]);
    std::vector<double> best(m, kImpossible);
    std::vector<std::size_t> previous(m, m);
    Distances below = stretch(0, ranks[0], ranks[0]);
    KnotChoice result;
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
        if (piece.count >= kLeastPieceRows && width > kLeastPieceWidth) {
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

  Span<double> x_;
  Span<double> z_;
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

}  // namespace

// A grid of ranks that crowds towards the ends, then ever finer ones around the chosen knots.
KnotChoice search_knots(Span<double> sorted, Span<double> scores) {
  const KnotSearch search(sorted, scores);
  const double rows = static_cast<double>(sorted.size());
  std::vector<double> wanted;
  for (std::size_t i = 0; i <= kFirstCandidates; ++i) {
    const double t = static_cast<double>(i) / kFirstCandidates;
    wanted.push_back(rows * t * t * (3 - 2 * t));
  }
  for (double step = rows / kFirstCandidates / 2;; step /= 3) {
    KnotChoice result = search.choose(tidy_ranks(wanted, sorted.size()));
    if (step < 0.5) return result;
    wanted.clear();
    for (const std::size_t rank : result.ranks) {
      for (const double steps : {-1, 0, 1}) {
        wanted.push_back(static_cast<double>(rank) + steps * std::ceil(step));
      }
    }
  }
}

}  // namespace discern
