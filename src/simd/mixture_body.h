namespace mixture {

constexpr std::size_t kWidth = kLanes<double>;
// Vectors in flight, enough to hide the latency of a multiply-add.
constexpr std::size_t kTile = 4;
// Columns that share each load of those vectors, as far as the registers go.
constexpr std::size_t kGroup = kRegisters / 8;
// Stands for a term that overflowed, so that differences of terms are never NaN.
constexpr double kLowest = -__DBL_MAX__;

DISCERN_INLINE void store_terms(const Doubles* squares, double constant, double* out) {
  DISCERN_UNROLL
  for (std::size_t t = 0; t < kTile; ++t) {
    store(out + t * kWidth, max(constant - 0.5 * squares[t], splat(kLowest)));
  }
}

inline void diagonal_terms(RowBlock x, const double* mean, const double* inverse_scale,
                           double constant, double* out) {
  for (std::size_t i = 0; i < x.rows; i += kTile * kWidth) {
    Doubles squares[kTile] = {};
    for (std::size_t a = 0; a < x.cols; ++a) {
      DISCERN_UNROLL
      for (std::size_t t = 0; t < kTile; ++t) {
        const Doubles z = (load(x.data + a * x.rows + i + t * kWidth) - mean[a]) * inverse_scale[a];
        squares[t] += z * z;
      }
    }
    store_terms(squares, constant, out + i);
  }
}

// Takes multiples[g * stride + b] times a tile of column b off z[g], for each column b.
template <std::size_t group>
DISCERN_INLINE void subtract_multiples(Doubles (&z)[group][kTile], const double* multiples,
                                       std::size_t stride, Columns from) {
  for (std::size_t b = 0; b < from.count; ++b) {
    DISCERN_UNROLL
    for (std::size_t g = 0; g < group; ++g) {
      DISCERN_UNROLL
      for (std::size_t t = 0; t < kTile; ++t) {
        z[g][t] -= multiples[g * stride + b] * load(from.data + b * from.stride + t * kWidth);
      }
    }
  }
}

// Forward substitution for a tile of rows, from column `a` on, `group` columns at a time.
template <std::size_t group>
DISCERN_INLINE void substitute(Columns x, std::size_t a, const double* mean,
                               const double* inverse_scale, const double* factor, double* solved,
                               Doubles* squares) {
  for (; a + group <= x.count; a += group) {
    Doubles z[group][kTile];
    DISCERN_UNROLL
    for (std::size_t g = 0; g < group; ++g) {
      DISCERN_UNROLL
      for (std::size_t t = 0; t < kTile; ++t) {
        z[g][t] = load(x.data + (a + g) * x.stride + t * kWidth) - mean[a + g];
      }
    }
    subtract_multiples(z, factor + a * x.count, x.count, {solved, kTile * kWidth, a});
    DISCERN_UNROLL
    for (std::size_t g = 0; g < group; ++g) {
      DISCERN_UNROLL
      for (std::size_t t = 0; t < kTile; ++t) {
        DISCERN_UNROLL
        for (std::size_t h = 0; h < g; ++h) z[g][t] -= factor[(a + g) * x.count + a + h] * z[h][t];
        z[g][t] *= inverse_scale[a + g];
        squares[t] += z[g][t] * z[g][t];
        store(solved + ((a + g) * kTile + t) * kWidth, z[g][t]);
      }
    }
  }
  if constexpr (group > 1) substitute<1>(x, a, mean, inverse_scale, factor, solved, squares);
}

inline void full_terms(RowBlock x, const double* __restrict mean,
                       const double* __restrict inverse_scale, const double* __restrict factor,
                       double constant, double* __restrict scratch, double* out) {
  for (std::size_t i = 0; i < x.rows; i += kTile * kWidth) {
    Doubles squares[kTile] = {};
    substitute<kGroup>({x.data + i, x.rows, x.cols}, 0, mean, inverse_scale, factor, scratch,
                       squares);
    store_terms(squares, constant, out + i);
  }
}

// Colours the first `end` columns of a tile of rows from the last back, `group` at a time.
template <std::size_t group>
DISCERN_INLINE void colour_tile(double* z, std::size_t rows, std::size_t cols, std::size_t end,
                                const double* mean, const double* factor) {
  for (; end >= group; end -= group) {
    const std::size_t a = end - group;
    Doubles sums[group][kTile] = {};
    subtract_multiples(sums, factor + a * cols, cols, {z, rows, a});
    DISCERN_UNROLL
    for (std::size_t t = 0; t < kTile; ++t) {
      DISCERN_UNROLL
      for (std::size_t h = 0; h < group; ++h) {
        double* const own = z + (a + h) * rows + t * kWidth;
        const Doubles noise = load(own);
        DISCERN_UNROLL
        for (std::size_t g = h; g < group; ++g)
          sums[g][t] -= factor[(a + g) * cols + a + h] * noise;
        store(own, mean[a + h] - sums[h][t]);
      }
    }
  }
  if constexpr (group > 1) colour_tile<1>(z, rows, cols, end, mean, factor);
}

inline void colour(double* z, std::size_t rows, std::size_t cols, const double* mean,
                   const double* factor) {
  for (std::size_t i = 0; i < rows; i += kTile * kWidth)
    colour_tile<kGroup>(z + i, rows, cols, cols, mean, factor);
}

template <std::size_t group>
void linear_terms(RowBlock x, Columns slopes, const double* constants, double* out) {
  std::size_t j = 0;
  for (; j + group <= slopes.count; j += group) {
    for (std::size_t i = 0; i < x.rows; i += kTile * kWidth) {
      Doubles z[group][kTile] = {};
      subtract_multiples(z, slopes.data + j * slopes.stride, slopes.stride,
                         {x.data + i, x.rows, x.cols});
      DISCERN_UNROLL
      for (std::size_t g = 0; g < group; ++g) {
        DISCERN_UNROLL
        for (std::size_t t = 0; t < kTile; ++t) {
          store(out + (j + g) * x.rows + i + t * kWidth, constants[j + g] - z[g][t]);
        }
      }
    }
  }
  if constexpr (group > 1) {
    linear_terms<group / 2>(x, slopes.from(j), constants + j, out + j * x.rows);
  }
}

// Each pass goes down one component's terms at a time, since those of one row are far apart and
// would crowd into a few sets of the cache.
inline void normalise(double* terms, std::size_t rows, std::size_t components, double* log_sums) {
  constexpr std::size_t kRows = 256;
  Doubles tops[kRows / kWidth];
  Doubles sums[kRows / kWidth];
  for (std::size_t first = 0; first < rows; first += kRows) {
    const std::size_t vectors = min(kRows, rows - first) / kWidth;
    double* const begin = terms + first;
    double* const end = terms + components * rows;
    for (std::size_t v = 0; v < vectors; ++v) {
      tops[v] = load(begin + v * kWidth);
      sums[v] = Doubles{};
    }
    for (const double* column = begin + rows; column < end; column += rows) {
      for (std::size_t v = 0; v < vectors; ++v) tops[v] = max(tops[v], load(column + v * kWidth));
    }
    for (double* column = begin; column < end; column += rows) {
      for (std::size_t v = 0; v < vectors; ++v) {
        // Shares that cannot change the sum become 0, which keeps subnormals out of the moments.
        const Doubles gap = load(column + v * kWidth) - tops[v];
        const Doubles share = gap > -55.0 ? exp(gap) : Doubles{};
        sums[v] += share;
        store(column + v * kWidth, share);
      }
    }
    for (std::size_t v = 0; v < vectors; ++v) {
      store(log_sums + first + v * kWidth,
            tops[v] > kLowest ? tops[v] + log(sums[v]) : splat(-__builtin_inf()));
      sums[v] = 1.0 / sums[v];
    }
    for (double* column = begin; column < end; column += rows) {
      for (std::size_t v = 0; v < vectors; ++v) {
        store(column + v * kWidth, load(column + v * kWidth) * sums[v]);
      }
    }
  }
}

DISCERN_INLINE double total(const double* values, std::size_t rows) {
  Doubles sum = {};
  for (std::size_t i = 0; i < rows; i += kWidth) sum += load(values + i);
  return sum_lanes<double>(sum);
}

// The moments of the columns from `a` on, `group` at a time.
template <std::size_t group>
DISCERN_INLINE void add_column_moments(RowBlock x, std::size_t a, const double* weights,
                                       const double* centre, double* sums, double* squares) {
  for (; a + group <= x.cols; a += group) {
    Doubles first[group] = {};
    Doubles second[group] = {};
    for (std::size_t i = 0; i < x.rows; i += kWidth) {
      DISCERN_UNROLL
      for (std::size_t g = 0; g < group; ++g) {
        const Doubles centred = load(x.data + (a + g) * x.rows + i) - centre[a + g];
        const Doubles weighted = centred * load(weights + i);
        first[g] += weighted;
        second[g] += weighted * centred;
      }
    }
    DISCERN_UNROLL
    for (std::size_t g = 0; g < group; ++g) {
      sums[a + g] += sum_lanes<double>(first[g]);
      squares[a + g] += sum_lanes<double>(second[g]);
    }
  }
  if constexpr (group > 1) add_column_moments<group / 2>(x, a, weights, centre, sums, squares);
}

inline double add_diagonal_moments(RowBlock x, const double* weights, const double* centre,
                                   double* sums, double* squares) {
  add_column_moments<4>(x, 0, weights, centre, sums, squares);
  return total(weights, x.rows);
}

// add_inner_products() for the first `group` columns of b, leaving out the entries with
// i > j + diagonal.
template <std::size_t group>
void add_strip(Columns a, Columns b, std::size_t length, double scale, std::size_t diagonal,
               double* out, std::size_t out_stride) {
  if constexpr (group > 1) {
    if (b.count < group) {
      return add_strip<group - 1>(a, b, length, scale, diagonal, out, out_stride);
    }
  }
  for (std::size_t i = 0; i < a.count; i += kTile) {
    const double* columns[kTile];
    DISCERN_UNROLL
    for (std::size_t t = 0; t < kTile; ++t)
      columns[t] = a.data + min(i + t, a.count - 1) * a.stride;
    Doubles sums[group][kTile] = {};
    for (std::size_t r = 0; r < length; r += kWidth) {
      DISCERN_UNROLL
      for (std::size_t t = 0; t < kTile; ++t) {
        const Doubles value = load(columns[t] + r);
        DISCERN_UNROLL
        for (std::size_t g = 0; g < group; ++g)
          sums[g][t] += value * load(b.data + g * b.stride + r);
      }
    }
    DISCERN_UNROLL
    for (std::size_t g = 0; g < group; ++g) {
      const std::size_t end = min(a.count, g + diagonal + 1);
      DISCERN_UNROLL
      for (std::size_t t = 0; t < kTile; ++t) {
        if (i + t < end) out[i + t + g * out_stride] += scale * sum_lanes<double>(sums[g][t]);
      }
    }
  }
}

inline void add_inner_products(Columns a, Columns b, std::size_t length, double scale, double* out,
                               std::size_t out_stride) {
  for (std::size_t j = 0; j < b.count; j += kGroup) {
    add_strip<kGroup>(a, b.from(j), length, scale, a.count, out + j * out_stride, out_stride);
  }
}

inline double add_full_moments(RowBlock x, const double* weights, const double* centre,
                               double* scratch, double* sums, double* products) {
  double* const weighted = scratch;
  double* const centred = scratch + kGroup * x.rows;
  for (std::size_t first = 0; first < x.cols; first += kGroup) {
    const std::size_t last = min(x.cols, first + kGroup);
    for (std::size_t a = first; a < last; ++a) {
      const double middle = centre[a];
      Doubles sum = {};
      for (std::size_t i = 0; i < x.rows; i += kWidth) {
        const Doubles value = load(x.data + a * x.rows + i) - middle;
        const Doubles product = value * load(weights + i);
        store(centred + a * x.rows + i, value);
        store(weighted + (a - first) * x.rows + i, product);
        sum += product;
      }
      sums[a] += sum_lanes<double>(sum);
    }
    add_strip<kGroup>({centred, x.rows, last}, {weighted, x.rows, last - first}, x.rows, 1, first,
                      products + first * x.cols, x.cols);
  }
  return total(weights, x.rows);
}

// A vector holds one row's classes, so its lanes go to different columns.
inline void add_label_terms(LabelBlock labels, const double* table, std::size_t classes,
                            std::size_t stride, double* terms) {
  const std::size_t padded = (classes + kClassStep - 1) / kClassStep * kClassStep;
  for (std::size_t first = 0; first < classes; first += kWidth) {
    const std::uint32_t* label = labels.data;
    for (std::size_t i = 0; i < labels.rows; ++i) {
      Doubles sums = {};
      for (std::size_t c = 0; c < labels.cols; ++c) sums += load(table + *label++ * padded + first);
      DISCERN_UNROLL
      for (std::size_t k = 0; k < kWidth; ++k) terms[(first + k) * stride + i] += sums[k];
    }
  }
}

inline std::size_t rows_above(const double* shares, std::size_t rows, double least,
                              std::uint32_t first, std::uint32_t* listed, double* listed_shares) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < rows; i += 64) {
    DoubleBits bit = {};
    DISCERN_UNROLL
    for (std::size_t k = 0; k < kWidth; ++k) bit[k] = 1ULL << k;
    DoubleBits bits = {};
    for (std::size_t v = i; v < min(rows, i + 64); v += kWidth, bit <<= kWidth) {
      bits |= (DoubleBits)(load(shares + v) > least) & bit;
    }
    std::uint64_t mask = 0;
    DISCERN_UNROLL
    for (std::size_t k = 0; k < kWidth; ++k) mask |= bits[k];
    for (; mask != 0; mask &= mask - 1, ++count) {
      const std::size_t row = i + __builtin_ctzll(mask);
      listed[count] = static_cast<std::uint32_t>(first + row);
      listed_shares[count] = shares[row];
    }
  }
  return count;
}

}  // namespace mixture

constexpr MixtureKernels kMixtureKernels = {
    mixture::diagonal_terms,   mixture::full_terms,
    mixture::colour,           mixture::linear_terms<mixture::kGroup>,
    mixture::normalise,        mixture::add_diagonal_moments,
    mixture::add_full_moments, mixture::add_inner_products,
    mixture::add_label_terms,  mixture::rows_above,
};
