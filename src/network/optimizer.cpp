#include "network/optimizer.h"

#include <algorithm>
#include <cmath>

#include "simd/kernels.h"

namespace discern {
namespace {

// A block's part of each transposed row then fills whole cache lines, so threads share none.
constexpr std::size_t kBlockRows = 2 * simd::kFloatPadding;
// Below this many parameters, handing blocks to other threads takes longer than updating them.
constexpr std::size_t kParallelParameters = 16384;

float* data_or_null(AlignedVector<float>& values) {
  return values.empty() ? nullptr : values.data();
}

}  // namespace

Optimizer::Optimizer(Network& network, const OptimizerOptions& options)
    : network_(&network), options_(options) {
  network.transpose();
  const std::size_t count = network.parameters().size();
  if (options.adam && options.beta1 > 0) first_moment_.resize(count);
  if (options.adam) second_moment_.resize(count);
  if (options.average_rate > 0) average_ = network.parameters();
  for (std::size_t l = 0; l < network.layers().size(); ++l) {
    const std::size_t rows = network.layers()[l].inputs + 1;
    for (std::size_t begin = 0; begin < rows; begin += kBlockRows) {
      blocks_.push_back({l, begin, std::min(rows, begin + kBlockRows)});
    }
  }
}

void Optimizer::step(const std::vector<const float*>& gradients, double rate, Team& team,
                     double ridge) {
  steps_ += 1;
  // Adam's moments start at 0; this undoes the bias that leaves.
  const double correction = options_.adam ? std::sqrt(1 - std::pow(options_.beta2, steps_)) /
                                                (1 - std::pow(options_.beta1, steps_))
                                          : 1;
  simd::Update whole;
  whole.gradients = gradients.data();
  whole.gradient_count = gradients.size();
  whole.parameters = network_->parameters_.data();
  whole.rate = static_cast<float>(rate * correction);
  whole.ridge = static_cast<float>(ridge);
  whole.shrink = static_cast<float>(1 - rate * options_.weight_decay);
  whole.first_moment = data_or_null(first_moment_);
  whole.beta1 = static_cast<float>(options_.beta1);
  whole.second_moment = data_or_null(second_moment_);
  whole.beta2 = static_cast<float>(options_.beta2);
  whole.average = data_or_null(average_);
  // Early on, the average spans the last tenth of the steps, so that the start is soon forgotten.
  whole.average_rate = static_cast<float>(std::max(options_.average_rate, 10 / (steps_ + 9)));

  const std::size_t share =
      network_->parameters().size() < kParallelParameters ? blocks_.size() : 1;
  team.for_blocks(blocks_.size(), share, [&](std::size_t first, std::size_t end, std::size_t) {
    for (std::size_t b = first; b < end; ++b) {
      const Block& block = blocks_[b];
      const Network::Layer& layer = network_->layers()[block.layer];
      simd::Update update = whole;
      update.begin = layer.row(block.begin);
      update.end = layer.row(block.end);
      simd::kernels().network.update(update);
      network_->transpose(block.layer, block.begin, std::min(block.end, layer.inputs));
    }
  });
}

std::vector<double> Optimizer::save_average() const {
  return average_.empty() ? network_->save() : network_->unpad(average_);
}

}  // namespace discern
