#include "chain/dependence.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/cross_products.h"
#include "runtime/sort.h"

namespace discern {
namespace {

constexpr std::size_t kCosines = 4;
constexpr double kLeastLabelRows = 5;

// Orthonormal cosines of the ranks, a column for each frequency.
std::vector<double> rank_cosines(std::size_t rows) {
  const double n = static_cast<double>(rows);
  std::vector<double> cosines;
  for (std::size_t k = 1; k <= kCosines; ++k) {
    for (std::size_t i = 0; i < rows; ++i) {
      const double angle = std::acos(-1.0) * static_cast<double>(k * (2 * i + 1)) / (2 * n);
      cosines.push_back(std::sqrt(2 / n) * std::cos(angle));
    }
  }
  return cosines;
}

void append_number_scores(Span<double> column, const std::vector<double>& cosines,
                          std::vector<double>& scores) {
  using Entry = std::pair<double, std::size_t>;
  const std::size_t rows = column.size();
  std::vector<Entry> entries(rows);
  for (std::size_t i = 0; i < rows; ++i) entries[i] = {column[i], i};
  sort_by(entries.data(), rows, [](const Entry& entry) { return entry.first; });
  const std::size_t first = scores.size();
  scores.resize(first + cosines.size());
  for (std::size_t k = 0; k < kCosines; ++k) {
    for (std::size_t rank = 0; rank < rows; ++rank) {
      scores[first + k * rows + entries[rank].second] = cosines[k * rows + rank];
    }
  }
}

// Helmert's contrasts: each of the commonest labels against all that are rarer.
void append_label_scores(Span<double> column, std::size_t levels, std::vector<double>& scores) {
  std::vector<double> counts(levels + 1);
  for (const double label : column) ++counts[static_cast<std::size_t>(label)];
  double left = static_cast<double>(column.size());
  for (std::size_t k = 0; k < kMostScores; ++k) {
    const std::size_t commonest = std::max_element(counts.begin(), counts.end()) - counts.begin();
    const double count = counts[commonest];
    if (count < kLeastLabelRows || count == left) return;
    const double share = count / left;
    const double scale = 1 / std::sqrt(count * (1 - share));
    for (const double value : column) {
      const std::size_t label = static_cast<std::size_t>(value);
      scores.push_back(counts[label] > 0 ? ((label == commonest ? 1 : 0) - share) * scale : 0);
    }
    counts[commonest] = 0;
    left -= count;
  }
}

// The correlations between the scores of all columns.
struct ScoreCorrelations {
  // Most dependence shows in the first scores, where a test with few degrees of freedom is sharper.
  double evidence(std::size_t a, std::size_t b, Span<double> critical) const {
    double most = 0;
    for (const std::size_t limit : {std::size_t{1}, std::size_t{2}, kMostScores}) {
      const std::size_t height = std::min(limit, starts[a + 1] - starts[a]);
      const std::size_t width = std::min(limit, starts[b + 1] - starts[b]);
      if (height * width == 0) return 0;
      double sum = 0;
      for (std::size_t i = 0; i < height; ++i) {
        const double* const row = &cells[(starts[a] + i) * starts.back() + starts[b]];
        sum += std::inner_product(row, row + width, row, 0.0);
      }
      most = std::max(most, rows * sum / critical[height * width - 1]);
    }
    return most;
  }

  double rows;
  // Where each column's scores start.
  std::vector<std::size_t> starts;
  std::vector<double> cells;
};

ScoreCorrelations correlate_scores(MatrixView x, const std::vector<std::size_t>& levels,
                                   Team& team) {
  const std::vector<double> cosines = rank_cosines(x.rows);
  std::vector<double> scores;
  scores.reserve(cosines.size() * x.cols);
  std::vector<std::size_t> starts{0};
  for (std::size_t j = 0; j < x.cols; ++j) {
    team.poll();
    const Span<double> column(x.column(j), x.rows);
    if (levels[j] > 0) {
      append_label_scores(column, levels[j], scores);
    } else {
      append_number_scores(column, cosines, scores);
    }
    starts.push_back(scores.size() / x.rows);
  }
  std::vector<double> cells(starts.back() * starts.back());
  cross_products({scores.data(), x.rows, starts.back()}, {}, team, cells.data());
  return {static_cast<double>(x.rows), std::move(starts), std::move(cells)};
}

}  // namespace

void weigh_dependence(MatrixView x, const std::vector<std::size_t>& levels, Span<double> critical,
                      Team& team, double* out) {
  const ScoreCorrelations correlations = correlate_scores(x, levels, team);
  for (std::size_t a = 0; a < x.cols; ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      out[a * x.cols + b] = out[b * x.cols + a] = correlations.evidence(a, b, critical);
    }
  }
}

}  // namespace discern
