#include "mixture/mixture_draws.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "simd/kernels.h"

namespace discern {
namespace {

constexpr std::size_t kBatch = simd::kMixtureRowStep;

simd::RowBlock draw_component(const MixtureView& mixture, std::size_t j, std::size_t count,
                              Random& random, double* values) {
  for (std::size_t a = 0; a < mixture.dim; ++a) {
    const double mean = mixture.diagonal ? mixture.mean(j)[a] : 0;
    const double sd = mixture.diagonal ? mixture.pivot(j, a) : 1;
    double* const column = values + a * kBatch;
    std::fill_n(column, kBatch, 0);
    for (std::size_t i = 0; i < count; ++i) column[i] = mean + sd * random.normal();
  }
  if (!mixture.diagonal) {
    simd::kernels().mixture.colour(values, kBatch, mixture.dim, mixture.mean(j), mixture.factor(j));
  }
  return {values, kBatch, mixture.dim};
}

}  // namespace

MixtureSampler::MixtureSampler(std::vector<MixtureView> mixtures) : mixtures_(std::move(mixtures)) {
  for (const MixtureView& mixture : mixtures_) {
    steps_.insert(steps_.end(), mixture.weights.begin(), mixture.weights.end());
  }
  std::partial_sum(steps_.begin(), steps_.end(), steps_.begin());
}

void MixtureSampler::draw(std::size_t begin, std::size_t end, Random& random,
                          const std::function<void(const Draws&)>& take) const {
  std::vector<std::size_t> picks(end - begin);
  std::vector<std::size_t> starts(steps_.size() + 1);
  for (std::size_t& pick : picks) ++starts[pick = pick_step(steps_, random)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::size_t> rows(picks.size());
  for (std::size_t i = picks.size(); i-- > 0;) rows[--starts[picks[i]]] = begin + i;

  AlignedVector<double> values(kBatch * mixtures_.front().dim);
  const std::size_t* start = starts.data();
  for (std::size_t m = 0; m < mixtures_.size(); ++m) {
    for (std::size_t j = 0; j < mixtures_[m].size(); ++j, ++start) {
      for (std::size_t i = start[0]; i < start[1]; i += kBatch) {
        const Span<std::size_t> batch(&rows[i], std::min(kBatch, start[1] - i));
        take({m, j, batch, draw_component(mixtures_[m], j, batch.size(), random, values.data())});
      }
    }
  }
}

void draw_missing(const Mixture& mixture, double* x, std::size_t rows, std::uint64_t seed,
                  Team& team) {
  const Posterior posterior(mixture, true);
  const auto fill = [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    Random random(seed, "missing values", begin);
    Posterior::Workspace workspace;
    AlignedVector<double> block(kBatch * mixture.dim);
    std::vector<double> steps(mixture.size());
    for (std::size_t first = begin; first < end; first += kBatch) {
      team.poll();
      const std::size_t count = std::min(kBatch, end - first);
      const simd::RowBlock numbers = copy_rows({x, rows, mixture.dim}, first, count, block.data());
      const std::vector<Gap> gaps = find_gaps(numbers, count);
      posterior.evaluate({numbers, {}, gaps}, workspace);
      for (const Gap& gap : gaps) {
        Gap one = gap;
        for (one.end = one.begin + 1; one.begin < gap.end; ++one.begin, ++one.end) {
          for (std::size_t j = 0; j < steps.size(); ++j) {
            steps[j] = (j > 0 ? steps[j - 1] : 0) + workspace.shares[j * kBatch + one.begin];
          }
          posterior.completion().draw(pick_step(steps, random), one, random, workspace.completed);
          for (const std::size_t a : gap.columns) {
            x[a * rows + first + one.begin] = workspace.completed.values[a * kBatch + one.begin];
          }
        }
      }
    }
    team.advance(end - begin);
  };
  team.expect(rows);
  team.for_blocks(rows, MixtureSampler::kRows, fill);
}

void draw_mixture(const Mixture& mixture, std::size_t rows, std::uint64_t seed, Team& team,
                  double* out) {
  const MixtureSampler sampler({mixture});
  const auto take = [&](const MixtureSampler::Draws& draws) {
    for (std::size_t a = 0; a < mixture.dim; ++a) {
      const double* value = draws.values.data + a * draws.values.rows;
      for (const std::size_t row : draws.rows) out[row + a * rows] = *value++;
    }
  };
  const auto fill = [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    Random random(seed, "mixture draws", begin);
    sampler.draw(begin, end, random, take);
    team.advance(end - begin);
  };
  team.expect(rows);
  // A task visits every component, so it takes at least as many rows.
  team.for_blocks(rows, std::max(MixtureSampler::kRows, mixture.size()), fill);
}

}  // namespace discern
