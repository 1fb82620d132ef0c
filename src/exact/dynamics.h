#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "exact/signed_mixture.h"
#include "runtime/team.h"

namespace discern {

enum class Dynamics : std::uint8_t { kOptimal, kFirstOrder, kUnrolled };

struct DynamicsOptions {
  Dynamics dynamics = Dynamics::kOptimal;
  std::size_t steps = 0;
  std::size_t unroll = 0;
  double step_size = 0;
};

// The states from the start to the last step, one after another.
struct Trajectory {
  std::vector<double> means;
  std::vector<double> tv;
  // The WGAN objective of the discriminator in use, whose intervals have `ends`.
  std::vector<double> objective;
  std::vector<double> ends;
  std::vector<int> interval_counts;
};

// Trains the means of `generator` on L = 1 + the integral of (target - generator) over the
// discriminator's intervals. Unless the discriminator is optimal, they start from `ends`, which
// holds sorted pairs.
Trajectory train_mixture(const Gaussians& target, Gaussians generator, std::vector<double> ends,
                         const DynamicsOptions& options, Team& team);

}  // namespace discern
