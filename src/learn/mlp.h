#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "learn/features.h"
#include "learn/model.h"
#include "network/network.h"
#include "runtime/team.h"

namespace discern {

struct MlpOptions {
  std::vector<std::size_t> hidden;
  std::size_t batch_size = 64;
  std::size_t max_steps = 0;
  // The loss on the validation rows is checked after this many steps.
  std::size_t check_every = 0;
  // Checks without progress before the learning rate is cut, or at last training stops.
  std::size_t patience = 0;
  double learning_rate = 0;
  double weight_decay = 0;
  // The loss of a row is charged this times the length of each input's weights, which silences
  // inputs that are noise.
  double input_penalty = 0;
  std::uint64_t seed = 0;
};

// Trains a network to give the log ratio of real to fake, by Adam on the log loss. Returns the
// running average of its weights at the time when that did best on `valid`.
Network fit_mlp(const Labelled& data, const Features& features, RowList train, RowList valid,
                const MlpOptions& options, Team& team);

class NetworkModel : public Model {
 public:
  NetworkModel(Network network, Features features)
      : network_(std::move(network)), features_(std::move(features)) {}

  void predict(const MatrixView& x, RowList rows, Team& team, double* out) const override;

 private:
  Network network_;
  Features features_;
};

}  // namespace discern
