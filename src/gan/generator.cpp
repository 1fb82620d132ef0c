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
      first_logits_(indicators_),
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
    for (std::size_t k = 0; k < indicators_; ++k) first_logits_[k] = logit[k] = -logit[k];
    float* levels = &cells_[i * design_->layout.cells()] + design_->layout.numbers;
    pick_levels(first_logits_.data(), levels);
    std::fill_n(input, indicators_, 0.0F);
    for (const Design::Pick& pick : design_->picks) {
      input[pick.start + static_cast<int>(levels[pick.factor])] = kIndicator;
    }
  }
}

// Adds each factor's log chances to one row's logits, and picks the largest.
void Generator::pick_levels(float* logits, float* levels) const {
  for (const Design::Pick& pick : design_->picks) {
    const std::size_t count = design_->layout.levels[pick.factor];
    const int given = pick.parent ? static_cast<int>(levels[*pick.parent]) : 0;
    const float* log_chances = &pick.log_chances[given * count];
    float* own = logits + pick.start;
    for (std::size_t k = 0; k < count; ++k) own[k] += log_chances[k];
    levels[pick.factor] = static_cast<float>(largest(own, count));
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
    pick_levels(logit, cells + layout.numbers);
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
