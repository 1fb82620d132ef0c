#pragma once

#include <cstddef>
#include <vector>

#include "mixture/mixture_em.h"

namespace discern {

struct MixtureOptions {
  std::size_t fewest = 1;
  std::size_t most = 1;
  std::vector<Covariance> covariances;
};

// The best fit found with one structure and size.
struct MixtureCandidate {
  Covariance covariance;
  std::size_t components;
  double parameters;
  double score;
};

struct MixtureFit {
  MixtureState state;  // In the units of the data.
  std::vector<MixtureCandidate> candidates;
};

// Chooses a mixture on `sample`, which is `x` or some of its rows, and refines it on `x`.
MixtureFit fit_mixture(const MixtureTable& x, const MixtureTable& sample,
                       const ColumnScales& columns, const MixtureOptions& options, Team& team);

}  // namespace discern
