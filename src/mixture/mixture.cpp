#include "mixture/mixture.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/normal.h"
#include "simd/kernels.h"

namespace discern {
namespace {

// Rows for a task of about a million operations, as a multiple of `step`.
std::size_t task_rows(std::size_t work_per_row, std::size_t step) {
  return round_up(ceil_div(std::size_t{1} << 20U, work_per_row + 16), step);
}

// Densities are summed over this many components at a time, which bounds the working memory.
constexpr std::size_t kPartSize = 2048;

MixtureView components_from(const Mixture& mixture, std::size_t first) {
  const std::size_t count = std::min(kPartSize, mixture.size() - first);
  MixtureView part = mixture;
  part.weights = {&mixture.weights[first], count};
  part.means = {mixture.mean(first), count * mixture.dim};
  part.factors = {mixture.factor(first), (mixture.shared ? 1 : count) * mixture.factor_size()};
  return part;
}

double log_sum(double a, double b) {
  const double top = std::max(a, b);
  return top == -HUGE_VAL ? top : top + std::log1p(std::exp(-std::fabs(a - b)));
}

}  // namespace

simd::RowBlock copy_rows(MatrixView x, std::size_t first, std::size_t count, double* block) {
  const std::size_t rows = round_up(count, simd::kMixtureRowStep);
  for (std::size_t a = 0; a < x.cols; ++a) {
    double* const end = std::copy_n(x.column(a) + first, count, block + a * rows);
    std::fill_n(end, rows - count, end[-1]);
  }
  return {block, rows, x.cols};
}

void Posterior::Workspace::fit(const MixtureView& mixture, const MixtureRows& rows) {
  const auto enlarge = [](AlignedVector<double>& values, std::size_t size) {
    if (values.size() < size) values.resize(size);
  };
  const std::size_t height = rows.numbers.rows;
  enlarge(shares, height * (rows.labels.cols > 0 ? table_width(mixture.size()) : mixture.size()));
  enlarge(log_densities, height);
  enlarge(scratch, mixture.diagonal ? 0 : height * (mixture.dim + 4));
}

Posterior::Posterior(const MixtureView& mixture, bool has_gaps)
    : mixture_(mixture),
      completion_(has_gaps ? Completion(mixture) : Completion()),
      inverse_pivots_(mixture.means.size()),
      constants_(mixture.size()) {
  // For one row, taking these logarithms singly would cost as much as the density.
  for (std::size_t j = 0; j < mixture.size(); ++j) {
    for (std::size_t a = 0; a < mixture.dim; ++a) {
      inverse_pivots_[j * mixture.dim + a] = mixture.pivot(j, a);
    }
  }
  simd::kernels().math.log(inverse_pivots_.data(), inverse_pivots_.size());
  for (std::size_t j = 0; j < mixture.size(); ++j) {
    double constant = std::log(mixture.weights[j]);
    for (std::size_t a = 0; a < mixture.dim; ++a) {
      constant -= std::exchange(inverse_pivots_[j * mixture.dim + a], 1 / mixture.pivot(j, a)) +
                  kLogRootTwoPi;
    }
    constants_[j] = constant;
  }
}

void Posterior::terms(const MixtureRows& rows, Workspace& workspace) const {
  const simd::MixtureKernels& kernels = simd::kernels().mixture;
  workspace.fit(mixture_, rows);
  const simd::RowBlock x = workspace.completed.take(rows.numbers, rows.gaps);
  for (std::size_t j = 0; j < mixture_.size(); ++j) {
    const double* const inverse = inverse_pivots_.data() + j * x.cols;
    double* const out = &workspace.shares[j * x.rows];
    completion_.fill(j, rows.gaps, workspace.completed);
    if (mixture_.diagonal) {
      kernels.diagonal_terms(x, mixture_.mean(j), inverse, constants_[j], out);
    } else {
      kernels.full_terms(x, mixture_.mean(j), inverse, mixture_.factor(j), constants_[j],
                         workspace.scratch.data(), out);
    }
    workspace.completed.add_log_volumes(rows.gaps, out);
  }
  if (rows.labels.cols > 0) {
    kernels.add_label_terms(rows.labels, mixture_.log_table.data(), mixture_.size(), x.rows,
                            workspace.shares.data());
  }
}

void Posterior::evaluate(const MixtureRows& rows, Workspace& workspace) const {
  terms(rows, workspace);
  simd::kernels().mixture.normalise(workspace.shares.data(), rows.numbers.rows, mixture_.size(),
                                    workspace.log_densities.data());
}

void mixture_posterior(const Mixture& mixture, MatrixView x, Team& team, double* out) {
  constexpr std::size_t kRows = simd::kMixtureRowStep;
  const Posterior posterior(mixture, true);
  const auto add_rows = [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    Posterior::Workspace workspace;
    AlignedVector<double> block(kRows * x.cols);
    for (std::size_t i = begin; i < end; i += kRows) {
      const std::size_t count = std::min(kRows, end - i);
      const simd::RowBlock numbers = copy_rows(x, i, count, block.data());
      posterior.evaluate({numbers, {}, find_gaps(numbers, count)}, workspace);
      for (std::size_t j = 0; j < mixture.size(); ++j) {
        std::copy_n(&workspace.shares[j * kRows], count, out + j * x.rows + i);
      }
    }
    team.advance(end - begin);
  };
  team.expect(x.rows);
  team.for_blocks(x.rows, task_rows(mixture.factors.size(), kRows), add_rows);
}

void mixture_log_density(const Mixture& mixture, MatrixView x, bool has_gaps, Team& team,
                         double* out) {
  const bool small_blocks = x.rows < 128 || mixture.size() + x.cols > 64;
  const std::size_t block_rows = small_blocks ? simd::kMixtureRowStep : 128;
  team.expect(x.rows * ceil_div(mixture.size(), kPartSize));
  for (std::size_t first = 0; first < mixture.size(); first += kPartSize) {
    const MixtureView part = components_from(mixture, first);
    const Posterior posterior(part, has_gaps);
    const auto add_rows = [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
      Posterior::Workspace workspace;
      AlignedVector<double> block(block_rows * x.cols);
      for (std::size_t i = begin; i < end; i += block_rows) {
        const std::size_t count = std::min(block_rows, end - i);
        const simd::RowBlock numbers = copy_rows(x, i, count, block.data());
        posterior.evaluate({numbers, {}, has_gaps ? find_gaps(numbers, count) : std::vector<Gap>()},
                           workspace);
        const double* values = workspace.log_densities.data();
        if (first == 0) {
          std::copy_n(values, count, out + i);
        } else {
          std::transform(values, values + count, out + i, out + i, log_sum);
        }
      }
      team.advance(end - begin);
    };
    team.for_blocks(x.rows, task_rows(part.factors.size(), block_rows), add_rows);
  }
}

void mixture_cdf(const Mixture& mixture, const double* x, std::size_t count, Team& team,
                 double* out) {
  team.expect(count);
  team.for_blocks(count, task_rows(16 * mixture.size(), 1),
                  [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
                    for (std::size_t i = begin; i < end; ++i) {
                      double sum = 0;
                      for (std::size_t j = 0; j < mixture.size(); ++j) {
                        const double z = (x[i] - mixture.means[j]) / mixture.factors[j];
                        sum += mixture.weights[j] * standard_normal_cdf(z);
                      }
                      out[i] = std::min(sum, 1.0);
                    }
                    team.advance(end - begin);
                  });
}

}  // namespace discern
