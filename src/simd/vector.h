// Vectors of kVectorBytes bytes and arithmetic on them, for the kernel bodies.

using Doubles = double __attribute__((vector_size(kVectorBytes)));
using Floats = float __attribute__((vector_size(kVectorBytes)));
using DoubleBits = std::uint64_t __attribute__((vector_size(kVectorBytes)));
using FloatBits = std::uint32_t __attribute__((vector_size(kVectorBytes)));

template <typename T>
struct VectorOf;
template <>
struct VectorOf<double> {
  using Type = Doubles;
};
template <>
struct VectorOf<float> {
  using Type = Floats;
};
template <typename T>
using Vector = typename VectorOf<T>::Type;

template <typename T>
constexpr std::size_t kLanes = kVectorBytes / sizeof(T);

template <typename T>
DISCERN_INLINE Vector<T> splat(T x) {
  return x - Vector<T>{};
}

template <typename T>
DISCERN_INLINE Vector<T> load(const T* from) {
  Vector<T> v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

template <typename T>
DISCERN_INLINE void store(T* to, Vector<T> v) {
  __builtin_memcpy(to, &v, sizeof v);
}

// The first n lanes from memory, and `fill` in the rest.
template <typename T>
DISCERN_INLINE Vector<T> load_first(const T* from, std::size_t n, T fill) {
  Vector<T> v = splat(fill);
  for (std::size_t i = 0; i < n; ++i) v[i] = from[i];
  return v;
}

template <typename T>
DISCERN_INLINE void store_first(T* to, Vector<T> v, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) to[i] = v[i];
}

template <typename V>
DISCERN_INLINE V max(V a, V b) {
  return a > b ? a : b;
}

template <typename V>
DISCERN_INLINE V min(V a, V b) {
  return a < b ? a : b;
}

// Adds the two halves of a vector until two lanes are left.
template <typename T, std::size_t bytes = kVectorBytes, typename V>
DISCERN_INLINE T sum_lanes(V v) {
  if constexpr (bytes == 2 * sizeof(T)) {
    return v[0] + v[1];
  } else {
    typedef T Half __attribute__((vector_size(bytes / 2)));
    Half halves[2];
    __builtin_memcpy(halves, &v, bytes);
    return sum_lanes<T, bytes / 2>(halves[0] + halves[1]);
  }
}

constexpr double kLog2 = 0.6931471805599453;

// The sum of x^k / k! up to k = degree.
template <int degree, typename T>
DISCERN_INLINE Vector<T> exp_series(Vector<T> x) {
  double coefficient = 1;
  DISCERN_UNROLL
  for (int k = 2; k <= degree; ++k) coefficient /= k;
  Vector<T> sum = splat(static_cast<T>(coefficient));
  DISCERN_UNROLL
  for (int k = degree; k > 0; --k) {
    coefficient *= k;
    sum = sum * x + static_cast<T>(coefficient);
  }
  return sum;
}

// log(m) = 2 atanh((m - 1) / (m + 1)), to `terms` terms, for m within a factor sqrt(2) of 1.
template <int terms, typename T>
DISCERN_INLINE Vector<T> log_series(Vector<T> m) {
  const Vector<T> s = (m - 1) / (m + 1);
  const Vector<T> square = s * s;
  Vector<T> sum = splat(static_cast<T>(2.0 / (2 * terms - 1)));
  DISCERN_UNROLL
  for (int k = terms - 1; k > 0; --k) sum = sum * square + static_cast<T>(2.0 / (2 * k - 1));
  return sum * s;
}

// exp(x) = 2^k exp(x - k log 2). Adding 1.5 * 2^52 rounds to the integer k and leaves it in the
// low bits. x is clamped to [-708, 709], so the result is never 0 or infinite.
DISCERN_INLINE Doubles exp(Doubles x) {
  x = min(max(x, splat(-708.0)), splat(709.0));
  const Doubles rounded = x * (1 / kLog2) + 0x1.8p52;
  const Doubles k = rounded - 0x1.8p52;
  const Doubles rest = x - k * 0x1.62e42feep-1 - k * 0x1.a39ef35793c76p-33;
  return (Doubles)((DoubleBits)exp_series<12, double>(rest) + ((DoubleBits)rounded << 52));
}

// x is clamped to [-86, 88].
DISCERN_INLINE Floats exp(Floats x) {
  x = min(max(x, splat(-86.0F)), splat(88.0F));
  const Floats rounded = x * static_cast<float>(1 / kLog2) + 0x1.8p23F;
  const Floats k = rounded - 0x1.8p23F;
  const Floats rest = x - k * 0x1.63p-1F + k * 2.12194440e-4F;
  return (Floats)((FloatBits)exp_series<6, float>(rest) + ((FloatBits)rounded << 23));
}

// log(2^k m) = k log 2 + log m, for positive, finite x that is not subnormal.
DISCERN_INLINE Doubles log(Doubles x) {
  constexpr std::uint64_t one = 0x3ff0000000000000;
  constexpr std::uint64_t root_half = 0x3fe6a09e667f3bcd;
  const DoubleBits exponent = ((DoubleBits)x + (one - root_half)) >> 52;
  const Doubles k = (Doubles)(exponent | 0x4330000000000000) - (0x1p52 + 1023);
  return k * kLog2 + log_series<10, double>((Doubles)((DoubleBits)x - (exponent << 52) + one));
}

DISCERN_INLINE Floats log(Floats x) {
  constexpr std::uint32_t one = 0x3f800000;
  constexpr std::uint32_t root_half = 0x3f3504f3;
  const FloatBits exponent = ((FloatBits)x + (one - root_half)) >> 23;
  const Floats k = (Floats)(exponent | 0x4b000000) - (0x1p23F + 127);
  return k * static_cast<float>(kLog2) +
         log_series<4, float>((Floats)((FloatBits)x - (exponent << 23) + one));
}
