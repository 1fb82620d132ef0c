#include "table/equal_rows.h"

#include <array>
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

constexpr std::array<double, 23> kPowersOfTen = [] {
  std::array<double, 23> powers{1};
  for (std::size_t k = 1; k < powers.size(); ++k) powers[k] = 10 * powers[k - 1];
  return powers;
}();

// Powers of ten are exact up to 10^22, so the quotient is the decimal correctly rounded.
double nearest_short_decimal(double value) {
  const int exponent = static_cast<int>((canonical_bits(value) >> 52U) & 0x7ffU) - 1023;
  const int decimals = 11 - exponent * 3 / 10;
  if (decimals < 0 || decimals > 22) return value;
  const double scaled = value * kPowersOfTen[decimals];
  const double whole =
      static_cast<double>(static_cast<std::int64_t>(scaled + std::copysign(0.5, scaled)));
  return std::abs(whole - scaled) <= kRoundingError * std::abs(scaled)
             ? whole / kPowersOfTen[decimals]
             : value;
}

}  // namespace

void join_samples(const MatrixView& top, const MatrixView& bottom, Team& team, double* out) {
  team.for_each(top.cols, [&](std::size_t j, std::size_t) {
    double* next = out + j * (top.rows + bottom.rows);
    for (const MatrixView& part : {top, bottom}) {
      for (std::size_t i = 0; i < part.rows; ++i) *next++ = nearest_short_decimal(part(i, j));
    }
  });
}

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

void find_row_keys(const MatrixView& x, RowList rows, const std::vector<std::size_t>& columns,
                   double* keys) {
  for (std::size_t i = 0; i < rows.count; ++i) {
    std::uint64_t hash = 1;
    for (const std::size_t j : columns) {
      hash = mix_bits(hash + canonical_bits(nearest_short_decimal(x(rows[i], j))));
    }
    keys[i] = static_cast<double>(hash >> 12U);
  }
}

}  // namespace discern
