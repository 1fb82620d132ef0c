#pragma once

#include <cstddef>

namespace discern {

// A column-major matrix that someone else owns.
struct MatrixView {
  const double* data = nullptr;
  std::size_t rows = 0;
  std::size_t cols = 0;

  const double* column(std::size_t j) const { return data + j * rows; }
  double operator()(std::size_t i, std::size_t j) const { return data[i + j * rows]; }
};

}  // namespace discern
