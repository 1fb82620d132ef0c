#pragma once

// A round of a classifier density multiplies each row's weight by a power of the classifier's odds.

#include <algorithm>

#include "runtime/span.h"

namespace discern {

struct Tilt {
  double step;
  // The bounds on step * log ratio. A classifier can extrapolate to huge odds where there are rows
  // of neither kind, and the floor lets the proposal's tails survive.
  double ceiling;
  double floor;
  // The bound on the new log weight, which makes rejection sampling exact.
  double cap;

  double apply(double log_weight, double log_ratio) const {
    return std::min(log_weight + std::max(std::min(step * log_ratio, ceiling), floor), cap);
  }
};

// For some rows, the log weights so far and the new classifier's log ratios.
struct ScoredRows {
  Span<double> log_weights;
  Span<double> log_ratios;
};

struct TiltLimits {
  // The most by which a weight may pass the mean, and the least share that a density must keep.
  double most_candidates;
  double least_kept;
};

struct SettledTilt {
  Tilt tilt;
  // The log of the mean weight, and the mean square of the weights over it.
  double log_normaliser;
  double cost;
  // In the mean log density of the held-out rows.
  double gain;
  double gain_se;
};

// Finds the floor and the cap that go with a step and a ceiling, from a `pool` of base draws, and
// measures what they gain.
SettledTilt settle_tilt(double step, double ceiling, ScoredRows pool, ScoredRows held_out,
                        const TiltLimits& limits);

}  // namespace discern
