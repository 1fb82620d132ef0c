namespace mixture {

constexpr std::size_t kWidth = kLanes<double>;
// Vectors in flight, enough to hide the latency of a multiply-add.
constexpr std::size_t kTile = 4;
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

inline void full_terms(RowBlock x, const double* mean, const double* inverse_scale,
                       const double* factor, double constant, double* scratch, double* out) {
  for (std::size_t i = 0; i < x.rows; i += kTile * kWidth) {
    Doubles squares[kTile] = {};
    for (std::size_t a = 0; a < x.cols; ++a) {
      Doubles z[kTile];
      DISCERN_UNROLL
      for (std::size_t t = 0; t < kTile; ++t) {
        z[t] = load(x.data + a * x.rows + i + t * kWidth) - mean[a];
      }
      for (std::size_t b = 0; b < a; ++b) {
        const double entry = factor[a * x.cols + b];
        DISCERN_UNROLL
        for (std::size_t t = 0; t < kTile; ++t) {
          z[t] -= entry * load(scratch + (b * kTile + t) * kWidth);
        }
      }
      const double scale = inverse_scale[a];
      DISCERN_UNROLL
      for (std::size_t t = 0; t < kTile; ++t) {
        z[t] *= scale;
        squares[t] += z[t] * z[t];
        store(scratch + (a * kTile + t) * kWidth, z[t]);
      }
    }
    store_terms(squares, constant, out + i);
  }
}

inline void normalise(double* terms, std::size_t rows, std::size_t components, double* log_sums) {
  for (std::size_t i = 0; i < rows; i += kWidth) {
    double* const row = terms + i;
    Doubles top = load(row);
    for (std::size_t j = 1; j < components; ++j) top = max(top, load(row + j * rows));
    Doubles sum = {};
    for (std::size_t j = 0; j < components; ++j) {
      // Shares that cannot change the sum become 0, which keeps subnormals out of the moments.
      const Doubles gap = load(row + j * rows) - top;
      const Doubles share = gap > -55.0 ? exp(gap) : Doubles{};
      sum += share;
      store(row + j * rows, share);
    }
    const Doubles inverse = 1.0 / sum;
    for (std::size_t j = 0; j < components; ++j) {
      store(row + j * rows, load(row + j * rows) * inverse);
    }
    store(log_sums + i, top > kLowest ? top + log(sum) : splat(-__builtin_inf()));
  }
}

DISCERN_INLINE double total(const double* values, std::size_t rows) {
  Doubles sum = {};
  for (std::size_t i = 0; i < rows; i += kWidth) sum += load(values + i);
  return sum_lanes<double>(sum);
}

inline double add_diagonal_moments(RowBlock x, const double* weights, const double* centre,
                                   double* sums, double* squares) {
  for (std::size_t a = 0; a < x.cols; ++a) {
    Doubles first = {};
    Doubles second = {};
    for (std::size_t i = 0; i < x.rows; i += kWidth) {
      const Doubles centred = load(x.data + a * x.rows + i) - centre[a];
      const Doubles weighted = centred * load(weights + i);
      first += weighted;
      second += weighted * centred;
    }
    sums[a] += sum_lanes<double>(first);
    squares[a] += sum_lanes<double>(second);
  }
  return total(weights, x.rows);
}

// Adds the inner products of `column` with the first `count` of `others` to `out`. It reads whole
// tiles of `others`.
DISCERN_INLINE void add_products(const double* column, const double* others, std::size_t rows,
                                 std::size_t count, double* out) {
  for (std::size_t b = 0; b < count; b += kTile) {
    Doubles even[kTile] = {};
    Doubles odd[kTile] = {};
    for (std::size_t i = 0; i < rows; i += 2 * kWidth) {
      const Doubles first = load(column + i);
      const Doubles second = load(column + i + kWidth);
      DISCERN_UNROLL
      for (std::size_t t = 0; t < kTile; ++t) {
        even[t] += first * load(others + (b + t) * rows + i);
        odd[t] += second * load(others + (b + t) * rows + i + kWidth);
      }
    }
    DISCERN_UNROLL
    for (std::size_t t = 0; t < kTile; ++t) {
      if (b + t < count) out[b + t] += sum_lanes<double>(even[t] + odd[t]);
    }
  }
}

inline double add_full_moments(RowBlock x, const double* weights, const double* centre,
                               double* scratch, double* sums, double* products) {
  double* const weighted = scratch;
  double* const centred = scratch + x.rows;
  for (std::size_t a = 0; a < x.cols; ++a) {
    const double middle = centre[a];
    Doubles sum = {};
    for (std::size_t i = 0; i < x.rows; i += kWidth) {
      const Doubles value = load(x.data + a * x.rows + i) - middle;
      const Doubles product = value * load(weights + i);
      store(centred + a * x.rows + i, value);
      store(weighted + i, product);
      sum += product;
    }
    sums[a] += sum_lanes<double>(sum);
    add_products(weighted, centred, x.rows, a + 1, products + a * x.cols);
  }
  return total(weights, x.rows);
}

}  // namespace mixture

constexpr MixtureKernels kMixtureKernels = {
    mixture::diagonal_terms,       mixture::full_terms,       mixture::normalise,
    mixture::add_diagonal_moments, mixture::add_full_moments,
};
