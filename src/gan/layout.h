#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

namespace discern::gan {

// The height of an indicator. Under a gradient penalty it sets how far apart two levels are, beside
// numbers of unit variance, and so how much a level may borrow from the others.
constexpr float kIndicator = 0.5F;

// A row has `numbers` numeric cells and then a level, from 0, of each factor. The networks see it
// spread out, with an indicator for every level. A negative level sets none.
struct Layout {
  std::size_t numbers = 0;
  std::vector<std::size_t> levels;

  std::size_t cells() const { return numbers + levels.size(); }
  std::size_t indicators() const {
    return std::accumulate(levels.begin(), levels.end(), std::size_t{0});
  }
  std::size_t width() const { return numbers + indicators(); }

  void spread(const float* cells, float* row) const {
    std::copy_n(cells, numbers, row);
    row += numbers;
    std::fill_n(row, indicators(), 0.0F);
    for (std::size_t f = 0; f < levels.size(); ++f) {
      const float level = cells[numbers + f];
      if (level >= 0) row[static_cast<int>(level)] = kIndicator;
      row += levels[f];
    }
  }
};

}  // namespace discern::gan
