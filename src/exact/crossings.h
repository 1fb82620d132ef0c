#pragma once

#include <vector>

#include "exact/signed_mixture.h"
#include "runtime/team.h"

namespace discern {

// The ends of the intervals on which a sum of Gaussians, the result of difference(), is at least 0,
// in increasing order. The finite ends are all of its sign changes.
std::vector<double> positive_intervals(const Gaussians& terms, Team& team);

struct Contrast {
  // The intervals on which p / (p + q) is at least the threshold.
  std::vector<double> ends;
  // The integral of p - q over them, which at a threshold of 1/2 is the total variation distance.
  double gap;
};

Contrast contrast(Gaussians p, Gaussians q, double threshold, Team& team);

}  // namespace discern
