#include "network/network.h"

#include <algorithm>
#include <cmath>

#include "runtime/error.h"

namespace discern {

Network::Network(const std::vector<std::size_t>& widths, Random& random, double output_gain) {
  lay_out(widths);
  for (std::size_t l = 0; l < layers_.size(); ++l) {
    const Layer& layer = layers_[l];
    const double gain =
        l + 1 == layers_.size() ? output_gain : std::sqrt(2 / (1.0 + simd::kLeak * simd::kLeak));
    const double spread = gain / std::sqrt(static_cast<double>(layer.inputs));
    // Random biases in the first layer spread its kinks over the data, off the origin.
    const std::size_t random_rows = layer.inputs + (l == 0 && layers_.size() > 1 ? 1 : 0);
    for (std::size_t i = 0; i < random_rows; ++i) {
      for (std::size_t j = 0; j < layer.outputs; ++j) {
        parameters_[layer.row(i) + j] = static_cast<float>(spread * random.normal());
      }
    }
  }
}

Network::Network(const std::vector<std::size_t>& widths, const std::vector<double>& saved) {
  require_intact(widths.size() >= 2, "widths");
  std::size_t count = 0;
  for (std::size_t l = 0; l < widths.size(); ++l) {
    require_intact(widths[l] > 0 && widths[l] <= saved.size(), "widths");
    if (l > 0) count += (widths[l - 1] + 1) * widths[l];
  }
  require_intact(count == saved.size(), "parameters");
  lay_out(widths);
  const double* next = saved.data();
  bool finite = true;
  for (std::size_t l = 0; l < layers_.size(); ++l) {
    const Layer& layer = layers_[l];
    for (std::size_t i = 0; i <= layer.inputs; ++i) {
      for (std::size_t j = 0; j < layer.outputs; ++j) {
        finite &= std::isfinite(*next);
        parameters_[layer.row(i) + j] = static_cast<float>(*next++);
      }
    }
  }
  require_intact(finite, "parameters");
}

void Network::lay_out(const std::vector<std::size_t>& widths) {
  std::size_t offset = 0;
  for (std::size_t l = 1; l < widths.size(); ++l) {
    layers_.push_back({widths[l - 1], widths[l], row_stride(widths[l]), offset});
    offset = layers_.back().row(widths[l - 1] + 1);
  }
  parameters_.resize(offset);
}

std::vector<std::size_t> Network::widths() const {
  std::vector<std::size_t> widths{inputs()};
  for (const Layer& layer : layers_) widths.push_back(layer.outputs);
  return widths;
}

std::vector<double> Network::unpad(const AlignedVector<float>& values) const {
  std::vector<double> plain;
  for (const Layer& layer : layers_) {
    for (std::size_t i = 0; i <= layer.inputs; ++i) {
      const float* row = &values[layer.row(i)];
      plain.insert(plain.end(), row, row + layer.outputs);
    }
  }
  return plain;
}

void Network::transpose() {
  transposed_.clear();
  for (std::size_t l = 0; l < layers_.size(); ++l) {
    transposed_.emplace_back(layers_[l].outputs, layers_[l].inputs);
    transpose(l, 0, layers_[l].inputs);
  }
}

void Network::transpose(std::size_t layer, std::size_t first_input, std::size_t end_input) {
  const Layer shape = layers_[layer];
  const float* weights = &parameters_[shape.offset];
  for (std::size_t j = 0; j < shape.outputs; ++j) {
    float* row = transposed_[layer][j];
    std::size_t i = first_input;
    // Four at a time, which compilers turn into one store.
    for (; i + 4 <= end_input; i += 4) {
      const float* from = weights + i * shape.stride + j;
      const float four[] = {from[0], from[shape.stride], from[2 * shape.stride],
                            from[3 * shape.stride]};
      std::copy_n(four, 4, row + i);
    }
    for (; i < end_input; ++i) row[i] = weights[i * shape.stride + j];
  }
}

}  // namespace discern
