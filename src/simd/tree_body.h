namespace tree {

using Bytes = std::uint8_t __attribute__((vector_size(kVectorBytes)));
using ByteForDouble = std::uint8_t __attribute__((vector_size(kLanes<double>)));
using FloatForDouble = float __attribute__((vector_size(kVectorBytes / 2)));

template <typename V>
DISCERN_INLINE V load_as(const void* from) {
  V v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

DISCERN_INLINE Floats magnitude(Floats x) { return (Floats)((FloatBits)x & 0x7fffffffU); }

// Whole numbers below 2^52, placed in the mantissa of 2^52.
DISCERN_INLINE Doubles as_doubles(DoubleBits x) {
  return (Doubles)(x | 0x4330000000000000) - 0x1p52;
}

// Every row meets every move: no branch, and a vector of rows for three instructions.
void route(const TreeMove* moves, std::size_t count, const std::uint8_t* codes, std::size_t stride,
           std::uint8_t* leaves, std::size_t rows) {
  constexpr std::size_t kWidth = 4;
  for (std::size_t i = 0; i < rows; i += kWidth * kVectorBytes) {
    Bytes leaf[kWidth];
    DISCERN_UNROLL
    for (std::size_t v = 0; v < kWidth; ++v)
      leaf[v] = load_as<Bytes>(leaves + i + v * kVectorBytes);
    for (const TreeMove* move = moves; move != moves + count; ++move) {
      const std::uint8_t* column = codes + move->feature * stride + i;
      const Bytes from = Bytes{} + move->from;
      const Bytes to = Bytes{} + move->to;
      const Bytes low = Bytes{} + move->low;
      const Bytes span = Bytes{} + move->span;
      DISCERN_UNROLL
      for (std::size_t v = 0; v < kWidth; ++v) {
        const Bytes place = load_as<Bytes>(column + v * kVectorBytes) - low;
        leaf[v] = ((leaf[v] == from) & (place <= span)) ? to : leaf[v];
      }
    }
    DISCERN_UNROLL
    for (std::size_t v = 0; v < kWidth; ++v) {
      __builtin_memcpy(leaves + i + v * kVectorBytes, &leaf[v], kVectorBytes);
    }
  }
}

// A bit for each of 64 rows, set where the row is in `leaf`.
DISCERN_INLINE std::uint64_t membership(const std::uint8_t* leaves, std::uint8_t leaf) {
  std::uint64_t mask = 0;
  DISCERN_UNROLL
  for (std::size_t i = 0; i < 64; i += kVectorBytes) {
    DoubleBits bits = (DoubleBits)(load_as<Bytes>(leaves + i) == leaf) & 0x8040201008040201;
    bits |= bits >> 32;
    bits |= bits >> 16;
    bits |= bits >> 8;
    const ByteForDouble packed = __builtin_convertvector(bits, ByteForDouble);
    std::uint64_t part = 0;
    __builtin_memcpy(&part, &packed, sizeof packed);
    mask |= part << i;
  }
  return mask;
}

// Rows are written several at a time whether or not they exist, which spares most of the branches.
std::size_t select(const std::uint8_t* leaves, std::size_t rows, std::uint8_t leaf,
                   std::uint16_t* selected) {
  constexpr std::size_t kBurst = 6;
  std::size_t count = 0;
  for (std::size_t i = 0; i < rows; i += 64) {
    std::uint64_t mask = membership(leaves + i, leaf);
    std::uint16_t* out = selected + count;
    count += __builtin_popcountll(mask);
    for (; mask != 0; out += kBurst) {
      DISCERN_UNROLL
      for (std::size_t k = 0; k < kBurst; ++k) {
        out[k] = static_cast<std::uint16_t>(i + __builtin_ctzll(mask | 1ULL << 63U));
        mask &= mask - 1;
      }
    }
  }
  return count;
}

void best_cuts(const Moments* histogram, std::size_t first, std::size_t bins, const CutRule& rule,
               double* merits, double* cuts) {
  for (std::size_t lane = 0; lane < kTreeGroup; lane += kLanes<double>) {
    DoubleBits sum = DoubleBits{} + (1ULL << 63U);  // Keeps the gradient positive.
    Doubles best{};
    Doubles best_cut{};
    Doubles cut = splat(static_cast<double>(first));
    for (std::size_t bin = first; bin < bins; ++bin, cut += 1) {
      sum += load_as<DoubleBits>(histogram + bin * kTreeGroup + lane);
      const Doubles g_low = as_doubles(sum >> 32) - 0x1p31;
      const Doubles g_high = rule.gradient - g_low;
      const Doubles h_low = as_doubles(sum & 0xffffffff) + rule.ridge;
      const Doubles h_high = (rule.curvature + 2 * rule.ridge) - h_low;
      Doubles merit = (g_low * g_low * h_high + g_high * g_high * h_low) / (h_low * h_high);
      merit = min(h_low, h_high) >= rule.least_curvature + rule.ridge ? merit : Doubles{};
      best_cut = merit > best ? cut : best_cut;
      best = max(merit, best);
    }
    store(merits + lane, best);
    store(cuts + lane, best_cut);
  }
}

// The log odds of the row's own class.
DISCERN_INLINE Floats margin(Floats score, Floats sign) {
  return (Floats)((FloatBits)score ^ ((FloatBits)sign & 0x80000000U));
}

ResidualSums misses(const float* scores, const float* signs, std::size_t rows, float* misses) {
  Floats absolute{};
  Floats square{};
  Floats curvature{};
  for (std::size_t i = 0; i < rows; i += kLanes<float>) {
    const Floats sign = load(signs + i);
    // The cap keeps squares clear of subnormal numbers, which are slow.
    const Floats miss = 1 / (1 + exp(min(margin(load(scores + i), sign), splat(30.0F))));
    store(misses + i, miss);
    const Floats residual = magnitude(sign) * miss;
    absolute += residual;
    square += residual * residual;
    curvature += residual * (1 - miss);
  }
  return {sum_lanes<float>(absolute), sum_lanes<float>(square), sum_lanes<float>(curvature)};
}

// Adding 1.5 * 2^52 rounds a number and leaves it, in two's complement, in the low bits.
Moments moments(const float* misses, const float* signs, std::size_t rows, double scale,
                Moments* moments) {
  DoubleBits sums{};
  for (std::size_t i = 0; i < rows; i += kLanes<double>) {
    const Doubles miss = __builtin_convertvector(load_as<FloatForDouble>(misses + i), Doubles);
    const Doubles sign = __builtin_convertvector(load_as<FloatForDouble>(signs + i), Doubles);
    const Doubles gradient = sign * miss * scale;
    const Doubles curvature = max(gradient, -gradient) * (1 - miss);
    const DoubleBits packed =
        (DoubleBits)(gradient + 0x1.8p52) << 32 | ((DoubleBits)(curvature + 0x1.8p52) & 0xffffffff);
    __builtin_memcpy(moments + i, &packed, sizeof packed);
    sums += packed;
  }
  Moments total = 0;
  for (std::size_t i = 0; i < kLanes<double>; ++i) total += sums[i];
  return total;
}

double loss(const float* scores, const float* signs, std::size_t rows) {
  double total = 0;
  for (std::size_t tile = 0; tile < rows; tile += kTreeTile) {
    Floats sum{};
    for (std::size_t i = tile; i < tile + kTreeTile; i += kLanes<float>) {
      const Floats sign = load(signs + i);
      const Floats m = margin(load(scores + i), sign);
      sum += magnitude(sign) * (max(-m, Floats{}) + log(1 + exp(-magnitude(m))));
    }
    total += sum_lanes<float>(sum);
  }
  return total;
}

}  // namespace tree

constexpr TreeKernels kTreeKernels = {
    tree::route, tree::select, tree::best_cuts, tree::misses, tree::moments, tree::loss,
};
