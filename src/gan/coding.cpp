#include "gan/coding.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "runtime/error.h"

namespace discern::gan {

double Gaps::move_out(double x, Random& random) const {
  const std::size_t passed = count_passed(breaks, x);
  if (passed % 2 == 0) return x;
  const std::size_t end = x - breaks[passed - 1] < breaks[passed] - x ? passed - 1 : passed + 1;
  const double low = end == 0 ? range.low : breaks[end - 1];
  const double high = end == breaks.size() ? range.high + grid.step : breaks[end];
  if (grid.step == 0) return low + random.uniform() * (high - low);
  // The allowance keeps an end that is on the grid from being rounded up past itself.
  const double first = std::ceil((low - grid.origin) / grid.step - 1e-3);
  const double count = std::ceil((high - grid.origin) / grid.step - 1e-3) - first;
  return grid(grid.origin + grid.step * (first + std::floor(random.uniform() * count)));
}

Batch::Batch(const Model& model, std::size_t spare)
    : coding_(&model.coding),
      layout_(&model.design.layout),
      generator_(model.generator, model.design, kRows),
      scores_(kRows * layout_->numbers),
      values_(kRows * (coding_->width + spare)) {
  if (coding_->colour) colour_.emplace(*coding_->colour, kRows);
}

void Batch::draw(Random& random) {
  const std::size_t numbers = layout_->numbers;
  generator_.draw(kRows, random);
  if (colour_) {
    for (std::size_t i = 0; i < kRows; ++i) {
      std::copy_n(generator_.row(i), numbers, colour_->input()[i]);
    }
    colour_->forward(kRows);
  }
  bool finite = true;
  for (std::size_t i = 0; i < kRows; ++i) {
    const float* row = colour_ ? colour_->output()[i] : generator_.row(i);
    for (std::size_t j = 0; j < numbers; ++j) {
      scores_[i + j * kRows] = row[j];
      finite &= std::isfinite(row[j]);
    }
  }
  if (!finite) {
    fail("Training diverged: the generator's draws are not finite. Lower `learning_rate`.");
  }
  std::array<std::size_t, kRows> levels{};
  for (std::size_t f = 0; f < coding_->factors.size(); ++f) {
    const std::vector<double>& effects = coding_->factors[f].effects;
    if (effects.empty()) continue;
    for (std::size_t i = 0; i < kRows; ++i) levels[i] = level(i, f);
    for (std::size_t j = 0; j < numbers; ++j) {
      const double* effect = &effects[j * layout_->levels[f]];
      for (std::size_t i = 0; i < kRows; ++i) scores_[i + j * kRows] += effect[levels[i]];
    }
  }
}

std::size_t Batch::level(std::size_t row, std::size_t factor) const {
  return static_cast<int>(generator_.row(row)[layout_->numbers + factor]);
}

bool Batch::is_absent(std::size_t row, std::size_t number) const {
  const std::optional<std::size_t>& mask = coding_->numbers[number].mask;
  return mask && level(row, *mask) == 1;
}

void Batch::decode_number(std::size_t j) {
  double* column = table().column(coding_->numbers[j].column);
  std::copy_n(scores(j), kRows, column);
  if (!coding_->maps.empty()) {
    coding_->maps[j].apply(column, kRows);
    const Grid grid = coding_->margins[j].grid;
    if (grid.step > 0) std::transform(column, column + kRows, column, grid);
  }
  if (!coding_->numbers[j].mask) return;
  for (std::size_t i = 0; i < kRows; ++i) {
    if (is_absent(i, j)) column[i] = std::numeric_limits<double>::quiet_NaN();
  }
}

void Batch::decode_factor(std::size_t f, Random& random) {
  const Factor& factor = coding_->factors[f];
  const bool pooled = !factor.pool_breaks.empty();
  double* column = table().column(factor.column);
  for (std::size_t i = 0; i < kRows; ++i) {
    std::size_t place = level(i, f);
    if (pooled && place + 1 == layout_->levels[f]) {
      place += count_passed(factor.pool_breaks, random.uniform());
    }
    column[i] = factor.values[place];
  }
}

std::vector<int> Batch::decode(Random& random) {
  for (std::size_t j = 0; j < layout_->numbers; ++j) decode_number(j);
  for (std::size_t f = 0; f < coding_->factors.size(); ++f) {
    if (!coding_->factors[f].is_mask) decode_factor(f, random);
  }
  for (const Gaps& gaps : coding_->gaps) {
    if (!gaps.moved) continue;
    double* x = table().column(gaps.column);
    for (std::size_t i = 0; i < kRows; ++i) x[i] = gaps.move_out(x[i], random);
  }
  for (std::size_t k = coding_->relations.size(); k-- > 0;) {
    restore(coding_->relations[k], coding_->clamp, table());
  }
  return lawful_rows();
}

// NA breaks no rule.
std::vector<int> Batch::lawful_rows() {
  std::array<bool, kRows> broken{};
  for (const Relation& relation : coding_->relations) {
    if (relation.ranges.empty()) continue;
    const double* x = table().column(relation.column);
    for (std::size_t i = 0; i < kRows; ++i) broken[i] |= relation.ranges[0].excludes(x[i]);
  }
  for (const auto& [first, second] : coding_->orderings) {
    const double* low = table().column(first);
    const double* high = table().column(second);
    for (std::size_t i = 0; i < kRows; ++i) broken[i] |= low[i] > high[i];
  }
  for (const Gaps& gaps : coding_->gaps) {
    const double* x = table().column(gaps.column);
    for (std::size_t i = 0; i < kRows; ++i) broken[i] |= count_passed(gaps.breaks, x[i]) % 2 == 1;
  }
  for (const auto& [first, second] : coding_->exclusions) {
    for (std::size_t i = 0; i < kRows; ++i) {
      broken[i] |= level(i, first.factor) == first.level && level(i, second.factor) == second.level;
    }
  }
  std::vector<int> rows;
  rows.reserve(kRows);
  for (std::size_t i = 0; i < kRows; ++i) {
    if (!broken[i]) rows.push_back(static_cast<int>(i));
  }
  return rows;
}

}  // namespace discern::gan
