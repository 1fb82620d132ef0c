#pragma once

#include <cstddef>
#include <vector>

#include "network/network.h"
#include "runtime/aligned.h"
#include "runtime/team.h"

namespace discern {

struct OptimizerOptions {
  bool adam = true;  // Otherwise plain gradient descent.
  double beta1 = 0.9;
  double beta2 = 0.999;
  double weight_decay = 0;  // Decoupled, for each unit of learning rate.
  // The running average of the parameters forgets at this rate once warmed up; 0 keeps none.
  double average_rate = 0;
};

// Moves a network's parameters down their gradient. The network must outlive it.
class Optimizer {
 public:
  Optimizer(Network& network, const OptimizerOptions& options);

  // One step along the sum of `gradients`, each the gradient() of a Pass over part of the batch.
  // The loss also has `ridge` / 2 times the sum of the squared parameters.
  void step(const std::vector<const float*>& gradients, double rate, Team& team, double ridge = 0);

  // The averaged parameters, or the latest if no average is kept, in the form of Network::save().
  std::vector<double> save_average() const;

 private:
  // Rows [begin, end) of one layer.
  struct Block {
    std::size_t layer;
    std::size_t begin;
    std::size_t end;
  };

  Network* network_;
  OptimizerOptions options_;
  std::vector<Block> blocks_;
  double steps_ = 0;
  AlignedVector<float> first_moment_;
  AlignedVector<float> second_moment_;
  AlignedVector<float> average_;
};

}  // namespace discern
