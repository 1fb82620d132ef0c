namespace latent {

constexpr std::size_t kWidth = kLanes<double>;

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

}  // namespace latent

constexpr LatentKernels kLatentKernels = {
    latent::add_label_terms,
    latent::rows_above,
};
