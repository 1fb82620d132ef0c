#include "runtime/random.h"

#include <cmath>

namespace discern {
namespace {

constexpr std::uint64_t kGoldenStep = 0x9e3779b97f4a7c15ULL;
// Where the tail must start for 256 layers of equal area to end exactly at the peak.
constexpr double kTailStart = 3.6541528853610088;

double bell(double x) { return std::exp(-0.5 * x * x); }

}  // namespace

std::array<double, Random::kLayers + 1> Random::stack_layers() noexcept {
  const double tail_area = std::sqrt(std::acos(0.0)) * std::erfc(kTailStart / std::sqrt(2.0));
  const double area = kTailStart * bell(kTailStart) + tail_area;
  std::array<double, kLayers + 1> edges{area / bell(kTailStart), kTailStart};
  for (std::size_t i = 2; i < kLayers; ++i) {
    edges[i] = std::sqrt(-2 * std::log(bell(edges[i - 1]) + area / edges[i - 1]));
  }
  return edges;
}

const std::array<double, Random::kLayers + 1> Random::kEdges = Random::stack_layers();

Random::Random(std::uint64_t seed, std::string_view purpose, std::uint64_t index) {
  std::uint64_t key = mix_bits(seed + kGoldenStep);
  for (const char letter : purpose) key = mix_bits(key + static_cast<unsigned char>(letter));
  key = mix_bits(key ^ mix_bits(index + kGoldenStep));
  for (std::uint64_t& word : state_) word = mix_bits(key += kGoldenStep);
}

// Rejection from an exponential that starts where the tail does.
double Random::normal_tail() {
  while (true) {
    const double excess = -std::log(uniform()) / kTailStart;
    if (uniform() < bell(excess)) return kTailStart + excess;
  }
}

bool Random::under_curve(double x, std::size_t layer) {
  const double floor = bell(kEdges[layer]);
  return floor + uniform() * (bell(kEdges[layer + 1]) - floor) < bell(x);
}

}  // namespace discern
