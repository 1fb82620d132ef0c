#pragma once

// A signed sum of Gaussians, divided by one of its own terms. The quotient has the same sign, and
// neither underflows nor overflows near the point where that term is the largest.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "exact/signed_mixture.h"

namespace discern {

// log |term / reference| at x + t * reach is level + slope * t + curve * t^2.
struct LogRatio {
  double level;
  double slope;
  double curve;
  // A bound on the rounding error of `level`.
  double noise;
};

// The sum at one point.
struct Balance {
  // log(positive terms / negative terms), and its derivative.
  double log_ratio;
  double slope;
  // The sign of the sum, or 0 if rounding error could have changed it.
  int sign;
  // The log of the largest term, up to a constant.
  double log_height;
};

class TermRatios {
 public:
  // The terms that matter on some stretch of the line, in increasing order.
  struct Selection {
    const std::uint32_t* first;
    std::size_t count;
  };

  // Takes the result of difference().
  explicit TermRatios(const Gaussians& terms);

  std::size_t size() const { return terms_.size(); }
  double sign(std::size_t i) const { return terms_[i].weight > 0 ? 1 : -1; }

  double mean(std::size_t i) const { return terms_[i].mean; }

  LogRatio ratio(std::size_t i, std::size_t reference, double x, double reach) const;

  // Finds the largest term at x, and returns its index. ratios()[n] is then the ratio to it of the
  // nth selected term.
  std::size_t compare(Selection selection, double x, double reach);
  const std::vector<LogRatio>& ratios() const { return ratios_; }

  // With `locate`, the sum is taken to 30 digits where doubles could not place a root near x to 10.
  Balance balance(Selection selection, double x, bool locate = false);

 private:
  struct Term : Gaussian {
    double inverse_sd;
    double log_height;
  };

  double log_size(std::size_t i, double x) const;
  double precise_sum(Selection selection, std::size_t reference, double x) const;

  std::vector<Term> terms_;
  std::vector<LogRatio> ratios_;
};

}  // namespace discern
