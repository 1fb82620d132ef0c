#include "kde/bandwidth_pool.h"

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

#include "runtime/random.h"

namespace discern::kde {
namespace {

constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

std::uint64_t bits_of(double x) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &x, sizeof bits);
  return bits;
}

// Finds the place of a lattice point among those seen so far, by open addressing.
class Pool {
 public:
  void add(double first, double second, double weight) {
    std::size_t& slot = find(first, second);
    if (slot == kNone) {
      slot = pooled_.first.size();
      pooled_.first.push_back(first);
      pooled_.second.push_back(second);
      pooled_.weights.push_back(0);
      pooled_.squared_weights.push_back(0);
    }
    pooled_.weights[slot] += weight;
    pooled_.squared_weights[slot] += weight * weight;
    if (4 * pooled_.first.size() < slots_.size()) return;
    slots_.assign(2 * slots_.size(), kNone);
    for (std::size_t i = 0; i < pooled_.first.size(); ++i) {
      find(pooled_.first[i], pooled_.second[i]) = i;
    }
  }

  Pooled release() { return std::move(pooled_); }

 private:
  std::size_t& find(double first, double second) {
    for (std::uint64_t probe = mix_bits(bits_of(first) ^ (bits_of(second) >> 31U));; ++probe) {
      std::size_t& slot = slots_[probe & (slots_.size() - 1)];
      if (slot == kNone || (pooled_.first[slot] == first && pooled_.second[slot] == second)) {
        return slot;
      }
    }
  }

  std::vector<std::size_t> slots_ = std::vector<std::size_t>(4096, kNone);
  Pooled pooled_;
};

}  // namespace

Pooled pool_on_lattice(const MatrixView& x, const double* weights, const MatrixView& transform) {
  // Adding 0 turns -0 into 0, which has other bits.
  const auto whole = [](double value) { return std::rint(value) + 0.0; };
  Pool pool;
  for (std::size_t i = 0; i < x.rows; ++i) {
    const double second = x.cols == 1 ? 0 : x(i, 0) * transform(0, 1) + x(i, 1) * transform(1, 1);
    pool.add(whole(x(i, 0) * transform(0, 0)), whole(second), weights[i]);
  }
  return pool.release();
}

}  // namespace discern::kde
