#pragma once

// Learners that each hold out one fold. A new row gets their mean, and a held-out row of the fit
// gets the one that has not seen it.

#include <cstddef>
#include <vector>

#include "chain/link.h"
#include "learn/boost.h"
#include "network/network.h"

namespace discern::chain {

using Forests = std::vector<boost::Forest>;
using Networks = std::vector<Network>;

template <typename Learners>
struct Bag {
  Learners learners;
  // At the rows that were held out, and 0 at any others.
  std::vector<double> fitted;
  // The fall in the weighted loss, summed over held-out rows.
  double gain = 0;
};

// `levels` counts the labels of each column of x. The targets must have the design's weights.
Bag<Forests> fit_forests(MatrixView x, const std::vector<int>& levels,
                         const boost::Targets& targets, const Design& design, std::size_t bags,
                         const boost::Settings& settings, Team& team);
// Adds the sum of the forests.
void add_forests(const Forests& forests, MatrixView x, Team& team, double* out);

// The inputs that a network has for the first `width` parents.
std::size_t input_count(const std::vector<const Link*>& parents, std::size_t width);
// Networks for a response on a scale near 1, under Huber's loss.
Bag<Networks> fit_networks(const Parents& rows, std::size_t width, Span<double> response,
                           const Design& design, const Effort& effort, std::uint64_t seed,
                           Team& team);
// Adds the sum of the networks.
void add_networks(const Networks& networks, const Parents& rows, std::size_t width, double* out);

// Turns a bag into learners whose sum is `factor` times their mean.
Forests scaled(Forests forests, double factor);
Networks scaled(const Networks& networks, double factor);

}  // namespace discern::chain
