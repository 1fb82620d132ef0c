namespace pairs {

using kde::decay;
using kde::kTile;
using kde::kWidth;

template <std::size_t batch>
void distances_of(const PointRun& points, const double* queries, double* squares) {
  constexpr std::size_t vectors = batch == 1 ? kTile : kRegisters / 16;
  const PointRun run = points;
  const std::size_t end = (run.count + kPointPadding - 1) / kPointPadding * kPointPadding;
  for (std::size_t i = 0; i < end; i += vectors * kWidth) {
    Doubles sums[batch][vectors] = {};
    for (std::size_t j = 0; j < run.dimension; ++j) {
      const double* axis = run.coordinates + j * run.stride + i;
      DISCERN_UNROLL
      for (std::size_t k = 0; k < vectors; ++k) {
        // There are too many streams for the hardware to foresee.
        __builtin_prefetch(axis + (k + vectors) * kWidth);
        const Doubles value = load(axis + k * kWidth);
        DISCERN_UNROLL
        for (std::size_t q = 0; q < batch; ++q) {
          const Doubles gap = value - queries[q * run.dimension + j];
          sums[q][k] += gap * gap;
        }
      }
    }
    DISCERN_UNROLL
    for (std::size_t q = 0; q < batch; ++q) {
      DISCERN_UNROLL
      for (std::size_t k = 0; k < vectors; ++k) {
        store(squares + q * run.stride + i + k * kWidth, sums[q][k]);
      }
    }
  }
  for (std::size_t q = 0; q < batch; ++q) {
    for (std::size_t i = run.count; i < end; ++i) squares[q * run.stride + i] = kde::kFar;
  }
}

void distances(const PointRun& points, const double* queries, std::size_t query_count,
               double* squares) {
  (query_count == 1 ? distances_of<1> : distances_of<kPairBatch>)(points, queries, squares);
}

double likelihood_terms(double* squares, const double* weights, std::size_t count, double shift) {
  Doubles total = {};
  for (std::size_t i = 0; i < count; i += kTile * kWidth) {
    Doubles heights[kTile];
    kde::decay_tile(squares + i, shift, 0.5, kde::kPowerOfTwo, heights);
    DISCERN_UNROLL
    for (std::size_t k = 0; k < kTile; ++k) {
      const Doubles term = load(weights + i + k * kWidth) * heights[k];
      store(squares + i + k * kWidth, term);
      total += term;
    }
  }
  return sum_lanes<double>(total);
}

double squared_error_terms(double* squares, const double* weights, std::size_t count, double wide) {
  Doubles total = {};
  for (std::size_t i = 0; i < count; i += kTile * kWidth) {
    Doubles roots[kTile];
    kde::decay_tile(squares + i, 0, 0.25, kde::kPowerOfTwo, roots);
    DISCERN_UNROLL
    for (std::size_t k = 0; k < kTile; ++k) {
      const Doubles weighted = load(weights + i + k * kWidth) * roots[k];
      store(squares + i + k * kWidth, weighted * (wide / 2 - 2 * roots[k]));
      total += weighted * (wide - 2 * roots[k]);
    }
  }
  return sum_lanes<double>(total);
}

// Takes the points in chunks whose slopes stay in the first cache.
template <std::size_t batch>
void forces_of(const PointRun& points, const double* queries, const double* slopes,
               const double* scales, double* forces, double* totals) {
  constexpr std::size_t kChunk = 3072 / batch;
  const PointRun run = points;
  Doubles scaled[kChunk / kWidth][batch];
  for (std::size_t begin = 0; begin < run.count; begin += kChunk) {
    const std::size_t vectors = (min(kChunk, run.count - begin) + kWidth - 1) / kWidth;
    for (std::size_t q = 0; q < batch; ++q) {
      const double* own = slopes + q * run.stride + begin;
      for (std::size_t v = 0; v < vectors; ++v) scaled[v][q] = scales[q] * load(own + v * kWidth);
    }
    for (std::size_t j = 0; j < run.dimension; ++j) {
      const double* axis = run.coordinates + j * run.stride + begin;
      double* out = forces + j * run.stride + begin;
      double origins[batch];
      DISCERN_UNROLL
      for (std::size_t q = 0; q < batch; ++q) origins[q] = queries[q * run.dimension + j];
      Doubles sums[batch] = {};
      for (std::size_t v = 0; v < vectors; ++v) {
        const Doubles value = load(axis + v * kWidth);
        Doubles force = load(out + v * kWidth);
        DISCERN_UNROLL
        for (std::size_t q = 0; q < batch; ++q) {
          const Doubles gap = value - origins[q];
          force += scaled[v][q] * gap;
          sums[q] += scaled[v][q] * gap;
        }
        store(out + v * kWidth, force);
      }
      DISCERN_UNROLL
      for (std::size_t q = 0; q < batch; ++q) {
        totals[q * run.dimension + j] += sum_lanes<double>(sums[q]);
      }
    }
  }
}

void forces(const PointRun& points, const double* queries, std::size_t query_count,
            const double* slopes, const double* scales, double* forces, double* totals) {
  (query_count == 1 ? forces_of<1> : forces_of<kPairBatch>)(points, queries, slopes, scales, forces,
                                                            totals);
}

// `fixed` is the dimension where it is known, so that the loops unroll, and otherwise 0.
template <std::size_t fixed>
void moments_in(const PointRun& points, const double* query, double scale, double* sums) {
  const PointRun run = points;
  const std::size_t dimension = fixed > 0 ? fixed : run.dimension;
  Doubles gaps[kMomentColumns];
  Doubles products[1 + kMomentColumns * (kMomentColumns + 1) / 2];
  products[0] = splat(1.0);
  for (std::size_t i = 0; i < run.count; i += kWidth) {
    Doubles square = {};
    std::size_t count = 1;
    for (std::size_t b = 0; b < dimension; ++b) {
      gaps[b] = load(run.coordinates + b * run.stride + i) - query[b];
      square += gaps[b] * gaps[b];
      for (std::size_t a = 0; a <= b; ++a) products[count++] = gaps[a] * gaps[b];
    }
    const Doubles term =
        (Doubles)(kde::lanes_below(i, run.count) &
                  (DoubleBits)(scale * load(run.weights + i) * decay(-square / 2)));
    double* sum = sums;
    for (std::size_t l = 0; l < count; ++l) {
      const Doubles factor = term * products[l];
      for (std::size_t k = 0; k <= l; ++k, sum += kMostLanes) {
        store(sum, load(sum) + factor * products[k]);
      }
    }
    store(sum, load(sum) + term * square * square * square);
  }
}

void moments(const PointRun& points, const double* query, double scale, double* sums) {
  if (points.dimension == 1) return moments_in<1>(points, query, scale, sums);
  if (points.dimension == 2) return moments_in<2>(points, query, scale, sums);
  moments_in<0>(points, query, scale, sums);
}

}  // namespace pairs

constexpr PairKernels kPairKernels = {pairs::distances, pairs::likelihood_terms,
                                      pairs::squared_error_terms, pairs::forces, pairs::moments};
