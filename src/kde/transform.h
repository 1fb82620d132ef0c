#pragma once

// The scale on which a column is smoothed, for a transformation kernel estimator.
// The three kinds are Johnson's families S_L, S_B and S_U.

#include <cmath>
#include <optional>

#include "kde/bandwidth_line.h"

namespace discern::kde {

// `unit` times u = log(x - a), log((x - a) / (b - x)) or asinh((x - a) / b), with u tapered below
// `low` and above `high`: an excess e becomes (e + 2 t e / (t + e)) / 3, for t = `taper`. That
// widens the kernels of the outermost rows by up to 3, so that they reach the next extreme.
struct Transform {
  enum class Kind { kLog, kLogit, kAsinh };

  Kind kind;
  double a;
  double b;
  double unit = 1;
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  double taper = 1;

  // Infinite at the ends of the domain and beyond them.
  double forward(double x) const;
  // Always strictly within the domain.
  double inverse(double y) const;
  double log_slope(double x) const;

 private:
  double untapered(double x) const;
};

// The asinh under which the column is most nearly normal.
Transform fit_asinh(const Line& line);

// A transform, if one makes the column clearly more normal and its estimate clearly better. Its
// slope is 1 at the median, and it fades to the identity as that evidence does. `step` is the
// precision to which the column was recorded, and it may be the estimate's only one: `alone`.
std::optional<Transform> choose_transform(const Line& line, double step, bool alone);

}  // namespace discern::kde
