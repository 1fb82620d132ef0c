#pragma once

#include <cmath>
#include <cstddef>

#include "runtime/matrix_view.h"

namespace discern {

// Rows of a matrix, numbered from 1 as R holds them. Without `numbers`, the `count` rows that
// follow the `first`.
struct RowList {
  const int* numbers = nullptr;
  std::size_t count = 0;
  std::size_t first = 0;

  std::size_t operator[](std::size_t i) const {
    return numbers != nullptr ? numbers[first + i] - 1 : first + i;
  }
  RowList slice(std::size_t begin, std::size_t end) const {
    return {numbers, end - begin, first + begin};
  }
};

// A table whose rows are labelled 1 (real) or 0 (fake).
struct Labelled {
  MatrixView x;
  const int* y = nullptr;
  // Each row's part in a loss, or null for 1.
  const double* weights = nullptr;

  double weight(std::size_t row) const { return weights != nullptr ? weights[row] : 1; }
};

// log(weight of real rows / weight of fake rows), which turns a log ratio into log odds.
inline double prior_log_odds(const Labelled& data, RowList rows) {
  double real = 0;
  double all = 0;
  for (std::size_t i = 0; i < rows.count; ++i) {
    real += data.weight(rows[i]) * data.y[rows[i]];
    all += data.weight(rows[i]);
  }
  return std::log(real / (all - real));
}

}  // namespace discern
