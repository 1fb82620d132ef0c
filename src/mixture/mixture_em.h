#pragma once

// EM for a mixture whose components borrow strength from each other. Its rows may have labels,
// weights and missing numbers (see mixture_data.h).

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "mixture/mixture.h"
#include "mixture/mixture_data.h"
#include "mixture/mixture_prior.h"
#include "mixture/mixture_shrinkage.h"
#include "runtime/random.h"

namespace discern {

enum class Covariance : std::uint8_t { kDiagonal, kShared, kFull };

// A share that cannot change a sum.
constexpr double kNoShare = 1e-12;

struct MixtureState {
  // Rows with a smaller share in a component may be left out of its sums.
  double least_share = kNoShare;
  // Labels need one. It replaces `covariance` and the pulls.
  std::optional<Shrinkage> prior;
  Covariance covariance = Covariance::kDiagonal;
  std::vector<Moments> moments;
  // For a shared covariance, the components' average one, where `moments` hold none of their own.
  std::vector<double> within;
  std::vector<Pull> pulls;
  Pull pooled_pull;

  Mixture mixture;
  // The effective number of parameters, and the log-likelihood that fitting them is expected to add
  // on the training rows alone.
  double parameters = 0;
  double optimism = 0;
  // The factor by which each covariance understates the spread of new rows about its mean.
  std::vector<double> stretches;
  // The expected log-likelihood of the blurred rows.
  double log_likelihood = 0;
};

// The E step: from `mixture` to `moments` and `log_likelihood`.
void expect(const MixtureData& data, Team& team, MixtureState& state);

// Takes weight * offset offset' off the upper triangle of a covariance.
inline void remove_spread(std::vector<double>& covariance, double weight,
                          const std::vector<double>& offset) {
  for (std::size_t b = 0; b < offset.size(); ++b) {
    double* const column = &covariance[b * offset.size()];
    const double factor = weight * offset[b];
    for (std::size_t a = 0; a < b; ++a) column[a] -= factor * offset[a];
    // What is lost to rounding must not leave a variance below 0.
    column[b] = std::max(column[b] - factor * offset[b], 0.0) + 1e-13 * column[b];
  }
}

// The M step: from `moments` to `mixture`, `parameters` and `optimism`. Choosing the pulls costs
// many factorisations, so they are kept unless `retune` is set.
void maximise(const std::vector<double>& blurs, bool retune, Team& team, MixtureState& state);

// EM stops after `most` steps, or from step `least` on once `quiet` steps in a row have each moved
// the log-likelihood by less than `tolerance` for each row.
struct Schedule {
  int most;
  double tolerance;
  int least = 0;
  int quiet = 2;
  // Steps from one choice of the pulls to the next, or 0 to keep them.
  int retune = 0;
};

// Takes an M step and an E step in turn. It also stops if `gives_up` says so, given how far the
// log-likelihood could move in the steps that are left, at its present pace.
void run_em(const MixtureData& data, const Schedule& schedule, Team& team, MixtureState& state,
            const std::function<bool(double reach)>& gives_up = {});

// Runs EM under a prior from a random start, and returns its last E step.
std::vector<Moments> run_random_start(const MixtureData& data, std::size_t classes,
                                      const Shrinkage& prior, Random& random, Team& team);

// Takes a few more steps from `mixture`, which was fitted to some of these rows.
Mixture refit_classes(Mixture mixture, const MixtureData& data, const Shrinkage& prior, Team& team);

struct Membership {
  // The rows for which each component is the likeliest.
  std::vector<std::vector<std::uint32_t>> rows;
  // Its posterior probability at each of them.
  std::vector<std::vector<double>> shares;
  // The log-likelihood lost by deleting each component, before any refitting.
  std::vector<double> worth;
};

Membership assign_rows(const MixtureData& data, const Mixture& mixture, Team& team);

// The rows with each missing value drawn from its row's likeliest component, by a fixed stream.
MixtureData completed(const MixtureData& data, const Mixture& mixture, const Membership& members);

}  // namespace discern
