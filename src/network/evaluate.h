#pragma once

#include <cstddef>
#include <functional>

#include "network/network.h"
#include "network/pass.h"
#include "runtime/team.h"

namespace discern {

// Given the pass that holds rows [begin, end) as its rows 0, 1, ...
using BatchVisitor = std::function<void(Pass& pass, std::size_t begin, std::size_t end)>;

// Runs any number of rows through a network in batches: `fill` writes a batch's input, and `read`
// takes its output. Both may run on any thread.
void evaluate(const Network& network, std::size_t rows, Team& team, const BatchVisitor& fill,
              const BatchVisitor& read);

}  // namespace discern
