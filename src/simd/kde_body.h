namespace kde {

constexpr std::size_t kWidth = kLanes<double>;
// Vectors that a loop works on at once.
constexpr std::size_t kTile = 4;
// How far ahead a loop that does little but read asks for its data.
constexpr std::size_t kAhead = 256;
constexpr double kFar = 0x1.fffffffffffffp1023;

// Whether each lane's place, counted from `first`, is below `count`.
DISCERN_INLINE DoubleBits lanes_below(std::size_t first, std::size_t count) {
  constexpr double kPlaces[] = {0, 1, 2, 3, 4, 5, 6, 7};
  return (DoubleBits)(load(kPlaces) + static_cast<double>(first) < static_cast<double>(count));
}

// Halves a vector until one lane is left.
template <std::size_t bytes = kVectorBytes, typename V>
DISCERN_INLINE double least_lane(V v) {
  if constexpr (bytes == 2 * sizeof(double)) {
    return min<double>(v[0], v[1]);
  } else {
    typedef double Half __attribute__((vector_size(bytes / 2)));
    Half halves[2];
    __builtin_memcpy(halves, &v, bytes);
    return least_lane<bytes / 2>(halves[0] < halves[1] ? halves[0] : halves[1]);
  }
}

// The polynomials that match 2^x at Chebyshev's nodes on [-1/2, 1/2], highest power first. Their
// relative errors are below 2e-14 and 3e-9.
constexpr double kPowerOfTwo[] = {
    1.0205905413765595e-07, 1.325964524488711e-06, 1.5252672924850737e-05, 0.0001540343375125101,
    0.0013333558200794592,  0.009618129193934313,  0.05550410866465167,    0.2402265069564034,
    0.6931471805599462,     1.0000000000000135};
constexpr double kRoughPowerOfTwo[] = {0.0001546144469856913,
                                       0.0013400428177615838,
                                       0.009618056678524637,
                                       0.05550327226670302,
                                       0.24022650922288757,
                                       0.6931472067028326,
                                       1.0};

// Replaces each x by 2^x, held above 2^-576 so that its products with weights are never subnormal,
// which is slow. The vectors advance in step, so that none waits on its own last result.
template <std::size_t vectors, std::size_t terms>
DISCERN_INLINE void raise_two(Doubles (&x)[vectors], const double (&coefficients)[terms]) {
  Doubles whole[vectors];
  Doubles sums[vectors];
  DISCERN_UNROLL
  for (std::size_t k = 0; k < vectors; ++k) {
    x[k] = max(x[k], splat(-576.0));
    whole[k] = x[k] + 0x1.8p52;
    x[k] -= whole[k] - 0x1.8p52;
    sums[k] = splat(coefficients[0]);
  }
  DISCERN_UNROLL
  for (std::size_t term = 1; term < terms; ++term) {
    DISCERN_UNROLL
    for (std::size_t k = 0; k < vectors; ++k) sums[k] = sums[k] * x[k] + coefficients[term];
  }
  DISCERN_UNROLL
  for (std::size_t k = 0; k < vectors; ++k) {
    x[k] = (Doubles)((DoubleBits)sums[k] + ((DoubleBits)whole[k] << 52));
  }
}

// exp(x), for x that is not large.
DISCERN_INLINE Doubles decay(Doubles x) {
  Doubles power[] = {x * (1 / kLog2)};
  raise_two(power, kPowerOfTwo);
  return power[0];
}

// exp(rate * (shift - square)) for a tile of squares.
template <std::size_t terms>
DISCERN_INLINE void decay_tile(const double* squares, double shift, double rate,
                               const double (&coefficients)[terms], Doubles (&heights)[kTile]) {
  DISCERN_UNROLL
  for (std::size_t k = 0; k < kTile; ++k) {
    heights[k] = (shift - load(squares + k * kWidth)) * (rate / kLog2);
  }
  raise_two(heights, coefficients);
}

DISCERN_INLINE Doubles weigh(Doubles terms, const double* weights, std::size_t i) {
  return weights == nullptr ? terms : terms * load(weights + i);
}

// Vector extensions have no square root. Halving the exponent gives 1 / sqrt(x) within 9%, and
// each of Newton's steps squares the error.
DISCERN_INLINE Doubles square_root(Doubles x) {
  Doubles inverse = (Doubles)(0x5fe8000000000000 - ((DoubleBits)x >> 1));
  DISCERN_UNROLL
  for (int step = 0; step < 5; ++step) inverse *= 1.5 - 0.5 * (x * inverse) * inverse;
  return x * inverse;
}

// Adds the squared gaps along axis j for the tile of points from i on.
DISCERN_INLINE void add_squares(const PointRun& run, std::size_t i, std::size_t j,
                                const double* query, Doubles (&sums)[kTile]) {
  DISCERN_UNROLL
  for (std::size_t k = 0; k < kTile; ++k) {
    const Doubles gap = load(run.coordinates + j * run.stride + i + k * kWidth) - query[j];
    sums[k] += gap * gap;
  }
}

double distances(const PointRun& points, std::uint64_t strips, const double* query,
                 double* squares) {
  const PointRun run = points;
  Doubles least = splat(kFar);
  for (; strips != 0; strips &= strips - 1) {
    const std::size_t first = kPointPadding * __builtin_ctzll(strips);
    for (std::size_t i = first; i < first + kPointPadding; i += kTile * kWidth) {
      Doubles sums[kTile] = {};
      std::size_t j = 0;
      // Over many axes each sum would wait on its own last step, so there are two.
      if (run.dimension >= 16) {
        Doubles others[kTile] = {};
        for (; j + 1 < run.dimension; j += 2) {
          add_squares(run, i, j, query, sums);
          add_squares(run, i, j + 1, query, others);
        }
        DISCERN_UNROLL
        for (std::size_t k = 0; k < kTile; ++k) sums[k] += others[k];
      }
      for (; j < run.dimension; ++j) add_squares(run, i, j, query, sums);
      if (i + kTile * kWidth > run.count) {
        DISCERN_UNROLL
        for (std::size_t k = 0; k < kTile; ++k) {
          sums[k] = lanes_below(i + k * kWidth, run.count) != 0 ? sums[k] : splat(kFar);
        }
      }
      DISCERN_UNROLL
      for (std::size_t k = 0; k < kTile; ++k) store(squares + i + k * kWidth, sums[k]);
      least = min(least, min(min(sums[0], sums[1]), min(sums[2], sums[3])));
    }
  }
  return least_lane(least);
}

// A bit for each lane of `square` that is within `limit`, from bit `first` on, in that lane.
DISCERN_INLINE DoubleBits bits_within(Doubles square, Doubles limit, std::size_t first) {
  constexpr std::uint64_t kBits[] = {1, 2, 4, 8, 16, 32, 64, 128};
  DoubleBits bits;
  __builtin_memcpy(&bits, kBits, sizeof bits);
  return square <= limit ? bits << first : DoubleBits{};
}

DISCERN_INLINE Doubles square_gap(Doubles z, Doubles lower, Doubles upper) {
  const Doubles gap = z - min(max(z, lower), upper);
  return gap * gap;
}

std::uint64_t near_strips(const double* boxes, std::size_t dimension, const double* query,
                          double limit) {
  DoubleBits near = {};
  for (std::size_t i = 0; i < kMostStrips; i += kWidth) {
    Doubles square = {};
    for (std::size_t j = 0; j < dimension; ++j) {
      const double* lower = boxes + 2 * j * kMostStrips + i;
      square += square_gap(splat(query[j]), load(lower), load(lower + kMostStrips));
    }
    near |= bits_within(square, splat(limit), i);
  }
  return sum_lanes<std::uint64_t>(near);
}

std::uint64_t near_box(const PointRun& points, const double* lower, const double* upper,
                       const double* limits, double* squares) {
  DoubleBits near = {};
  for (std::size_t i = 0; i < points.count; i += kWidth) {
    Doubles square = {};
    for (std::size_t j = 0; j < points.dimension; ++j) {
      square += square_gap(load(points.coordinates + j * points.stride + i), splat(lower[j]),
                           splat(upper[j]));
    }
    store(squares + i, square);
    near |= bits_within(square, load(limits + i), i);
  }
  return sum_lanes<std::uint64_t>(near);
}

void fold(const double* axis, std::size_t count, double query, const double* images,
          std::size_t image_count, double* squares) {
  for (std::size_t i = 0; i < count; i += kWidth) {
    const Doubles x = load(axis + i);
    Doubles factor = splat(1.0);
    for (std::size_t k = 0; k < image_count; ++k) {
      // ((x - query)^2 - (x - image)^2) / 2
      const Doubles exponent = (images[k] - query) * (x - 0.5 * (images[k] + query));
      factor += decay(min(exponent, splat(0.0)));
    }
    store(squares + i, load(squares + i) - 2 * log(factor));
  }
}

template <const auto& coefficients>
double gaussian_sum(const double* squares, const double* weights, std::uint64_t strips,
                    double shift) {
  Doubles totals[2] = {};
  for (; strips != 0; strips &= strips - 1) {
    const std::size_t first = kPointPadding * __builtin_ctzll(strips);
    for (std::size_t i = first; i < first + kPointPadding; i += kTile * kWidth) {
      Doubles heights[kTile];
      decay_tile(squares + i, shift, 0.5, coefficients, heights);
      DISCERN_UNROLL
      for (std::size_t k = 0; k < kTile; ++k) {
        totals[k % 2] += weigh(heights[k], weights, i + k * kWidth);
      }
    }
  }
  return sum_lanes<double>(totals[0] + totals[1]);
}

double compact_sum(const double* squares, const double* weights, std::size_t count, Profile profile,
                   double radius) {
  const double scale = 1 / (radius * radius);
  Doubles total = {};
  for (std::size_t i = 0; i < count; i += kWidth) {
    const Doubles square = load(squares + i) * scale;
    Doubles height = 1 - (profile == Profile::kTriangular ? square_root(square) : square);
    if (profile == Profile::kBiweight) height *= height;
    if (profile == Profile::kUniform) height = splat(1.0);
    total += weigh(square < 1 ? max(height, Doubles{}) : Doubles{}, weights, i);
  }
  return sum_lanes<double>(total);
}

void affine(const double* x, std::size_t count, double centre, double factor, bool add, double* z) {
  std::size_t i = 0;
  for (; i + kWidth <= count; i += kWidth) {
    __builtin_prefetch(x + i + kAhead);
    store(z + i, (load(x + i) - centre) * factor + (add ? load(z + i) : Doubles{}));
  }
  for (; i < count; ++i) z[i] = (x[i] - centre) * factor + (add ? z[i] : 0);
}

void cells(const double* z, std::size_t count, double cells_per_unit, std::size_t side,
           std::int32_t* cells) {
  using Cells = std::int32_t __attribute__((vector_size(kVectorBytes / 2)));
  const double extent = static_cast<double>(side);
  for (std::size_t i = 0; i < count; i += kWidth) {
    const Doubles place = max(load(z + i) * cells_per_unit + extent / 2, Doubles{});
    const Cells numbers = __builtin_convertvector(min(place, splat(extent - 1)), Cells);
    __builtin_memcpy(cells + i, &numbers, sizeof numbers);
  }
}

void range(const double* x, std::size_t count, double* lower, double* upper) {
  Doubles least = splat(x[0]);
  Doubles most = least;
  std::size_t i = 0;
  for (; i + 2 * kWidth <= count; i += 2 * kWidth) {
    __builtin_prefetch(x + i + kAhead);
    least = min(least, min(load(x + i), load(x + i + kWidth)));
    most = max(most, max(load(x + i), load(x + i + kWidth)));
  }
  for (; i < count; ++i) {
    least = min(least, splat(x[i]));
    most = max(most, splat(x[i]));
  }
  *lower = least_lane(least);
  *upper = -least_lane(-most);
}

// Adds the sums of term * gap^b to row[b].
DISCERN_INLINE void add_powers(const Doubles* terms, const Doubles* gaps, std::size_t vectors,
                               double* row) {
  Doubles sums[kSeriesTerms] = {};
  for (std::size_t v = 0; v < vectors; ++v) {
    const Doubles square = gaps[v] * gaps[v];
    Doubles term = terms[v];
    DISCERN_UNROLL
    for (std::size_t b = 0; b < kSeriesTerms; b += 2) {
      sums[b] += term;
      sums[b + 1] += term * gaps[v];
      term *= square;
    }
  }
  DISCERN_UNROLL
  for (std::size_t b = 0; b < kSeriesTerms; ++b) row[b] += sum_lanes<double>(sums[b]);
}

void moments(const PointRun& points, const double* centre, double* moments) {
  constexpr std::size_t kBlock = 128;
  const std::size_t last = points.dimension - 1;
  Doubles terms[kBlock];
  Doubles across[kBlock];
  Doubles along[kBlock];
  for (std::size_t i = 0; i < points.count;) {
    std::size_t vectors = 0;
    for (; vectors < kBlock && i < points.count; ++vectors, i += kWidth) {
      const DoubleBits real = lanes_below(i, points.count);
      const double* x = points.coordinates + i;
      const Doubles d1 = (Doubles)(real & (DoubleBits)(load(x) - centre[0]));
      const Doubles d2 =
          (Doubles)(real & (DoubleBits)(load(x + last * points.stride) - centre[last]));
      const Doubles square = last == 0 ? d2 * d2 : d1 * d1 + d2 * d2;
      // Within a cell the exponent is small enough for its series alone.
      const Doubles height =
          last == 0 ? exp_series<10, double>(-0.5 * square) : decay(-0.5 * square);
      terms[vectors] = (Doubles)(real & (DoubleBits)weigh(height, points.weights, i));
      across[vectors] = d1;
      along[vectors] = d2;
    }
    add_powers(terms, along, vectors, moments);
    for (std::size_t a = 1; a < last * kSeriesTerms; ++a) {
      for (std::size_t v = 0; v < vectors; ++v) terms[v] *= across[v];
      add_powers(terms, along, vectors, moments + a * kSeriesTerms);
    }
  }
}

// Estrin's scheme, whose products do not wait for each other as Horner's do. Overwrites `terms`.
template <typename T>
DISCERN_INLINE T polynomial(T* terms, double x) {
  DISCERN_UNROLL
  for (std::size_t pairs = kSeriesTerms / 2; pairs > 0; pairs /= 2) {
    DISCERN_UNROLL
    for (std::size_t k = 0; k < pairs; ++k) terms[k] = terms[2 * k] + terms[2 * k + 1] * x;
    x *= x;
  }
  return terms[0];
}

double series(const double* coefficients, std::size_t dimension, const double* t) {
  double row[kSeriesTerms];
  for (std::size_t b = 0; b < kSeriesTerms; b += kWidth) {
    if (dimension == 1) {
      store(row + b, load(coefficients + b));
      continue;
    }
    Doubles terms[kSeriesTerms];
    DISCERN_UNROLL
    for (std::size_t a = 0; a < kSeriesTerms; ++a) {
      terms[a] = load(coefficients + a * kSeriesTerms + b);
    }
    store(row + b, polynomial(terms, t[0]));
  }
  return polynomial(row, t[dimension - 1]);
}

}  // namespace kde

constexpr KdeKernels kKdeKernels = {
    kde::distances,
    kde::fold,
    kde::gaussian_sum<kde::kPowerOfTwo>,
    kde::gaussian_sum<kde::kRoughPowerOfTwo>,
    kde::near_strips,
    kde::near_box,
    kde::compact_sum,
    kde::affine,
    kde::cells,
    kde::range,
    kde::moments,
    kde::series,
};
