#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "gan/layout.h"
#include "network/pass.h"
#include "runtime/random.h"

namespace discern::gan {

// What a generator is, apart from its network.
//
// Its noise is `normals` standard normals and, for each factor, Gumbel variables whose largest
// picks a level by its chance, given the level of the factor's parent. The network sees the normals
// and that first pick. Its outputs are added to the Gumbel variables, whose largest is now the
// row's level, and, if `residual`, to the first normals. An output of zero thus gives the noise.
struct Design {
  struct Pick {
    std::size_t factor = 0;
    // Where its levels start among the indicators.
    std::size_t start = 0;
    std::optional<std::size_t> parent;
    // For each level of the parent in turn, or just once.
    std::vector<float> log_chances;
  };

  Layout layout;
  std::size_t normals = 0;
  bool residual = false;
  std::vector<Pick> picks;  // Parents come first.
  // The network's outputs count this many times over in a choice of level.
  float logit_gain = 1;

  std::size_t inputs() const { return normals + layout.indicators(); }
};

// One thread's working space for drawing a batch, and for learning from it.
class Generator {
 public:
  Generator(const Network& network, const Design& design, std::size_t capacity);

  void draw(std::size_t rows, Random& random);
  // The cells of a row of the last batch.
  const float* row(std::size_t i) const { return &cells_[i * design_->layout.cells()]; }

  // Finds the gradient of a loss whose slopes in the spread-out rows are weights[i] * slopes[i].
  void find_gradient(const Rows& slopes, const float* weights);
  const float* gradient() const { return pass_.gradient().data(); }

 private:
  void draw_noise(Random& random);
  void pick_levels(float* logits, float* levels) const;
  void exponentiate_logits();

  const Design* design_;
  Pass pass_;
  std::size_t rows_ = 0;
  std::size_t indicators_;
  std::vector<float> logits_;
  std::vector<float> first_logits_;
  std::vector<float> cells_;
};

}  // namespace discern::gan
