// A tile of c, `height` rows by `width` vectors, that stays in registers over the whole depth.
template <std::size_t height, std::size_t width>
void multiply_tile(const Product& p, std::size_t row, std::size_t col) {
  constexpr std::size_t lanes = kLanes<float>;
  Floats sum[height][width];
  DISCERN_UNROLL
  for (std::size_t i = 0; i < height; ++i) {
    const float scale = p.bias_scale != nullptr ? p.bias_scale[row + i] : 1.0F;
    DISCERN_UNROLL
    for (std::size_t j = 0; j < width; ++j) {
      sum[i][j] = p.bias != nullptr ? scale * load(p.bias + col + j * lanes) : Floats{};
    }
  }

  const float* a = p.a + row * p.a_stride;
  const float* b = p.b + col;
  for (std::size_t k = 0; k < p.depth; ++k) {
    Floats right[width];
    DISCERN_UNROLL
    for (std::size_t j = 0; j < width; ++j) right[j] = load(b + k * p.b_stride + j * lanes);
    DISCERN_UNROLL
    for (std::size_t i = 0; i < height; ++i) {
      const Floats left = splat(a[i * p.a_stride + k * p.a_step]);
      DISCERN_UNROLL
      for (std::size_t j = 0; j < width; ++j) sum[i][j] += left * right[j];
    }
  }

  float* const c = p.c;
  const std::size_t c_stride = p.c_stride;
  const float* const gate = p.gate;
  const bool rectify = p.rectify;
  DISCERN_UNROLL
  for (std::size_t i = 0; i < height; ++i) {
    DISCERN_UNROLL
    for (std::size_t j = 0; j < width; ++j) {
      const std::size_t at = (row + i) * c_stride + col + j * lanes;
      Floats value = sum[i][j];
      if (gate != nullptr) {
        value = load(gate + at) > 0 ? value : kLeak * value;
      } else if (rectify) {
        value = max(value, kLeak * value);
      }
      store(c + at, value);
    }
  }
}

// Covers the columns from `col` on with panels `width` vectors wide, and the rest with narrower.
template <std::size_t width>
void multiply_panels(const Product& p, std::size_t col) {
  constexpr std::size_t height = width == 1 ? 8 : 6;
  for (; col + width * kLanes<float> <= p.cols; col += width * kLanes<float>) {
    std::size_t row = 0;
    for (; row + height <= p.rows; row += height) multiply_tile<height, width>(p, row, col);
    for (; row + 2 <= p.rows; row += 2) multiply_tile<2, width>(p, row, col);
    if (row < p.rows) multiply_tile<1, width>(p, row, col);
  }
  if constexpr (width > 1) multiply_panels<width / 2>(p, col);
}

inline void multiply_floats(const Product& p) { multiply_panels<kRegisters / 8>(p, 0); }

// 1 / sqrt(x): halving the exponent gives a first guess, and each Newton step doubles its digits.
DISCERN_INLINE Floats inverse_root(Floats x) {
  Floats y = (Floats)(0x5f375a86 - ((FloatBits)x >> 1));
  DISCERN_UNROLL
  for (int i = 0; i < 3; ++i) y *= 1.5F - 0.5F * x * y * y;
  return y;
}

inline void update_parameters(const Update& update) {
  // Bounds Adam's step where gradients vanish, and keeps the moment clear of subnormal numbers.
  constexpr float least_moment = 1e-16F;
  const Update u = update;
  for (std::size_t i = u.begin; i < u.end; i += kLanes<float>) {
    Floats gradient = u.ridge * load(u.parameters + i);
    for (std::size_t g = 0; g < u.gradient_count; ++g) gradient += load(u.gradients[g] + i);
    Floats step = gradient;
    if (u.first_moment != nullptr) {
      step = u.beta1 * load(u.first_moment + i) + (1 - u.beta1) * gradient;
      store(u.first_moment + i, step);
    }
    if (u.second_moment != nullptr) {
      const Floats moment = u.beta2 * load(u.second_moment + i) +
                            (1 - u.beta2) * (gradient * gradient + least_moment);
      store(u.second_moment + i, moment);
      step *= inverse_root(moment);
    }
    const Floats value = u.shrink * load(u.parameters + i) - u.rate * step;
    store(u.parameters + i, value);
    if (u.average != nullptr) {
      store(u.average + i, (1 - u.average_rate) * load(u.average + i) + u.average_rate * value);
    }
  }
}

constexpr NetworkKernels kNetworkKernels = {multiply_floats, update_parameters};
