#include "gan/generator.h"

#include <algorithm>

#include "simd/kernels.h"

namespace discern::gan {
namespace {

// Written without branches, since the winner cannot be predicted.
int largest(const float* values, std::size_t count) {
  int best = 0;
  float top = values[0];
  for (int k = 1; k < static_cast<int>(count); ++k) {
    best += (k - best) * static_cast<int>(values[k] > top);
    top = std::max(top, values[k]);
  }
  return best;
}

}  // namespace

Generator::Generator(const Network& network, const Design& design, std::size_t capacity)
    : design_(&design),
      pass_(network, capacity),
      indicators_(design.layout.indicators()),
      logits_(capacity * indicators_),
      cells_(capacity * design.layout.cells()) {}

void Generator::draw_noise(Random& random) {
  // -log(-log U) is Gumbel. U stays clear of 1 in single precision.
  const std::size_t count = rows_ * indicators_;
  for (std::size_t i = 0; i < count; ++i) {
    logits_[i] = static_cast<float>(random.uniform() * (1 - 0x1p-22));
  }
  simd::kernels().math.log_float(logits_.data(), count);
  for (std::size_t i = 0; i < count; ++i) logits_[i] = -logits_[i];
  simd::kernels().math.log_float(logits_.data(), count);

  for (std::size_t i = 0; i < rows_; ++i) {
    float* input = pass_.input()[i];
    input = std::generate_n(input, design_->normals,
                            [&random] { return static_cast<float>(random.normal()); });
    float* logit = logits_.data() + i * indicators_;
    for (std::size_t k = 0; k < indicators_; ++k) logit[k] = design_->log_shares[k] - logit[k];
    std::fill_n(input, indicators_, 0.0F);
    for (const std::size_t levels : design_->layout.levels) {
      input[largest(logit, levels)] = kIndicator;
      input += levels;
      logit += levels;
    }
  }
}

void Generator::draw(std::size_t rows, Random& random) {
  const Layout& layout = design_->layout;
  const std::size_t skipped = design_->residual ? std::min(layout.numbers, design_->normals) : 0;
  rows_ = rows;
  draw_noise(random);
  pass_.forward(rows);
  for (std::size_t i = 0; i < rows; ++i) {
    const float* output = pass_.output()[i];
    float* cells = &cells_[i * layout.cells()];
    std::copy_n(output, layout.numbers, cells);
    for (std::size_t j = 0; j < skipped; ++j) cells[j] += pass_.input()[i][j];
    float* logit = logits_.data() + i * indicators_;
    for (std::size_t k = 0; k < indicators_; ++k)
      logit[k] += design_->logit_gain * output[layout.numbers + k];
    for (std::size_t f = 0; f < layout.levels.size(); ++f) {
      cells[layout.numbers + f] = static_cast<float>(largest(logit, layout.levels[f]));
      logit += layout.levels[f];
    }
  }
}

// Turns each factor's logits into the numerators of their softmax.
void Generator::exponentiate_logits() {
  const Layout& layout = design_->layout;
  float* logit = logits_.data();
  for (std::size_t i = 0; i < rows_; ++i) {
    for (std::size_t f = 0; f < layout.levels.size(); ++f) {
      const float top = logit[static_cast<int>(row(i)[layout.numbers + f])];
      for (std::size_t k = 0; k < layout.levels[f]; ++k) {
        logit[k] = std::max(-20.0F, logit[k] - top);
      }
      logit += layout.levels[f];
    }
  }
  simd::kernels().math.exp_float(logits_.data(), rows_ * indicators_);
}

// A choice of level has no slope, so it borrows that of the softmax: the straight-through rule.
void Generator::find_gradient(const Rows& slopes, const float* weights) {
  const Layout& layout = design_->layout;
  exponentiate_logits();
  const float* odds = logits_.data();
  for (std::size_t i = 0; i < rows_; ++i) {
    const float* from = slopes[i];
    float* to = pass_.output_slopes()[i];
    const float weight = weights[i];
    for (std::size_t j = 0; j < layout.numbers; ++j) *to++ = weight * *from++;
    for (const std::size_t levels : layout.levels) {
      float total = 0;
      float mean = 0;
      for (std::size_t k = 0; k < levels; ++k) {
        total += odds[k];
        mean += odds[k] * from[k];
      }
      mean /= total;
      const float scale = kIndicator * design_->logit_gain * weight / total;
      for (std::size_t k = 0; k < levels; ++k) *to++ = scale * *odds++ * (*from++ - mean);
    }
  }
  pass_.backward();
  pass_.find_gradient();
}

}  // namespace discern::gan
