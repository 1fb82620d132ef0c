#include "classify/copies.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "runtime/random.h"

namespace discern {
namespace {

// The same for values that count as equal: 0 and -0, or NA and NaN.
std::uint64_t canonical_bits(double value) {
  if (std::isnan(value)) return ~std::uint64_t{0};
  value += 0.0;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

bool rows_equal(const MatrixView& x, std::size_t a, std::size_t b) {
  for (std::size_t j = 0; j < x.cols; ++j) {
    if (canonical_bits(x(a, j)) != canonical_bits(x(b, j))) return false;
  }
  return true;
}

}  // namespace

void find_first_equal_rows(const MatrixView& x, Team& team, int* first) {
  std::vector<std::uint64_t> hashes(x.rows, 1);
  team.for_blocks(x.rows, 4096, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t j = 0; j < x.cols; ++j) {
      for (std::size_t i = begin; i < end; ++i) {
        hashes[i] = mix_bits(hashes[i] + canonical_bits(x(i, j)));
      }
    }
  });

  // Open addressing, in a table at most half full. A slot holds a row counted from 1.
  std::size_t size = 2;
  while (size < 2 * x.rows) size *= 2;
  std::vector<int> slots(size);
  for (std::size_t i = 0; i < x.rows; ++i) {
    if (i % 65536 == 0) team.poll();
    std::size_t slot = hashes[i] & (size - 1);
    for (; slots[slot] != 0; slot = (slot + 1) & (size - 1)) {
      const std::size_t other = slots[slot] - 1;
      if (hashes[other] == hashes[i] && rows_equal(x, other, i)) break;
    }
    if (slots[slot] == 0) slots[slot] = static_cast<int>(i + 1);
    first[i] = slots[slot];
  }
}

}  // namespace discern
