#pragma once

#include <cstddef>

#include "runtime/aligned.h"
#include "simd/network_kernels.h"

namespace discern {

constexpr std::size_t padded(std::size_t width) { return round_up(width, simd::kFloatPadding); }

// Rows a multiple of 512 bytes apart would compete for the same few cache sets.
constexpr std::size_t row_stride(std::size_t width) {
  return padded(width) + (padded(width) % 128 == 0 ? simd::kFloatPadding : 0);
}

// A row-major matrix of floats, padded for the kernels. It starts as zeros.
class Rows {
 public:
  Rows(std::size_t rows, std::size_t width) : stride_(row_stride(width)), cells_(rows * stride_) {}

  std::size_t stride() const { return stride_; }
  float* operator[](std::size_t row) { return cells_.data() + row * stride_; }
  const float* operator[](std::size_t row) const { return cells_.data() + row * stride_; }

 private:
  std::size_t stride_;
  AlignedVector<float> cells_;
};

}  // namespace discern
