#pragma once

#include <cmath>

namespace discern {

// log(sqrt(2 pi)).
constexpr double kLogRootTwoPi = 0.9189385332046728;

inline double standard_normal_density(double z) { return std::exp(-0.5 * z * z - kLogRootTwoPi); }

// Keeps its relative accuracy in the lower tail.
inline double standard_normal_cdf(double z) { return 0.5 * std::erfc(-z * 0.7071067811865476); }

}  // namespace discern
