#pragma once

// The plug-in and automatic rules for one column. On a line, every sum over pairs of rows follows
// from a histogram of their distances, so these need none of the sums of bandwidth_pairs.h.

#include "kde/bandwidth_columns.h"

namespace discern::kde {

// A column whose values are sorted and lie within its bounds, which may be infinite. A Gaussian
// kernel is reflected at them, or `wraps` from one to the other.
struct Line : Smoothed {
  Line(Smoothed column, double lower_bound, double upper_bound, bool is_circle);

  double lower;
  double upper;
  bool wraps;
};

// Sheather and Jones's solve-the-equation rule, whose first pilots take the data to have this
// `spread`, or less if the quartiles say so.
double plugin_bandwidth(const Line& line, double spread);

struct LineChoice {
  double bandwidth;
  double trust;  // From 0 to 1: how far it moved from the plug-in rule to cross-validation.
};

LineChoice automatic_bandwidth(const Line& line);

// The mean log density that each row gets from the others.
double leave_one_out_score(const Line& line, double bandwidth);

// 0 up to `from`, 1 beyond `to`, and linear between: a test that is continuous in its evidence.
inline double ramp(double x, double from, double to) {
  return x > from ? (x < to ? (x - from) / (to - from) : 1) : 0;
}

}  // namespace discern::kde
