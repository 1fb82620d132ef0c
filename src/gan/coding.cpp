#include "gan/coding.h"

#include <algorithm>
#include <cmath>

#include "runtime/error.h"

namespace discern::gan {

Batch::Batch(const Model& model)
    : coding_(&model.coding),
      layout_(&model.design.layout),
      generator_(model.generator, model.design, kRows),
      scores_(kRows * layout_->numbers),
      places_(kRows * layout_->levels.size()) {
  if (coding_->colour) colour_.emplace(*coding_->colour, kRows);
}

void Batch::find_scores() {
  const std::size_t numbers = layout_->numbers;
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
}

void Batch::pick_values(std::size_t f, Random& random) {
  const Factor& factor = coding_->factors[f];
  for (std::size_t i = 0; i < kRows; ++i) {
    std::size_t place = level(i, f);
    if (!factor.starts.empty()) {
      const std::size_t first = factor.starts[place];
      const std::size_t given = factor.guide ? level(i, *factor.guide) : 0;
      const Span<double> breaks(&factor.within[given * factor.values.size() + first],
                                factor.starts[place + 1] - first - 1);
      place = first + count_up_to(breaks, random.uniform());
    }
    places_[i + f * kRows] = place;
  }
}

void Batch::draw(Random& random) {
  generator_.draw(kRows, random);
  find_scores();
  for (std::size_t f = 0; f < coding_->factors.size(); ++f) {
    pick_values(f, random);
    const Factor& factor = coding_->factors[f];
    if (factor.effects.empty()) continue;
    const std::size_t* places = &places_[f * kRows];
    for (std::size_t j = 0; j < layout_->numbers; ++j) {
      const double* effect = &factor.effects[j * factor.values.size()];
      for (std::size_t i = 0; i < kRows; ++i) scores_[i + j * kRows] += effect[places[i]];
    }
  }
}

std::size_t Batch::level(std::size_t row, std::size_t factor) const {
  return static_cast<int>(generator_.row(row)[layout_->numbers + factor]);
}

bool Batch::is_absent(std::size_t row, std::size_t number) const {
  const std::optional<std::size_t>& mask = coding_->numbers[number].mask;
  return mask && level(row, *mask) > 0;
}

void Batch::decode(std::size_t rows, double* table, std::size_t stride) const {
  for (std::size_t j = 0; j < layout_->numbers; ++j) {
    double* column = table + coding_->numbers[j].column * stride;
    std::copy_n(scores(j), rows, column);
    if (!coding_->maps.empty()) {
      coding_->maps[j].apply(column, rows);
      const table::Grid grid = coding_->margins[j].grid;
      if (grid.step > 0) std::transform(column, column + rows, column, grid);
    }
    const std::optional<std::size_t>& mask = coding_->numbers[j].mask;
    if (!mask) continue;
    for (std::size_t i = 0; i < rows; ++i) {
      if (is_absent(i, j)) column[i] = coding_->factors[*mask].spikes[level(i, *mask) - 1];
    }
  }
  for (std::size_t f = 0; f < coding_->factors.size(); ++f) {
    const Factor& factor = coding_->factors[f];
    if (!factor.spikes.empty()) continue;
    double* column = table + factor.column * stride;
    for (std::size_t i = 0; i < rows; ++i) column[i] = factor.values[places_[i + f * kRows]];
  }
}

}  // namespace discern::gan
