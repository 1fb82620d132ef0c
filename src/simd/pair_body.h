namespace pairs {

using kde::decay;
using kde::kTile;
using kde::kWidth;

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

void forces(const PointRun& points, const double* query, const double* slopes, double scale,
            double* forces, double* total) {
  const PointRun run = points;
  for (std::size_t j = 0; j < run.dimension; ++j) {
    const double* axis = run.coordinates + j * run.stride;
    double* out = forces + j * run.stride;
    const double origin = query[j];
    Doubles sum = {};
    for (std::size_t i = 0; i < run.count; i += kWidth) {
      const Doubles force = load(slopes + i) * (load(axis + i) - origin);
      store(out + i, load(out + i) + scale * force);
      sum += force;
    }
    total[j] = scale * sum_lanes<double>(sum);
  }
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

constexpr PairKernels kPairKernels = {pairs::likelihood_terms, pairs::squared_error_terms,
                                      pairs::forces, pairs::moments};
