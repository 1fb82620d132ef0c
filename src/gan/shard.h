#pragma once

#include <cstddef>
#include <vector>

#include "gan/generator.h"
#include "network/pass.h"
#include "runtime/random.h"

namespace discern::gan {

enum class Loss { kNonSaturating, kMinimax, kWasserstein };

struct Game {
  Loss loss = Loss::kNonSaturating;
  double penalty = 0;
  std::size_t batch_size = 0;
};

// Means over a batch. The discriminator minimises penalty - objective.
struct Losses {
  double objective = 0;
  double penalty = 0;
  double generator = 0;

  void add(const Losses& other, double weight = 1) {
    objective += weight * other.objective;
    penalty += weight * other.penalty;
    generator += weight * other.generator;
  }
};

// One thread's part of a batch, and both players' gradients on it.
class Shard {
 public:
  Shard(const Network& generator, const Network& discriminator, const Design& design,
        const Game& game, std::size_t rows);

  // Draws fake rows, and real ones from `data`, which holds the cells row by row.
  void find_discriminator_gradient(const std::vector<float>& data, Random& random);
  // Scores the same fake rows by the discriminator as it now is.
  void find_generator_gradient();

  const float* discriminator_gradient() const { return discriminator_.gradient().data(); }
  const float* generator_gradient() const { return generator_.gradient(); }
  const Losses& losses() const { return losses_; }

 private:
  std::size_t fill_batch(const std::vector<float>& data, Random& random);
  void fill_fakes();
  double find_loss_slopes(std::size_t begin, float sign, bool linear);
  void find_input_slopes(std::size_t rows);
  void weigh_penalty(std::size_t rows);

  const Layout* layout_;
  Game game_;
  std::size_t rows_;
  Generator generator_;
  // Holds the fake rows, then the real ones, then any that lie between the two.
  Pass discriminator_;
  std::vector<float> loss_slopes_;
  std::vector<float> slope_weights_;
  std::vector<float> scratch_;
  Losses losses_;
};

}  // namespace discern::gan
