#pragma once

// Numbers of about 32 digits, each held as an unevaluated sum of two doubles.

#include <cmath>

namespace discern {

struct DoubleDouble {
  double high = 0;
  double low = 0;
};

inline DoubleDouble exact_sum(double a, double b) {
  const double high = a + b;
  const double from_b = high - a;
  return {high, (a - (high - from_b)) + (b - from_b)};
}

inline DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble sum = exact_sum(a.high, b.high);
  return exact_sum(sum.high, sum.low + (a.low + b.low));
}

inline DoubleDouble operator-(DoubleDouble a) { return {-a.high, -a.low}; }

inline DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
  const double high = a.high * b.high;
  return exact_sum(high, std::fma(a.high, b.high, -high) + (a.high * b.low + a.low * b.high));
}

inline DoubleDouble operator/(DoubleDouble a, double b) {
  const double high = a.high / b;
  return exact_sum(high, (std::fma(-high, b, a.high) + a.low) / b);
}

// exp(x) * 2^power, for a result within the range of doubles.
inline DoubleDouble scaled_exp(DoubleDouble x, int power) {
  constexpr DoubleDouble kLog2{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
  const double twos = std::round(x.high / kLog2.high);
  // The series of expm1() at 1/256 of the rest, then doubled 8 times by e -> e (e + 2).
  const DoubleDouble rest = (x + kLog2 * DoubleDouble{-twos}) / 256;
  DoubleDouble excess;
  for (int n = 9; n > 0; --n) excess = (excess + DoubleDouble{1}) * rest / n;
  for (int i = 0; i < 8; ++i) excess = excess * (excess + DoubleDouble{2});
  return (excess + DoubleDouble{1}) * DoubleDouble{std::ldexp(1.0, static_cast<int>(twos) + power)};
}

}  // namespace discern
