#pragma once

#include <cstddef>

namespace discern::simd {

// Elementary functions over arrays of any length, in place. See vector.h for their ranges.
struct MathKernels {
  void (*exp)(double* x, std::size_t n);
  void (*log)(double* x, std::size_t n);
  void (*exp_float)(float* x, std::size_t n);
  void (*log_float)(float* x, std::size_t n);
};

}  // namespace discern::simd
