#include "mixture/mixture_missing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/cholesky.h"
#include "runtime/normal.h"

namespace discern {

std::vector<Gap> find_gaps(simd::RowBlock x, std::size_t count) {
  std::vector<Gap> gaps;
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < count; ++i) {
    columns.clear();
    for (std::size_t a = 0; a < x.cols; ++a) {
      if (std::isnan(x.data[a * x.rows + i])) columns.push_back(a);
    }
    if (columns.empty()) continue;
    if (!gaps.empty() && gaps.back().end == i && gaps.back().columns == columns) {
      ++gaps.back().end;
    } else {
      gaps.push_back({i, i + 1, columns});
    }
  }
  return gaps;
}

simd::RowBlock Completion::Workspace::take(simd::RowBlock x, Span<Gap> gaps) {
  if (gaps.size() == 0) return x;
  values.assign(x.data, x.data + x.rows * x.cols);
  rows = x.rows;
  return {values.data(), x.rows, x.cols};
}

void Completion::Workspace::add_log_volumes(Span<Gap> gaps, double* terms) const {
  for (std::size_t g = 0; g < gaps.size(); ++g) {
    for (std::size_t i = gaps[g].begin; i < gaps[g].end; ++i) terms[i] += log_volumes[g];
  }
}

Completion::Completion(const MixtureView& mixture) : mixture_(mixture) {
  const std::size_t dim = mixture.dim;
  if (mixture.diagonal) scales_.assign(mixture.factors.begin(), mixture.factors.end());
  for (std::size_t j = 0; !mixture.diagonal && j <= matrix_of(mixture.size() - 1); ++j) {
    std::vector<double> factor(mixture.factor(j), mixture.factor(j) + dim * dim);
    for (double* column = factor.data(); column < factor.data() + dim * dim; column += dim) {
      double scale = 0;
      for (std::size_t a = 0; a < dim; ++a) scale = std::max(scale, std::fabs(column[a]));
      for (std::size_t a = 0; a < dim; ++a) column[a] /= scale;
      scales_.push_back(scale);
    }
    const std::vector<double> upper = Precision(factor.data(), dim).trace_weights();
    for (std::size_t b = 0; b < dim; ++b) {
      for (std::size_t a = 0; a < dim; ++a) {
        precisions_.push_back(upper[std::max(a, b) * dim + std::min(a, b)] / (a == b ? 1 : 2));
      }
    }
  }
  for (const double scale : scales_) log_scales_.push_back(std::log(scale) + kLogRootTwoPi);
}

// Matheron's rule: the conditional mean, with a draw of the whole row in place of the mean.
void Completion::draw(std::size_t j, const Gap& gap, Random& random, Workspace& workspace) const {
  const std::size_t dim = mixture_.dim;
  std::vector<double> row(dim);
  for (double& z : row) z = random.normal();
  for (std::size_t a = dim; a-- > 0;) {
    const double* const column = mixture_.factor(j) + (mixture_.diagonal ? a : a * dim);
    row[a] = mixture_.mean(j)[a] +
             (mixture_.diagonal ? *column * row[a]
                                : std::inner_product(column, column + a + 1, row.begin(), 0.0));
  }
  fill_about(row.data(), j, {&gap, 1}, workspace);
}

void Completion::fill_about(const double* mean, std::size_t j, Span<Gap> gaps,
                            Workspace& workspace) const {
  workspace.log_volumes.clear();
  workspace.covariances.clear();
  for (const Gap& gap : gaps) {
    double log_volume = 0;
    for (const std::size_t a : gap.columns) {
      std::fill_n(&workspace.values[a * workspace.rows + gap.begin], gap.end - gap.begin, mean[a]);
      log_volume += log_scales_[matrix_of(j) * mixture_.dim + a];
    }
    if (!mixture_.diagonal) log_volume += regress_gap(j, gap, mean, workspace) / 2;
    workspace.log_volumes.push_back(log_volume);
  }
}

// Moves the missing cells from the mean to the conditional mean, and returns log det C.
double Completion::regress_gap(std::size_t j, const Gap& gap, const double* mean,
                               Workspace& workspace) const {
  const std::size_t dim = mixture_.dim;
  const std::size_t size = gap.columns.size();
  const double* const precision = &precisions_[matrix_of(j) * dim * dim];
  const double* const scale = scales(j);
  for (const std::size_t b : gap.columns) {
    for (const std::size_t a : gap.columns) workspace.covariances.push_back(precision[b * dim + a]);
  }
  double* const covariance = &workspace.covariances[workspace.covariances.size() - size * size];
  const double log_determinant = -invert_small(covariance, size);
  workspace.pulls.resize(dim + size);
  double* const offsets = workspace.pulls.data();
  double* const pulls = offsets + dim;
  for (std::size_t i = gap.begin; i < gap.end; ++i) {
    double* const row = &workspace.values[i];
    for (std::size_t a = 0; a < dim; ++a) {
      offsets[a] = (row[a * workspace.rows] - mean[a]) / scale[a];
    }
    for (std::size_t m = 0; m < size; ++m) {
      pulls[m] = std::transform_reduce(offsets, pulls, precision + gap.columns[m] * dim, 0.0);
    }
    for (std::size_t m = 0; m < size; ++m) {
      const std::size_t a = gap.columns[m];
      row[a * workspace.rows] -=
          scale[a] * std::inner_product(pulls, pulls + size, covariance + m * size, 0.0);
    }
  }
  return log_determinant;
}

void Completion::add_covariances(std::size_t j, Span<Gap> gaps, const Workspace& workspace,
                                 const double* shares, double* products) const {
  const double* covariance = workspace.covariances.data();
  for (const Gap& gap : gaps) {
    const double* const scale = scales(j);
    const double share = std::reduce(shares + gap.begin, shares + gap.end);
    for (const std::size_t b : gap.columns) {
      if (mixture_.diagonal) {
        products[b] += share * scale[b] * scale[b];
        continue;
      }
      for (const std::size_t a : gap.columns) {
        if (a <= b) products[b * mixture_.dim + a] += share * scale[a] * scale[b] * *covariance;
        ++covariance;
      }
    }
  }
}

}  // namespace discern
