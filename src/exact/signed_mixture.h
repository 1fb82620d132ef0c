#pragma once

#include <cstddef>
#include <vector>

namespace discern {

// weight * N(x; mean, sd). The weight may be negative.
struct Gaussian {
  double mean;
  double sd;
  double weight;
};

// A univariate mixture, or a difference of two.
using Gaussians = std::vector<Gaussian>;

// The terms of p_factor * p - q_factor * q, sorted by mean. Terms of one shape are merged, and
// those that cancel are dropped.
Gaussians difference(const Gaussians& p, const Gaussians& q, double p_factor = 1,
                     double q_factor = 1);

// The sum of the terms at x.
double density(const Gaussians& terms, double x);

// One term's integral over [lower, upper], without its weight. It is accurate in both tails.
double mass(const Gaussian& term, double lower, double upper);

// The integral of the sum over the intervals [ends[0], ends[1]], [ends[2], ends[3]] and so on,
// which are sorted and disjoint.
double mass(const Gaussians& terms, const std::vector<double>& ends);

}  // namespace discern
