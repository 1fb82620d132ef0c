#pragma once

#include <cstddef>

namespace discern::simd {

// Rows of floats are padded to a multiple of this, the lanes of the widest vector.
constexpr std::size_t kFloatPadding = 16;

// The slope of the leaky rectifier below zero.
constexpr float kLeak = 0.2F;

// c = a b + bias for row-major b and c, then one of two optional last steps.
struct Product {
  std::size_t rows = 0;
  std::size_t depth = 0;
  std::size_t cols = 0;  // A multiple of kFloatPadding.
  // Element (i, k) of a is a[i * a_stride + k * a_step], so a can be read transposed.
  const float* a = nullptr;
  std::size_t a_stride = 0;
  std::size_t a_step = 1;
  const float* b = nullptr;
  std::size_t b_stride = 0;
  float* c = nullptr;
  std::size_t c_stride = 0;
  const float* bias = nullptr;        // Added to every row,
  const float* bias_scale = nullptr;  // times this factor for each row.
  bool rectify = false;               // Applies the leaky rectifier.
  const float* gate = nullptr;  // Multiplies by the rectifier's slope here. Laid out as c, or is c.
};

// One step of an optimiser on parameters [begin, end), both multiples of kFloatPadding.
struct Update {
  std::size_t begin = 0;
  std::size_t end = 0;
  const float* const* gradients = nullptr;  // Summed in order.
  std::size_t gradient_count = 0;
  float* parameters = nullptr;
  float rate = 0;
  float ridge = 0;                // This times the parameters joins the gradient.
  float shrink = 1;               // Multiplies the parameters first: decoupled weight decay.
  float* first_moment = nullptr;  // Null for no momentum.
  float beta1 = 0;
  float* second_moment = nullptr;  // Null for plain gradient descent.
  float beta2 = 0;
  float* average = nullptr;  // Null, or moved by `average_rate` towards the new parameters.
  float average_rate = 0;
};

struct NetworkKernels {
  void (*multiply)(const Product& product);
  void (*update)(const Update& update);
};

}  // namespace discern::simd
