#pragma once

#include <cstddef>
#include <vector>

#include "gan/layout.h"
#include "network/pass.h"
#include "runtime/random.h"

namespace discern::gan {

// What a generator is, apart from its network.
//
// Its noise is `normals` standard normals and, for each factor, Gumbel variables whose largest
// picks a level by its share. The network sees the normals and that first pick. Its outputs are
// added to the Gumbel variables, whose largest is now the row's level, and, if `residual`, to the
// first normals. An output of zero thus gives independent columns with the right margins.
struct Design {
  Layout layout;
  std::size_t normals = 0;
  bool residual = false;
  std::vector<float> log_shares;  // One for each indicator.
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
  void exponentiate_logits();

  const Design* design_;
  Pass pass_;
  std::size_t rows_ = 0;
  std::size_t indicators_;
  std::vector<float> logits_;
  std::vector<float> cells_;
};

}  // namespace discern::gan
