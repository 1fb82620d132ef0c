namespace pairs {

using kde::decay;
using kde::kWidth;

double likelihood_terms(double* squares, const double* weights, std::size_t count, double shift) {
  Doubles total = {};
  for (std::size_t i = 0; i < count; i += kWidth) {
    const Doubles term = load(weights + i) * decay(0.5 * (shift - load(squares + i)));
    store(squares + i, term);
    total += term;
  }
  return sum_lanes<double>(total);
}

double squared_error_terms(double* squares, const double* weights, std::size_t count, double wide) {
  Doubles total = {};
  for (std::size_t i = 0; i < count; i += kWidth) {
    const Doubles root = decay(-0.25 * load(squares + i));
    const Doubles weighted = load(weights + i) * root;
    store(squares + i, weighted * (wide / 2 - 2 * root));
    total += weighted * (wide - 2 * root);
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
