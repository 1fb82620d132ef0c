#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "mixture/mixture_em.h"

namespace discern {

// A way to cut one component's rows in two.
struct Split {
  std::size_t component = 0;
  // A rough guess at the log-likelihood to be gained.
  double promise = 0;
  std::vector<std::uint8_t> sides;
};

// Cuts where each component's rows look least Gaussian, the most promising first.
std::vector<Split> propose_splits(const MixtureData& data, const Membership& members,
                                  Covariance covariance, Team& team);

// Replaces the component's moments by those of one half, and appends those of the other.
void apply_split(const MixtureData& data, const Membership& members, const Split& split, Team& team,
                 MixtureState& state);

}  // namespace discern
