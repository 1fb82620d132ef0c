#pragma once

// The law of a regression's standardised errors e. Its density is piecewise linear in
// w = e / (2 + |e|), which runs from -1 to 1, so it has a closed-form CDF and inverse, and Cauchy
// tails far out.

#include <cstddef>
#include <vector>

#include "runtime/span.h"

namespace discern::chain {

class ErrorLaw {
 public:
  ErrorLaw() = default;
  // `heights` are proportional to the density of w at even steps, and positive.
  explicit ErrorLaw(std::vector<double> heights);

  const std::vector<double>& heights() const { return heights_; }
  double density(double e) const;
  // The probability of (low, high), to full relative accuracy however narrow or far that is.
  double mass(double low, double high) const;
  // The point of (low, high) that has `share` of its mass below.
  double quantile(double low, double high, double share) const;

 private:
  struct Place {
    std::size_t piece;
    // From 0 to 1.
    double along;
    double height;
  };

  Place place(double e) const;

  std::vector<double> heights_;
  // The mass below each knot, in pieces of height 1.
  std::vector<double> below_;
};

struct FittedErrors {
  ErrorLaw law;
  // The law is that of residual / scale.
  double scale;
  // The sum of the weighted log densities of the residuals.
  double log_likelihood;
};

// The likeliest two-piece Student t: one whose scale may differ between the sides of its mode.
// If it is clearly likelier, a generalised normal with a flat top instead. A residual is
// `worth` so many independent ones.
FittedErrors fit_errors(Span<double> residuals, Span<double> weights, double worth);

}  // namespace discern::chain
