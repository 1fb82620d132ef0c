#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gan/generator.h"
#include "gan/shard.h"
#include "network/network.h"
#include "network/optimizer.h"
#include "runtime/team.h"

namespace discern::gan {

struct Training {
  Game game;
  bool simultaneous = false;
  OptimizerOptions optimizer;
  double generator_rate = 0;
  double discriminator_rate = 0;
  double ridge = 0;
  bool decay = false;  // The rates fall to 0 over the second half of the steps.
  std::size_t steps = 0;
  // Increasing steps, counted from 1, after which the losses are reported and the networks saved.
  std::vector<std::size_t> reports;
  std::vector<std::size_t> checkpoints;
  std::uint64_t seed = 0;
};

struct Checkpoint {
  std::vector<double> generator;
  std::vector<double> discriminator;
};

struct History {
  std::vector<Losses> losses;  // Means since the report before.
  std::vector<Checkpoint> checkpoints;
};

// `data` holds the cells of the real rows, row by row.
History train(Network& generator, Network& discriminator, const Design& design,
              const std::vector<float>& data, const Training& training, Team& team);

}  // namespace discern::gan
