#pragma once

#include <cstddef>
#include <vector>

#include "runtime/random.h"

namespace discern {

// Deals items at random into the folds 1 to `folds`, evenly within each stratum and in all.
// Strata are small numbers from 0.
std::vector<int> deal_folds(const std::vector<int>& strata, std::size_t folds, Random& random);

// The places, counted from 1 and in order, of `wanted[s]` items picked at random from each
// stratum s.
std::vector<int> pick_places(const std::vector<int>& strata, std::vector<std::size_t> wanted,
                             Random& random);

}  // namespace discern
