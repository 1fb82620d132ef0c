#include "mixture/mixture_draws.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "simd/kernels.h"

namespace discern {
namespace {

constexpr std::size_t kBatch = simd::kMixtureRowStep;
constexpr std::size_t kTaskRows = 4096;

void draw_component(const Mixture& mixture, std::size_t j, std::size_t count, Random& random,
                    double* values) {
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
}

// Fills the rows [begin, end) of `out`, which is `height` high. The rows of a component are drawn
// together, so that a kernel can multiply them by its factor.
void draw_rows(const Mixture& mixture, Span<double> steps, std::size_t begin, std::size_t end,
               Random& random, std::size_t height, double* out) {
  std::vector<std::size_t> picks(end - begin);
  std::vector<std::size_t> starts(steps.size() + 1);
  for (std::size_t& pick : picks) ++starts[pick = pick_step(steps, random)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::size_t> rows(picks.size());
  for (std::size_t i = picks.size(); i-- > 0;) rows[--starts[picks[i]]] = begin + i;

  AlignedVector<double> values(kBatch * mixture.dim);
  for (std::size_t j = 0; j < mixture.size(); ++j) {
    for (std::size_t first = starts[j]; first < starts[j + 1]; first += kBatch) {
      const std::size_t count = std::min(kBatch, starts[j + 1] - first);
      draw_component(mixture, j, count, random, values.data());
      for (std::size_t a = 0; a < mixture.dim; ++a) {
        for (std::size_t i = 0; i < count; ++i) {
          out[a * height + rows[first + i]] = values[a * kBatch + i];
        }
      }
    }
  }
}

}  // namespace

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
  team.for_blocks(rows, kTaskRows, fill);
}

void draw_mixture(const Mixture& mixture, std::size_t rows, std::uint64_t seed, Team& team,
                  double* out) {
  std::vector<double> steps(mixture.size());
  std::partial_sum(mixture.weights.begin(), mixture.weights.end(), steps.begin());
  const auto fill = [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    Random random(seed, "mixture draws", begin);
    draw_rows(mixture, steps, begin, end, random, rows, out);
    team.advance(end - begin);
  };
  team.expect(rows);
  // A task visits every component, so it takes at least as many rows.
  team.for_blocks(rows, std::max(kTaskRows, mixture.size()), fill);
}

}  // namespace discern
