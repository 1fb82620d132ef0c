#pragma once

#include <cstddef>
#include <vector>

#include "network/network.h"
#include "network/rows.h"

namespace discern {

// One thread's working space for running a batch of rows through a network and back. To train:
// give the network an Optimizer; then fill input(), forward(), fill output_slopes(), backward()
// and find_gradient().
class Pass {
 public:
  // The network must outlive the pass. `capacity` is the most rows in a batch.
  Pass(const Network& network, std::size_t capacity);

  Rows& input() { return values_.front(); }
  const Rows& output() const { return values_.back(); }
  // The derivatives of the loss in the outputs, and in the inputs.
  Rows& output_slopes() { return slopes_.back(); }
  const Rows& input_slopes() const { return slopes_.front(); }

  void forward(std::size_t rows);
  // Carries the output slopes back to the first hidden layer, or on to the input.
  void backward(bool to_input = false);
  // The gradient in the parameters, summed over the rows.
  void find_gradient() { multiply_out_gradient(ones_.data()); }

  // For a loss of both the output f(x) and its slope g = df/dx, such as a gradient penalty. It
  // follows backward(true) with output slopes of 1, and takes dloss/df for each row, and dloss/dg
  // as `slope_weight` times g. It overwrites the input and the hidden values.
  void find_penalised_gradient(const float* loss_slopes, const float* slope_weights);

  // Laid out as the network's parameters.
  const AlignedVector<float>& gradient() const { return gradient_; }

 private:
  simd::Product layer_product(std::size_t layer);
  void multiply_out_gradient(const float* bias_inputs);

  const Network* network_;
  std::size_t rows_ = 0;
  std::vector<Rows> values_;
  std::vector<Rows> slopes_;
  std::vector<float> ones_;
  AlignedVector<float> gradient_;
};

}  // namespace discern
