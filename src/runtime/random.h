#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace discern {

// The finaliser of SplitMix64: a bijection in which every input bit reaches every output bit.
constexpr std::uint64_t mix_bits(std::uint64_t z) {
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebULL;
  return z ^ (z >> 31U);
}

// A xoshiro256++ stream. It is named by (seed, purpose, index), so a task draws the same numbers
// on whichever thread it runs.
class Random {
 public:
  Random(std::uint64_t seed, std::string_view purpose, std::uint64_t index = 0);

  std::uint64_t bits() {
    const std::uint64_t result = rotate(state_[0] + state_[3], 23) + state_[0];
    const std::uint64_t shifted = state_[1] << 17U;
    state_[2] ^= state_[0];
    state_[3] ^= state_[1];
    state_[1] ^= state_[2];
    state_[0] ^= state_[3];
    state_[2] ^= shifted;
    state_[3] = rotate(state_[3], 45);
    return result;
  }

  // Strictly between 0 and 1.
  double uniform() {
    return (static_cast<double>(static_cast<std::int64_t>(bits() >> 12U)) + 0.5) * 0x1p-52;
  }

  // An integer in [0, n).
  std::size_t below(std::size_t n) {
    return static_cast<std::size_t>(uniform() * static_cast<double>(n));
  }

  // Standard normal, by the ziggurat method.
  double normal() {
    while (true) {
      const std::uint64_t word = bits();
      const std::size_t layer = word % kLayers;
      const double x =
          static_cast<double>(static_cast<std::int64_t>(word) >> 11) * 0x1p-52 * kEdges[layer];
      if (__builtin_fabs(x) < kEdges[layer + 1]) return x;
      if (layer == 0) return x < 0 ? -normal_tail() : normal_tail();
      if (under_curve(x, layer)) return x;
    }
  }

  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t n = items.size(); n > 1; --n) std::swap(items[n - 1], items[below(n)]);
  }

 private:
  static constexpr std::size_t kLayers = 256;
  // The half-widths of the ziggurat's layers of equal area, from the base up.
  static const std::array<double, kLayers + 1> kEdges;

  static std::array<double, kLayers + 1> stack_layers() noexcept;
  static std::uint64_t rotate(std::uint64_t x, unsigned by) { return (x << by) | (x >> (64 - by)); }
  double normal_tail();
  bool under_curve(double x, std::size_t layer);

  std::array<std::uint64_t, 4> state_{};
};

}  // namespace discern
