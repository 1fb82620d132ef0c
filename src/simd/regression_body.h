// Adds the products over rows [begin, end) of `height` columns of a with `width` columns of b.
template <std::size_t height, std::size_t width>
DISCERN_INLINE void cross_tile(const double* const* a, const double* const* b, std::size_t begin,
                               std::size_t end, double* out, std::size_t out_stride) {
  Doubles sums[height][width] = {};
  for (std::size_t row = begin; row < end; row += kLanes<double>) {
    DISCERN_UNROLL
    for (std::size_t i = 0; i < height; ++i) {
      DISCERN_UNROLL
      for (std::size_t j = 0; j < width; ++j) sums[i][j] += load(a[i] + row) * load(b[j] + row);
    }
  }
  DISCERN_UNROLL
  for (std::size_t i = 0; i < height; ++i) {
    DISCERN_UNROLL
    for (std::size_t j = 0; j < width; ++j)
      out[i * out_stride + j] += sum_lanes<double>(sums[i][j]);
  }
}

// A lone sum would wait for each addition in turn, so four run abreast.
DISCERN_INLINE double dot_rows(const double* a, const double* b, std::size_t row, std::size_t end) {
  constexpr std::size_t lanes = kLanes<double>;
  Doubles sums[4] = {};
  for (; row + 4 * lanes <= end; row += 4 * lanes) {
    DISCERN_UNROLL
    for (std::size_t k = 0; k < 4; ++k)
      sums[k] += load(a + row + k * lanes) * load(b + row + k * lanes);
  }
  for (; row < end; row += lanes) sums[0] += load(a + row) * load(b + row);
  return sum_lanes<double>(sums[0] + sums[1] + (sums[2] + sums[3]));
}

template <std::size_t height>
void cross_strip(const double* const* a, const double* const* b, std::size_t b_count,
                 std::size_t begin, std::size_t end, double* out) {
  constexpr std::size_t width = kRegisters / 8;
  std::size_t j = 0;
  for (; j + width <= b_count; j += width) {
    cross_tile<height, width>(a, b + j, begin, end, out + j, b_count);
  }
  for (; j < b_count; ++j) {
    if constexpr (height == 1) {
      out[j] += dot_rows(a[0], b[j], begin, end);
    } else {
      cross_tile<height, 1>(a, b + j, begin, end, out + j, b_count);
    }
  }
}

void cross_columns(const double* const* a, std::size_t a_count, const double* const* b,
                   std::size_t b_count, std::size_t n, double* out) {
  constexpr std::size_t cached_rows = 1024;
  for (std::size_t k = 0; k < a_count * b_count; ++k) out[k] = 0;
  for (std::size_t begin = 0; begin < n; begin += cached_rows) {
    const std::size_t end = min(n, begin + cached_rows);
    std::size_t i = 0;
    for (; i + 4 <= a_count; i += 4)
      cross_strip<4>(a + i, b, b_count, begin, end, out + i * b_count);
    for (; i < a_count; ++i) cross_strip<1>(a + i, b, b_count, begin, end, out + i * b_count);
  }
}

void multiply_columns(const double* a, const double* b, std::size_t n, double* out) {
  for (std::size_t i = 0; i < n; i += kLanes<double>) store(out + i, load(a + i) * load(b + i));
}

void add_scaled_column(double factor, const double* a, std::size_t n, double* out) {
  for (std::size_t i = 0; i < n; i += kLanes<double>) {
    store(out + i, load(out + i) + factor * load(a + i));
  }
}

// In terms of e = exp(-|s|), which cannot overflow, the loss is log(1 + e) + max(s, 0) - y s.
double logistic_loss(const double* log_odds, const double* y, const double* weight, std::size_t n,
                     double* residual, double* curvature) {
  Doubles total = {};
  for (std::size_t i = 0; i < n; i += kLanes<double>) {
    const Doubles s = load(log_odds + i);
    const Doubles label = load(y + i);
    const Doubles w = load(weight + i);
    const Doubles e = exp(max(min(s, -s), splat(-200.0)));
    const Doubles likelier = 1 / (1 + e);
    store(residual + i, w * (label - (s > 0 ? likelier : e * likelier)));
    store(curvature + i, w * e * likelier * likelier);
    total += w * (log(1 + e) + max(s, splat(0.0)) - label * s);
  }
  return sum_lanes<double>(total);
}

void two_nearest(const float* queries, const float* points, std::size_t count, std::size_t width,
                 float* nearest) {
  constexpr std::size_t abreast = 4;
  constexpr std::size_t lanes = kLanes<float>;
  for (std::size_t q = 0; q < kQueryTile; q += abreast * lanes) {
    Floats first[abreast];
    Floats second[abreast];
    DISCERN_UNROLL
    for (std::size_t k = 0; k < abreast; ++k)
      first[k] = second[k] = splat(static_cast<float>(width));
    for (const float* point = points; point != points + count * width; point += width) {
      Floats sums[abreast] = {};
      for (std::size_t j = 0; j < width; ++j) {
        DISCERN_UNROLL
        for (std::size_t k = 0; k < abreast; ++k) {
          const Floats gap = load(queries + j * kQueryTile + q + k * lanes) - point[j];
          sums[k] += min(max(gap, -gap), splat(1.0F));
        }
      }
      DISCERN_UNROLL
      for (std::size_t k = 0; k < abreast; ++k) {
        second[k] = min(second[k], max(first[k], sums[k]));
        first[k] = min(first[k], sums[k]);
      }
    }
    DISCERN_UNROLL
    for (std::size_t k = 0; k < abreast; ++k) {
      store(nearest + q + k * lanes, first[k]);
      store(nearest + kQueryTile + q + k * lanes, second[k]);
    }
  }
}

constexpr RegressionKernels kRegressionKernels = {
    cross_columns, multiply_columns, add_scaled_column, logistic_loss, two_nearest,
};
