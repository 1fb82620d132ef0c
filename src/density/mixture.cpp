#include "density/mixture.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/normal.h"
#include "runtime/random.h"
#include "simd/kernels.h"

namespace discern {
namespace {

// Rows for a task of about a million operations, as a multiple of `step`.
std::size_t task_rows(std::size_t work_per_row, std::size_t step) {
  return round_up(ceil_div(std::size_t{1} << 20U, work_per_row + 16), step);
}

// Copies `count` rows from `first` on, and fills the block with copies of the last.
simd::RowBlock copy_rows(MatrixView x, std::size_t first, std::size_t count, double* block) {
  const std::size_t rows = round_up(count, simd::kMixtureRowStep);
  for (std::size_t a = 0; a < x.cols; ++a) {
    double* const end = std::copy_n(x.column(a) + first, count, block + a * rows);
    std::fill_n(end, rows - count, end[-1]);
  }
  return {block, rows, x.cols};
}

}  // namespace

Posterior::Workspace::Workspace(const Mixture& mixture, std::size_t rows)
    : shares(rows * mixture.size()),
      log_densities(rows),
      scratch(mixture.diagonal ? 0 : rows * (mixture.dim + 4)) {}

Posterior::Posterior(const Mixture& mixture)
    : mixture_(mixture), inverse_pivots_(mixture.means.size()), constants_(mixture.size()) {
  for (std::size_t j = 0; j < mixture.size(); ++j) {
    constants_[j] = std::log(mixture.weights[j]);
    for (std::size_t a = 0; a < mixture.dim; ++a) {
      inverse_pivots_[j * mixture.dim + a] = 1 / mixture.pivot(j, a);
      constants_[j] -= std::log(mixture.pivot(j, a)) + kLogRootTwoPi;
    }
  }
}

void Posterior::terms(simd::RowBlock x, Workspace& workspace) const {
  const simd::MixtureKernels& kernels = simd::kernels().mixture;
  for (std::size_t j = 0; j < mixture_.size(); ++j) {
    const double* const inverse = inverse_pivots_.data() + j * x.cols;
    double* const out = &workspace.shares[j * x.rows];
    if (mixture_.diagonal) {
      kernels.diagonal_terms(x, mixture_.mean(j), inverse, constants_[j], out);
    } else {
      kernels.full_terms(x, mixture_.mean(j), inverse, mixture_.factor(j), constants_[j],
                         workspace.scratch.data(), out);
    }
  }
}

void Posterior::evaluate(simd::RowBlock x, Workspace& workspace) const {
  terms(x, workspace);
  simd::kernels().mixture.normalise(workspace.shares.data(), x.rows, mixture_.size(),
                                    workspace.log_densities.data());
}

void mixture_log_density(const Mixture& mixture, MatrixView x, Team& team, double* out) {
  const Posterior posterior(mixture);
  const bool small_blocks = x.rows < 128 || mixture.size() + x.cols > 64;
  const std::size_t block_rows = small_blocks ? simd::kMixtureRowStep : 128;
  team.expect(x.rows);
  team.for_blocks(x.rows, task_rows(mixture.factors.size(), block_rows),
                  [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
                    Posterior::Workspace workspace(mixture, block_rows);
                    AlignedVector<double> block(block_rows * x.cols);
                    for (std::size_t i = begin; i < end; i += block_rows) {
                      const std::size_t count = std::min(block_rows, end - i);
                      posterior.evaluate(copy_rows(x, i, count, block.data()), workspace);
                      std::copy_n(workspace.log_densities.begin(), count, out + i);
                    }
                    team.advance(end - begin);
                  });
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

void draw_mixture(const Mixture& mixture, std::size_t rows, std::uint64_t seed, Team& team,
                  double* out) {
  std::vector<double> steps(mixture.size());
  std::partial_sum(mixture.weights.begin(), mixture.weights.end(), steps.begin());
  const auto fill = [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    Random random(seed, "mixture draws", begin);
    std::vector<double> z(mixture.dim);
    for (std::size_t i = begin; i < end; ++i) {
      const double level = random.uniform() * steps.back();
      const std::size_t j = std::lower_bound(steps.begin(), steps.end() - 1, level) - steps.begin();
      for (std::size_t a = 0; a < mixture.dim; ++a) {
        z[a] = random.normal();
        double offset = mixture.pivot(j, a) * z[a];
        if (!mixture.diagonal) {
          const double* const column = mixture.factor(j) + a * mixture.dim;
          offset += std::transform_reduce(column, column + a, z.data(), 0.0);
        }
        out[i + a * rows] = mixture.mean(j)[a] + offset;
      }
    }
    team.advance(end - begin);
  };
  team.expect(rows);
  team.for_blocks(rows, task_rows(mixture.factor_size(), 1), fill);
}

}  // namespace discern
