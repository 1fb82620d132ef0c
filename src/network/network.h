#pragma once

#include <cstddef>
#include <vector>

#include "network/rows.h"
#include "runtime/aligned.h"
#include "runtime/random.h"

namespace discern {

// The parameters of a dense network: leaky rectifiers in the hidden layers, and a linear output.
// A Pass runs it, and an Optimizer changes it.
class Network {
 public:
  // A matrix of inputs + 1 rows, the last being the biases, at `offset` among the parameters.
  struct Layer {
    std::size_t inputs;
    std::size_t outputs;
    std::size_t stride;
    std::size_t offset;

    std::size_t row(std::size_t i) const { return offset + i * stride; }
  };

  // `widths` runs from the input to the output. The weights start at random and keep the scale of
  // a signal, except that those of the last layer are multiplied by `output_gain`.
  Network(const std::vector<std::size_t>& widths, Random& random, double output_gain = 1);
  // From the widths() and save() of a stored network, which are checked against each other.
  Network(const std::vector<std::size_t>& widths, const std::vector<double>& saved);

  std::vector<std::size_t> widths() const;
  std::size_t inputs() const { return layers_.front().inputs; }
  std::size_t outputs() const { return layers_.back().outputs; }
  const std::vector<Layer>& layers() const { return layers_; }
  const AlignedVector<float>& parameters() const { return parameters_; }
  const Rows& transposed(std::size_t layer) const { return transposed_[layer]; }

  // Layer by layer, a row for each input and then the biases, with no padding.
  std::vector<double> save() const { return unpad(parameters_); }
  // The same for any array laid out as parameters(), such as a gradient.
  std::vector<double> unpad(const AlignedVector<float>& values) const;

 private:
  friend class Optimizer;

  void lay_out(const std::vector<std::size_t>& widths);
  void transpose();
  void transpose(std::size_t layer, std::size_t first_input, std::size_t end_input);

  std::vector<Layer> layers_;
  AlignedVector<float> parameters_;
  // Back-propagation reads the weights by output, so an Optimizer keeps a copy that way round.
  std::vector<Rows> transposed_;
};

}  // namespace discern
