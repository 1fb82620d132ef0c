#include "mixture/mixture_em.h"

#include <cmath>
#include <utility>

namespace discern {
namespace {

// Random starts are averaged, which gains more than their convergence does.
constexpr Schedule kRandomStart{39, 3e-3, 8, 1};
constexpr Schedule kRefit{2, 0};
// Among many classes most rows have next to no share in most, and are left out of their sums.
constexpr double kLeastClassShare = 0.01;
// A random class is this wide in standard scores, and gives its row's labels this much more weight.
constexpr double kStartingSd = 0.7;
constexpr double kStartingLabelWeight = 3;

// Narrow classes about rows that are drawn at random.
Mixture random_classes(const MixtureData& data, std::size_t classes, Random& random) {
  const std::size_t dim = data.dim();
  const std::size_t width = table_width(classes);
  Mixture mixture{
      dim, false, std::vector<double>(classes, 1.0), {}, std::vector<double>(classes * dim * dim)};
  for (const double frequency : data.frequencies()) {
    mixture.log_table.insert(mixture.log_table.end(), width, frequency);
  }
  for (std::size_t j = 0; j < classes; ++j) {
    const std::size_t row = random.below(data.rows());
    for (std::size_t a = 0; a < dim; ++a) {
      mixture.means.push_back(data.at(row, a));
      mixture.factors[(j * dim + a) * dim + a] = kStartingSd;
    }
    for (const std::uint32_t label : data.labels(row)) {
      mixture.log_table[label * width + j] += kStartingLabelWeight;
    }
  }
  simd::kernels().math.log(mixture.log_table.data(), mixture.log_table.size());
  return mixture;
}

std::vector<Moments> run_under_prior(const MixtureData& data, Mixture start, const Shrinkage& prior,
                                     const Schedule& schedule, Team& team) {
  MixtureState state;
  state.least_share = kLeastClassShare;
  state.prior = prior;
  // Widening at every step would compound, and merge the classes.
  state.prior->widening = 0;
  state.mixture = std::move(start);
  expect(data, team, state);
  if (state.moments.size() > 1 || data.has_gaps()) run_em(data, schedule, team, state);
  return std::move(state.moments);
}

}  // namespace

void run_em(const MixtureData& data, const Schedule& schedule, Team& team, MixtureState& state,
            const std::function<bool(double reach)>& gives_up) {
  int quiet = 0;
  for (int step = 0; step < schedule.most && (step < schedule.least || quiet < schedule.quiet);
       ++step) {
    const double before = state.log_likelihood;
    if (state.prior) {
      state.mixture = shrunken_classes(state.moments, *state.prior, data.frequencies());
    } else {
      maximise(data.blurs(), schedule.retune > 0 && step % schedule.retune == 0, team, state);
    }
    expect(data, team, state);
    const double change = std::abs(state.log_likelihood - before);
    quiet = change < schedule.tolerance * data.total_weight() ? quiet + 1 : 0;
    if (step > 1 && gives_up && gives_up((schedule.most - step) * change)) return;
  }
}

std::vector<Moments> run_random_start(const MixtureData& data, std::size_t classes,
                                      const Shrinkage& prior, Random& random, Team& team) {
  return run_under_prior(data, random_classes(data, classes, random), prior, kRandomStart, team);
}

Mixture refit_classes(Mixture mixture, const MixtureData& data, const Shrinkage& prior,
                      Team& team) {
  return shrunken_classes(run_under_prior(data, std::move(mixture), prior, kRefit, team), prior,
                          data.frequencies());
}

}  // namespace discern
