#include <algorithm>
#include <cmath>
#include <numeric>

#include "density/mixture_cholesky.h"
#include "density/mixture_em.h"
#include "simd/kernels.h"

namespace discern {
namespace {

constexpr std::size_t kBlockRows = MixtureData::kBlockRows;

// Weighted sums of (x - centre) and of its products. A centre near the mean keeps them accurate.
class MomentSums {
 public:
  MomentSums(const double* centre, std::size_t dim, bool diagonal)
      : centre_(centre), diagonal_(diagonal), sums_(dim), products_(diagonal ? dim : dim * dim) {}

  void add(simd::RowBlock x, const double* weights, double* scratch) {
    const simd::MixtureKernels& kernels = simd::kernels().mixture;
    count_ += diagonal_ ? kernels.add_diagonal_moments(x, weights, centre_, sums_.data(),
                                                       products_.data())
                        : kernels.add_full_moments(x, weights, centre_, scratch, sums_.data(),
                                                   products_.data());
  }

  void add(const MomentSums& other) {
    count_ += other.count_;
    for (std::size_t a = 0; a < sums_.size(); ++a) sums_[a] += other.sums_[a];
    for (std::size_t a = 0; a < products_.size(); ++a) products_[a] += other.products_[a];
  }

  Moments finish(double row_weight) && {
    const std::size_t dim = sums_.size();
    const double count = std::max(count_, 1e-12);
    for (double& sum : sums_) sum /= count;
    for (std::size_t a = 0; a < dim; ++a) {
      for (std::size_t b = diagonal_ ? a : 0; b <= a; ++b) {
        double& product = products_[diagonal_ ? a : a * dim + b];
        product = product / count - sums_[a] * sums_[b];
        if (a == b) product = std::max(product, 0.0);
      }
    }
    for (std::size_t a = 0; a < dim; ++a) sums_[a] += centre_[a];
    return {count * row_weight, std::move(sums_), std::move(products_)};
  }

 private:
  const double* centre_;
  bool diagonal_;
  double count_ = 0;
  std::vector<double> sums_;
  std::vector<double> products_;
};

// Blurring a row by independent errors of variances D lowers its expected log density under
// N(mean, S) by tr(D / S) / 2.
Posterior blurred_posterior(const Mixture& mixture, const std::vector<double>& blurs) {
  Posterior posterior(mixture);
  for (std::size_t j = 0; j < mixture.size(); ++j) {
    std::vector<double> inverse;
    if (!mixture.diagonal) inverse = invert_factor(mixture.factor(j), mixture.dim);
    double trace = 0;
    for (std::size_t a = 0; a < mixture.dim; ++a) {
      trace += mixture.diagonal ? blurs[a] / (mixture.pivot(j, a) * mixture.pivot(j, a))
                                : blurs[a] * precision(inverse, mixture.dim, a, a);
    }
    posterior.tilt(j, -trace / 2);
  }
  return posterior;
}

}  // namespace

MixtureData::MixtureData(MatrixView x, const ColumnScales& columns)
    : rows_(x.rows),
      row_weight_(columns.row_weight),
      blurs_(columns.blurs),
      values_(round_up(x.rows, simd::kMixtureRowStep) * x.cols) {
  for (std::size_t b = 0; b < blocks(); ++b) {
    for (std::size_t a = 0; a < x.cols; ++a) {
      const double* const from = x.column(a) + b * kBlockRows;
      const auto scale = [&](double value) {
        return (value - columns.centres[a]) / columns.scales[a];
      };
      std::transform(from, from + rows_in(b), &values_[b * kBlockRows * x.cols + a * block(b).rows],
                     scale);
    }
  }
}

std::size_t MixtureData::rows_in(std::size_t b) const {
  return std::min(kBlockRows, rows_ - b * kBlockRows);
}

simd::RowBlock MixtureData::block(std::size_t b) const {
  return {&values_[b * kBlockRows * dim()], round_up(rows_in(b), simd::kMixtureRowStep), dim()};
}

double MixtureData::operator()(std::size_t i, std::size_t a) const {
  const simd::RowBlock rows = block(i / kBlockRows);
  return rows.data[a * rows.rows + i % kBlockRows];
}

void expect(const MixtureData& data, Team& team, MixtureState& state) {
  const Mixture& mixture = state.mixture;
  const Posterior posterior = blurred_posterior(mixture, data.blurs());
  // At most 16 tasks, each with sums of its own.
  const std::size_t task_blocks = std::max<std::size_t>(16, ceil_div(data.blocks(), 16));
  std::vector<std::vector<MomentSums>> sums(ceil_div(data.blocks(), task_blocks));
  std::vector<double> log_likelihoods(sums.size());
  team.for_blocks(data.blocks(), task_blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
    const std::size_t task = begin / task_blocks;
    sums[task].reserve(mixture.size());
    for (std::size_t j = 0; j < mixture.size(); ++j) {
      sums[task].emplace_back(mixture.mean(j), mixture.dim, mixture.diagonal);
    }
    Posterior::Workspace workspace(mixture, data.block(0).rows);
    for (std::size_t b = begin; b < end; ++b) {
      if (mixture.factors.size() > 1000 || b % 64 == 63) team.poll();
      const simd::RowBlock x = data.block(b);
      posterior.evaluate(x, workspace);
      const double* const values = workspace.log_densities.data();
      log_likelihoods[task] += std::reduce(values, values + data.rows_in(b));
      for (std::size_t j = 0; j < mixture.size(); ++j) {
        double* const weights = &workspace.shares[j * x.rows];
        std::fill(weights + data.rows_in(b), weights + x.rows, 0.0);
        sums[task][j].add(x, weights, workspace.scratch.data());
      }
    }
  });
  state.log_likelihood =
      data.row_weight() * std::accumulate(log_likelihoods.begin(), log_likelihoods.end(), 0.0);
  for (std::size_t j = 0; j < mixture.size(); ++j) {
    for (std::size_t task = 1; task < sums.size(); ++task) sums[0][j].add(sums[task][j]);
    state.moments[j] = std::move(sums[0][j]).finish(data.row_weight());
  }
}

Moments measure(const MixtureData& data, const std::vector<std::size_t>& rows, bool diagonal) {
  const std::size_t dim = data.dim();
  std::vector<double> centre(dim);
  for (std::size_t a = 0; a < dim; ++a) centre[a] = data(rows[0], a);
  MomentSums sums(centre.data(), dim, diagonal);
  AlignedVector<double> block(kBlockRows * dim);
  AlignedVector<double> weights(kBlockRows);
  AlignedVector<double> scratch(kBlockRows * (dim + 4));
  for (std::size_t first = 0; first < rows.size(); first += kBlockRows) {
    const std::size_t count = std::min(kBlockRows, rows.size() - first);
    const std::size_t padded = round_up(count, simd::kMixtureRowStep);
    for (std::size_t i = 0; i < padded; ++i) weights[i] = i < count ? 1 : 0;
    for (std::size_t a = 0; a < dim; ++a) {
      for (std::size_t i = 0; i < count; ++i) block[a * padded + i] = data(rows[first + i], a);
    }
    sums.add({block.data(), padded, dim}, weights.data(), scratch.data());
  }
  return std::move(sums).finish(data.row_weight());
}

Membership assign_rows(const MixtureData& data, const Mixture& mixture, Team& team) {
  const Posterior posterior = blurred_posterior(mixture, data.blurs());
  Posterior::Workspace workspace(mixture, data.block(0).rows);
  Membership members{std::vector<std::vector<std::size_t>>(mixture.size()),
                     std::vector<double>(mixture.size())};
  for (std::size_t b = 0; b < data.blocks(); ++b) {
    team.poll();
    const simd::RowBlock x = data.block(b);
    posterior.evaluate(x, workspace);
    for (std::size_t i = 0; i < data.rows_in(b); ++i) {
      std::size_t best = 0;
      for (std::size_t j = 0; j < mixture.size(); ++j) {
        const double share = workspace.shares[j * x.rows + i];
        if (share > workspace.shares[best * x.rows + i]) best = j;
        members.worth[j] += share < 0.01 ? share : -std::log(std::max(1 - share, 1e-12));
      }
      members.rows[best].push_back(b * kBlockRows + i);
    }
  }
  for (std::size_t j = 0; j < mixture.size(); ++j) {
    members.worth[j] += static_cast<double>(data.rows()) * std::log1p(-mixture.weights[j]);
  }
  return members;
}

}  // namespace discern
