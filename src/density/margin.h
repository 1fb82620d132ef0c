#pragma once

// An increasing map from a column to scores that are roughly standard normal.

#include <cstddef>
#include <vector>

namespace discern {

// Linear between knots. Past the end knots z^2 grows with the logarithm of the distance, so that a
// normal score gives the column tails that fall as a power.
class Margin {
 public:
  // Both rise strictly, and the scores run from below 0 to above.
  Margin(std::vector<double> knots, std::vector<double> scores);

  const std::vector<double>& knots() const { return knots_; }
  const std::vector<double>& scores() const { return scores_; }

  // Writes the scores of x, and adds the logarithm of the slope at each to `log_jacobian`.
  void apply(const double* x, std::size_t count, double* z, double* log_jacobian) const;
  double invert(double z) const;

 private:
  std::vector<double> knots_;
  std::vector<double> scores_;
  std::vector<double> slopes_;
  std::vector<double> log_slopes_;
};

// The straight line that standardises `values`, which are on a scale near 1.
Margin linear_margin(const std::vector<double>& values);

// The map under which `values` are likeliest, at a cost for each knot. It may be the straight line.
// `normal_scores` are the standard normal quantiles that go with the values once they are sorted.
Margin fit_margin(std::vector<double> values, const std::vector<double>& normal_scores);

}  // namespace discern
