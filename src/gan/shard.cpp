#include "gan/shard.h"

#include <algorithm>
#include <cmath>

#include "simd/kernels.h"

namespace discern::gan {

Shard::Shard(const Network& generator, const Network& discriminator, const Design& design,
             const Game& game, std::size_t rows)
    : layout_(&design.layout),
      game_(game),
      rows_(rows),
      generator_(generator, design, rows),
      discriminator_(discriminator, (game.loss == Loss::kWasserstein ? 3 : 2) * rows),
      loss_slopes_(3 * rows),
      slope_weights_(3 * rows),
      scratch_(rows) {}

void Shard::fill_fakes() {
  for (std::size_t i = 0; i < rows_; ++i) {
    layout_->spread(generator_.row(i), discriminator_.input()[i]);
  }
}

std::size_t Shard::fill_batch(const std::vector<float>& data, Random& random) {
  Rows& input = discriminator_.input();
  generator_.draw(rows_, random);
  fill_fakes();
  const std::size_t cells = layout_->cells();
  const std::size_t data_rows = data.size() / cells;
  for (std::size_t i = 0; i < rows_; ++i) {
    layout_->spread(&data[random.below(data_rows) * cells], input[rows_ + i]);
  }
  if (game_.loss != Loss::kWasserstein) return 2 * rows_;

  const std::size_t width = layout_->width();
  for (std::size_t i = 0; i < rows_; ++i) {
    const float share = static_cast<float>(random.uniform());
    for (std::size_t j = 0; j < width; ++j) {
      input[2 * rows_ + i][j] = share * input[i][j] + (1 - share) * input[rows_ + i][j];
    }
  }
  return 3 * rows_;
}

// The loss of the rows from `begin`, as a share of the batch mean, and its slope in each score s.
// With t = sign * s it is t if `linear`, and otherwise log(1 + exp(t)): -log(1 - d) for a sign of
// 1, and -log d for -1.
double Shard::find_loss_slopes(std::size_t begin, float sign, bool linear) {
  const float unit = 1 / static_cast<float>(game_.batch_size);
  const auto t = [&](std::size_t i) { return sign * discriminator_.output()[begin + i][0]; };
  float* slopes = &loss_slopes_[begin];
  double total = 0;
  if (linear) {
    std::fill_n(slopes, rows_, sign * unit);
    for (std::size_t i = 0; i < rows_; ++i) total += t(i);
    return total * unit;
  }
  // The cap keeps the slopes of a sure verdict clear of subnormal numbers, which are slow.
  for (std::size_t i = 0; i < rows_; ++i) scratch_[i] = -std::min(std::abs(t(i)), 30.0F);
  simd::kernels().math.exp_float(scratch_.data(), rows_);
  for (std::size_t i = 0; i < rows_; ++i) {
    const float numerator = std::max(scratch_[i], static_cast<float>(t(i) > 0));
    scratch_[i] += 1;
    slopes[i] = sign * unit * numerator / scratch_[i];
  }
  simd::kernels().math.log_float(scratch_.data(), rows_);
  for (std::size_t i = 0; i < rows_; ++i) total += (t(i) + std::abs(t(i))) / 2 + scratch_[i];
  return total * unit;
}

void Shard::find_input_slopes(std::size_t rows) {
  for (std::size_t i = 0; i < rows; ++i) discriminator_.output_slopes()[i][0] = 1;
  discriminator_.backward(true);
}

// With g the slope of the score in the row, the penalty is |g|^2 / 2 at real and fake rows, or,
// for a critic, (|g| - 1)^2 where |g| > 1 between them.
void Shard::weigh_penalty(std::size_t rows) {
  const bool critic = game_.loss == Loss::kWasserstein;
  const double unit = game_.penalty / static_cast<double>(game_.batch_size);
  const std::size_t width = layout_->width();
  for (std::size_t i = critic ? 2 * rows_ : 0; i < rows; ++i) {
    const float* g = discriminator_.input_slopes()[i];
    float square = 0;
    for (std::size_t j = 0; j < width; ++j) square += g[j] * g[j];
    const double excess = critic ? std::max(0.0, std::sqrt(double{square}) - 1) : 0;
    losses_.penalty += unit * (critic ? excess * excess : square / 2);
    slope_weights_[i] = static_cast<float>(unit * (critic ? 2 * excess / (1 + excess) : 1));
  }
}

void Shard::find_discriminator_gradient(const std::vector<float>& data, Random& random) {
  const std::size_t rows = fill_batch(data, random);
  const bool critic = game_.loss == Loss::kWasserstein;
  discriminator_.forward(rows);
  losses_ = {};
  losses_.objective = -find_loss_slopes(0, 1, critic) - find_loss_slopes(rows_, -1, critic);
  if (game_.penalty > 0) {
    find_input_slopes(rows);
    weigh_penalty(rows);
    discriminator_.find_penalised_gradient(loss_slopes_.data(), slope_weights_.data());
  } else {
    for (std::size_t i = 0; i < rows; ++i) discriminator_.output_slopes()[i][0] = loss_slopes_[i];
    discriminator_.backward();
    discriminator_.find_gradient();
  }
}

void Shard::find_generator_gradient() {
  fill_fakes();
  discriminator_.forward(rows_);
  if (game_.loss == Loss::kMinimax) {
    losses_.generator = -find_loss_slopes(0, 1, false);
    for (std::size_t i = 0; i < rows_; ++i) loss_slopes_[i] = -loss_slopes_[i];
  } else {
    losses_.generator = find_loss_slopes(0, -1, game_.loss == Loss::kWasserstein);
  }
  find_input_slopes(rows_);
  generator_.find_gradient(discriminator_.input_slopes(), loss_slopes_.data());
}

}  // namespace discern::gan
