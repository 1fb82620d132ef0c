#pragma once

// A round of a correction multiplies each row's weight by a power of the classifier's odds.

#include <algorithm>
#include <vector>

#include "runtime/span.h"

namespace discern {

struct Tilt {
  double step;
  // The bounds on step * log ratio. A classifier can extrapolate to huge odds where there are rows
  // of neither kind, and the floor lets the generator's tails survive.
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

// Weights over their mean, and the logarithm of that mean.
struct Weights {
  explicit Weights(Span<double> log_weights);

  std::vector<double> values;
  double log_mean;
};

struct CapLimits {
  // The most by which a weight may pass the mean.
  double most_candidates;
  // The share of the mass that a lower cap may cut off.
  double lost_mass;
};

// The lowest cap on the log weights that these limits call for.
double lowest_cap(std::vector<double> log_weights, const CapLimits& limits);

struct SettledTilt {
  Tilt tilt;
  // The log of the mean weight, and the mean square of the weights over it.
  double log_normaliser;
  double cost;
  // The tilt's change to the log normaliser, and the Monte Carlo variance of that.
  double log_change;
  double change_variance;
};

// Finds the floor and the cap that go with a step and a ceiling, from a `pool` of candidates. The
// density keeps at least the share `least_kept` everywhere.
SettledTilt settle_tilt(double step, double ceiling, ScoredRows pool, const CapLimits& limits,
                        double least_kept);

}  // namespace discern
