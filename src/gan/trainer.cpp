#include "gan/trainer.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "runtime/error.h"

namespace discern::gan {
namespace {

// The batch alone decides how it is cut, so the thread count cannot change a sum's order.
constexpr std::size_t kShardRows = 128;
constexpr std::size_t kMostShards = 16;

[[noreturn]] void fail_diverged(std::size_t step) {
  fail("Training diverged by step " + std::to_string(step) +
       R"(. In gan_control(), lower `learning_rate`, or use `optimizer = "adam"` and )"
       R"(`transform = "auto"`.)");
}

std::vector<double> save_finite(const Optimizer& optimizer, std::size_t step) {
  std::vector<double> saved = optimizer.save_average();
  for (const double value : saved) {
    if (!std::isfinite(value)) fail_diverged(step);
  }
  return saved;
}

class Trainer {
 public:
  Trainer(Network& generator, Network& discriminator, const Design& design,
          const std::vector<float>& data, const Training& training, Team& team)
      : data_(data),
        training_(training),
        team_(team),
        generator_(generator, training.optimizer),
        discriminator_(discriminator, training.optimizer) {
    const std::size_t batch = training.game.batch_size;
    const std::size_t count = std::min(ceil_div(batch, kShardRows), kMostShards);
    shards_.reserve(count);
    for (std::size_t s = 0; s < count; ++s) {
      shards_.emplace_back(generator, discriminator, design, training.game, (batch + s) / count);
    }
    discriminator_gradients_.resize(count);
    generator_gradients_.resize(count);
  }

  Losses step(std::size_t index) {
    const double done = static_cast<double>(index) / static_cast<double>(training_.steps);
    const double factor = training_.decay ? std::min(1.0, 2 * (1 - done)) : 1;
    // At full strength from the start, the ridge would flatten the discriminator before it had
    // found anything.
    const double ridge = training_.ridge * std::min(1.0, 4 * done);
    team_.for_each(shards_.size(), [&](std::size_t s, std::size_t /*worker*/) {
      Random random(training_.seed, "gan batch", index * shards_.size() + s);
      shards_[s].find_discriminator_gradient(data_, random);
      discriminator_gradients_[s] = shards_[s].discriminator_gradient();
      if (training_.simultaneous) find_generator_gradient(s);
    });
    discriminator_.step(discriminator_gradients_, factor * training_.discriminator_rate, team_,
                        ridge);
    if (!training_.simultaneous) {
      team_.for_each(shards_.size(),
                     [&](std::size_t s, std::size_t /*worker*/) { find_generator_gradient(s); });
    }
    generator_.step(generator_gradients_, factor * training_.generator_rate, team_, ridge);

    Losses losses;
    for (const Shard& shard : shards_) losses.add(shard.losses());
    if (!std::isfinite(losses.objective + losses.penalty + losses.generator)) {
      fail_diverged(index + 1);
    }
    return losses;
  }

  Checkpoint save(std::size_t step) const {
    return {save_finite(generator_, step), save_finite(discriminator_, step)};
  }

 private:
  void find_generator_gradient(std::size_t s) {
    shards_[s].find_generator_gradient();
    generator_gradients_[s] = shards_[s].generator_gradient();
  }

  const std::vector<float>& data_;
  const Training& training_;
  Team& team_;
  Optimizer generator_;
  Optimizer discriminator_;
  std::vector<Shard> shards_;
  std::vector<const float*> discriminator_gradients_;
  std::vector<const float*> generator_gradients_;
};

}  // namespace

History train(Network& generator, Network& discriminator, const Design& design,
              const std::vector<float>& data, const Training& training, Team& team) {
  Trainer trainer(generator, discriminator, design, data, training, team);
  History history;
  team.expect(training.steps);
  std::size_t done = 0;
  for (const std::size_t report : training.reports) {
    const double weight = 1 / static_cast<double>(report - done);
    Losses& mean = history.losses.emplace_back();
    while (done < report) {
      mean.add(trainer.step(done++), weight);
      team.advance();
      if (std::binary_search(training.checkpoints.begin(), training.checkpoints.end(), done)) {
        history.checkpoints.push_back(trainer.save(done));
      }
    }
  }
  return history;
}

}  // namespace discern::gan
