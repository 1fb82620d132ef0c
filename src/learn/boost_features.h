#pragma once

// Columns as one byte a value, which is all that the trees see.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/rows.h"
#include "runtime/team.h"

namespace discern::boost {

// Code 0 is NA. A number's code is 1 plus the count of cuts below it. A column of labels is spread
// over as many features as it needs: each codes its own labels from 2 up, and any other as 1.
struct Feature {
  static constexpr std::size_t kMostCuts = 254;
  static constexpr std::size_t kMostLabels = 254;

  std::size_t column = 0;
  std::size_t first_label = 0;
  std::size_t labels = 0;
  std::vector<double> cuts;

  bool is_label() const { return labels > 0; }
  std::size_t codes() const { return 2 + labels + cuts.size(); }
  // Codes rows[begin] to rows[end - 1].
  void encode(MatrixView x, RowList rows, std::size_t begin, std::size_t end,
              std::uint8_t* out) const;
};

// `levels` counts the labels of each column of x, and is 0 for numbers.
std::vector<Feature> choose_features(MatrixView x, RowList rows, const std::vector<int>& columns,
                                     const std::vector<int>& levels, std::size_t bins, Team& team);

}  // namespace discern::boost
