#include "density/latent_classes.h"

#include <algorithm>
#include <array>

#include "runtime/normal.h"
#include "simd/kernels.h"

namespace discern {

ClassPosterior::ClassPosterior(const LatentClasses& model)
    : model_(model),
      inverse_pivots_(model.size() * model.numbers.dim),
      constants_(model.numbers.weights),
      runs_(round_up(model.size(), kClassRun) * model.labels()) {
  const std::size_t dim = model.numbers.dim;
  const std::size_t labels = model.labels();
  for (std::size_t k = 0; k < model.size(); ++k) {
    for (std::size_t a = 0; a < dim; ++a) inverse_pivots_[k * dim + a] = model.numbers.pivot(k, a);
  }
  // For one row, taking these logarithms singly would cost as much as the density.
  std::vector<double> log_pivots = inverse_pivots_;
  simd::kernels().math.log(log_pivots.data(), log_pivots.size());
  simd::kernels().math.log(constants_.data(), constants_.size());
  for (double& pivot : inverse_pivots_) pivot = 1 / pivot;
  for (std::size_t k = 0; k < model.size(); ++k) {
    for (std::size_t a = 0; a < dim; ++a) constants_[k] -= log_pivots[k * dim + a] + kLogRootTwoPi;
    for (std::size_t l = 0; l < labels; ++l) {
      runs_[(k / kClassRun * labels + l) * kClassRun + k % kClassRun] =
          model.log_tables[k * labels + l];
    }
  }
}

void ClassPosterior::evaluate(const ClassRows& rows, Workspace& workspace) const {
  const simd::MixtureKernels& kernels = simd::kernels().mixture;
  const Mixture& numbers = model_.numbers;
  const std::size_t dim = numbers.dim;
  workspace.shares.resize(round_up(model_.size(), kClassRun) * rows.padded);
  workspace.log_densities.resize(rows.padded);
  workspace.scratch.resize(rows.padded * (dim + 4));
  for (std::size_t k = 0; k < model_.size(); ++k) {
    kernels.full_terms(rows.block(), numbers.means.data() + k * dim,
                       inverse_pivots_.data() + k * dim, numbers.factors.data() + k * dim * dim,
                       constants_[k], workspace.scratch.data(), &workspace.shares[k * rows.padded]);
  }
  if (rows.label_columns > 0) add_label_terms(rows, workspace.shares.data());
  kernels.normalise(workspace.shares.data(), rows.padded, model_.size(),
                    workspace.log_densities.data());
}

void ClassPosterior::add_label_terms(const ClassRows& rows, double* terms) const {
  for (std::size_t first = 0; first < model_.size(); first += kClassRun) {
    const double* run = &runs_[first * model_.labels()];
    const std::uint32_t* label = rows.labels.data();
    for (std::size_t i = 0; i < rows.count; ++i) {
      std::array<double, kClassRun> sums{};
      for (std::size_t c = 0; c < rows.label_columns; ++c, ++label) {
        DISCERN_UNROLL
        for (std::size_t k = 0; k < kClassRun; ++k) sums[k] += run[*label * kClassRun + k];
      }
      DISCERN_UNROLL
      for (std::size_t k = 0; k < kClassRun; ++k) terms[(first + k) * rows.padded + i] += sums[k];
    }
  }
}

}  // namespace discern
