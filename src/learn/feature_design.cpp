#include "learn/feature_design.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "learn/curves.h"
#include "linalg/cholesky.h"
#include "runtime/sort.h"

namespace discern {
namespace {

// Indicators for all columns of labels together, and the range of those for each.
constexpr std::size_t kLabelBudget = 600;
constexpr std::size_t kLeastLabels = 4;
constexpr std::size_t kMostLabels = 64;
// A column of numbers with no more values than this gets an indicator for each.
constexpr std::size_t kFewValues = 8;
constexpr std::size_t kMostRelated = 150;
constexpr std::size_t kMostShaped = 300;
constexpr std::size_t kLeastRelationRows = 30;
constexpr std::size_t kLeastShapeRows = 60;
// A relation is nearly exact if its median error is under this many standard deviations of a
// column.
constexpr double kTightError = 0.1;
// Each pass about squares the error of a relation that half of the rows meet exactly.
constexpr int kRobustPasses = 4;
constexpr std::size_t kRobustRows = 1000;

struct Run {
  double value;
  std::size_t count;
};

struct ColumnFeatures {
  std::optional<Feature> line;
  // For a positive column, a line in its logarithm.
  std::optional<Feature> log_line;
  Features others;
  Features shapes;
};

// The feature's finite weighted sums.
std::vector<double> sorted_sums(const Feature& feature, const MatrixView& x, RowList rows) {
  std::vector<double> sums(rows.count);
  feature.find_sums(x, rows, sums.data());
  const auto missing = [](double sum) { return !std::isfinite(sum); };
  sums.erase(std::remove_if(sums.begin(), sums.end(), missing), sums.end());
  sort_numbers(sums);
  return sums;
}

std::vector<Run> find_runs(const std::vector<double>& sorted) {
  std::vector<Run> runs;
  for (const double value : sorted) {
    if (runs.empty() || runs.back().value != value) runs.push_back({value, 0});
    ++runs.back().count;
  }
  return runs;
}

// The values that get an indicator, of `total` in all. `most_labels` is 0 for numbers.
std::vector<Run> marked_values(std::vector<Run> runs, std::size_t total, std::size_t most_labels) {
  if (runs.size() <= 2) return {runs.begin() + (runs.empty() ? 0 : 1), runs.end()};
  const bool discrete = most_labels > 0 || runs.size() <= kFewValues;
  const std::size_t count = std::min(runs.size(), std::max(kFewValues, most_labels));
  std::partial_sort(runs.begin(), runs.begin() + count, runs.end(), [](const Run& a, const Run& b) {
    return a.count != b.count ? a.count > b.count : a.value < b.value;
  });
  runs.resize(count);
  const std::size_t least =
      discrete ? 3 : std::max({std::size_t{4}, ceil_div(3 * total, 100), 2 * runs[3].count});
  while (!runs.empty() && runs.back().count < least) runs.pop_back();
  return runs;
}

// A rare value is not scaled up to a standard deviation of 1, since it would swamp the rest.
Feature indicator_feature(const Run& run, std::size_t rows) {
  const double share = static_cast<double>(run.count) / static_cast<double>(rows);
  const double scale = std::max(std::sqrt(share * (1 - share)), 0.3);
  Feature indicator;
  indicator.knots = {run.value};
  indicator.values = {(1 - share) / scale, -share / scale};
  indicator.knot_count = 1;
  return indicator;
}

std::optional<Feature> log_line(std::vector<double> sorted, std::size_t column) {
  simd::kernels().math.log(sorted.data(), sorted.size());
  std::optional<Feature> line = line_feature(sorted);
  if (line) {
    line->columns = {column};
    line->logged = true;
  }
  return line;
}

ColumnFeatures column_features(const MatrixView& x, RowList rows, std::size_t column, bool ordered,
                               std::size_t most_labels) {
  Feature whole;
  whole.columns = {column};
  const std::vector<double> sorted = sorted_sums(whole, x, rows);
  const std::vector<Run> runs = find_runs(sorted);
  ColumnFeatures found;
  if (ordered && runs.size() > 2) found.line = line_feature(sorted);
  if (found.line) {
    found.line->columns = whole.columns;
    found.shapes = shape_features(sorted, *found.line);
    if (sorted.front() > 0 && runs.size() > kFewValues) found.log_line = log_line(sorted, column);
    const std::optional<Feature> scores = score_feature(sorted, *found.line);
    if (scores && runs.size() > 12) found.others.push_back(*scores);
  }
  for (const Run& run : marked_values(runs, sorted.size(), most_labels)) {
    found.others.push_back(indicator_feature(run, rows.count));
  }
  std::array<Run, 3> specials = {{{NAN, 0}, {HUGE_VAL, 0}, {-HUGE_VAL, 0}}};
  for (std::size_t i = 0; sorted.size() < rows.count && i < rows.count; ++i) {
    const double value = x(rows[i], column);
    if (!std::isfinite(value)) ++specials[std::isnan(value) ? 0 : value > 0 ? 1 : 2].count;
  }
  for (const Run& run : specials) {
    if (run.count % rows.count > 0) found.others.push_back(indicator_feature(run, rows.count));
  }
  for (Feature& feature : found.others) feature.columns = whole.columns;
  for (Feature& feature : found.shapes) feature.columns = whole.columns;
  return found;
}

std::vector<double> find_covariance(const Features& lines, const MatrixView& x, RowList rows) {
  std::vector<Column> columns = feature_columns(lines, x, rows);
  const double count = static_cast<double>(rows.count);
  for (Column& column : columns) {
    const double mean = std::accumulate(column.begin(), column.end(), 0.0) / count;
    for (std::size_t i = 0; i < rows.count; ++i) column[i] -= mean;
  }
  std::vector<double> covariance = cross(columns, columns);
  for (double& product : covariance) product /= count;
  return covariance;
}

// A weighted sum of variables.
struct Relation {
  std::vector<std::size_t> variables;
  std::vector<double> weights;
};

// Variable j less its regression on a few others, if some leave under a fifth of its variance.
// They are picked by forward selection.
std::optional<Relation> explain(std::size_t j, const MatrixView& covariance) {
  const std::size_t size = covariance.cols;
  std::vector<double> variances(size);
  for (std::size_t k = 0; k < size; ++k) variances[k] = covariance(k, k);
  std::vector<double> shared(covariance.column(j), covariance.column(j) + size);
  std::vector<std::size_t> set{j};
  const auto picked = [&] { return Span<std::size_t>(set.data() + 1, set.size() - 1); };
  while (set.size() < Feature::kMaxParts && variances[j] > 1e-10) {
    std::vector<double> gains(size);
    for (std::size_t k = 0; k < size; ++k) {
      gains[k] = shared[k] * shared[k] / std::max(variances[k], 1e-6);
    }
    for (const std::size_t k : set) gains[k] = 0;
    const std::size_t best = std::max_element(gains.begin(), gains.end()) - gains.begin();
    if (gains[best] < 0.2 * variances[j]) break;
    std::vector<double> next(covariance.column(best), covariance.column(best) + size);
    const std::vector<double> slopes = regress(covariance, picked(), best);
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      for (std::size_t k = 0; k < size; ++k) next[k] -= slopes[i] * covariance(k, set[i + 1]);
    }
    const double pivot = std::sqrt(next[best]);
    for (double& entry : next) entry /= pivot;
    for (std::size_t k = 0; k < size; ++k) {
      shared[k] -= next[j] * next[k];
      variances[k] -= next[k] * next[k];
    }
    set.push_back(best);
  }
  if (!(variances[j] < 0.2 * covariance(j, j))) return std::nullopt;

  std::vector<double> weights{1};
  for (const double slope : regress(covariance, picked(), j)) weights.push_back(-slope);
  return Relation{set, weights};
}

template <typename Array>
double dot_product(const Array& a, const Array& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double slope_of(const Feature& line) {
  return (line.values[1] - line.values[0]) / (line.knots[1] - line.knots[0]);
}

// Fits a relation again to the complete rows, by least squares reweighted for Cauchy errors, so
// that missing values and rows that break a formula do not blur it. Returns its median absolute
// error.
double sharpen(Relation& relation, const Features& lines, const MatrixView& x, RowList rows) {
  const std::size_t size = relation.variables.size();
  // A row holds each variable on the scale of its line, and then 1.
  std::vector<std::array<double, Feature::kMaxParts + 1>> table;
  for (std::size_t i = 0; i < rows.count; i += ceil_div(rows.count, kRobustRows)) {
    std::array<double, Feature::kMaxParts + 1> row{};
    for (std::size_t k = 0; k < size; ++k) {
      const Feature& line = lines[relation.variables[k]];
      line.find_sums(x, rows.slice(i, i + 1), &row[k]);
      row[k] = line.values[0] + slope_of(line) * (row[k] - line.knots[0]);
    }
    row[size] = 1;
    if (dot_product(row, row) < 1e4) table.push_back(row);
  }
  if (table.size() < kLeastRelationRows) return HUGE_VAL;
  std::array<double, Feature::kMaxParts + 1> weights{};
  std::copy(relation.weights.begin(), relation.weights.end(), weights.begin());
  std::vector<std::size_t> predictors(size);
  std::iota(predictors.begin(), predictors.end(), 1);
  std::vector<double> errors(table.size());
  double scale = 0;
  for (int pass = 0; pass < kRobustPasses && scale < 3 * kTightError; ++pass) {
    for (std::size_t i = 0; i < table.size(); ++i)
      errors[i] = std::abs(dot_product(table[i], weights));
    std::nth_element(errors.begin(), errors.begin() + errors.size() / 2, errors.end());
    scale = errors[errors.size() / 2] + 1e-9;
    std::vector<double> products((size + 1) * (size + 1));
    for (const auto& row : table) {
      const double weight = 1 / (1 + std::pow(dot_product(row, weights) / scale, 2));
      for (std::size_t k = 0; k < products.size(); ++k) {
        products[k] += weight * row[k / (size + 1)] * row[k % (size + 1)];
      }
    }
    const std::vector<double> slopes =
        regress({products.data(), size + 1, size + 1}, {predictors.data(), size}, 0);
    for (std::size_t k = 0; k < size; ++k) weights[k + 1] = -slopes[k];
  }
  if (scale < kTightError) std::copy_n(weights.begin(), size, relation.weights.begin());
  return scale;
}

// A relation among logarithms, which is a product of powers, counts only if it is nearly exact.
void add_contrast(Relation relation, const Features& lines, const MatrixView& x, RowList rows,
                  Features& all) {
  Feature contrast;
  contrast.logged = lines.front().logged;
  const bool tight = sharpen(relation, lines, x, rows) < kTightError;
  if (contrast.logged && !tight) return;
  contrast.part_count = relation.variables.size();
  for (std::size_t k = 0; k < contrast.part_count; ++k) {
    const Feature& line = lines[relation.variables[k]];
    contrast.columns[k] = line.columns[0];
    contrast.weights[k] = slope_of(line) * relation.weights[k];
  }
  const std::vector<double> sorted = sorted_sums(contrast, x, rows);
  const std::optional<Feature> line = sorted.size() > 2 ? line_feature(sorted) : std::nullopt;
  // An exact relation leaves only rounding error.
  if (!line || line->knots[1] - line->knots[0] <= 1e-5) return;
  // Rows that meet a formula exactly are a spike among the others, which normal scores spread out.
  for (const std::optional<Feature>& curve :
       {line, tight ? score_feature(sorted, *line) : std::nullopt}) {
    if (!curve) continue;
    contrast.knots = curve->knots;
    contrast.values = curve->values;
    contrast.knot_count = curve->knot_count;
    all.push_back(contrast);
  }
}

void add_contrasts(Features lines, const MatrixView& x, RowList rows, Team& team, Features& all) {
  if (lines.size() < 2) return;
  lines.resize(std::min(lines.size(), kMostRelated));
  const std::vector<double> covariance =
      find_covariance(lines, x, rows.slice(0, std::min(rows.count, kRelationRows)));
  std::set<std::set<std::size_t>> seen;
  for (std::size_t j = 0; j < lines.size(); ++j) {
    team.poll();
    const std::optional<Relation> found =
        explain(j, {covariance.data(), lines.size(), lines.size()});
    if (!found || !seen.emplace(found->variables.begin(), found->variables.end()).second) continue;
    add_contrast(*found, lines, x, rows, all);
  }
}

}  // namespace

Features design_features(const MatrixView& x, RowList rows, const std::vector<ColumnKind>& kinds,
                         Team& team) {
  const std::size_t labelled =
      std::count_if(kinds.begin(), kinds.end(), [](ColumnKind kind) { return kind.labelled; });
  const std::size_t most_labels =
      std::clamp(kLabelBudget / std::max<std::size_t>(1, labelled), kLeastLabels, kMostLabels);
  std::vector<ColumnFeatures> by_column(x.cols);
  team.for_each(x.cols, [&](std::size_t j, std::size_t) {
    by_column[j] =
        column_features(x, rows, j, kinds[j].ordered, kinds[j].labelled ? most_labels : 0);
  });

  Features all;
  Features lines;
  Features log_lines;
  for (const ColumnFeatures& found : by_column) {
    if (found.line) all.push_back(lines.emplace_back(*found.line));
    if (found.log_line) log_lines.push_back(*found.log_line);
    all.insert(all.end(), found.others.begin(), found.others.end());
  }
  if (rows.count >= kLeastRelationRows) {
    add_contrasts(lines, x, rows, team, all);
    add_contrasts(log_lines, x, rows, team, all);
  }
  if (rows.count >= kLeastShapeRows && lines.size() <= kMostShaped) {
    for (const ColumnFeatures& found : by_column) {
      all.insert(all.end(), found.shapes.begin(), found.shapes.end());
    }
  }
  return all;
}

}  // namespace discern
