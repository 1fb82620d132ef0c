#pragma once

#include <cstddef>
#include <vector>

#include "learn/columns.h"

namespace discern {

// What a logistic regression explains. Rows of padding have weight 0.
struct Response {
  Column y;
  Column weight;
  Column offset;
};

// The weighted log loss at some log odds, and its derivatives in them.
struct LogLoss {
  double value = 0;
  Column residual;
  Column curvature;

  void update(const Response& response, const Column& log_odds);
};

// Logistic regression on given columns, by Newton's method. It minimises the log loss plus
// ridge / 2 times the sum of the squared coefficients, which keeps them finite.
class Regression {
 public:
  // Starts from the coefficients `start`.
  Regression(const Response& response, const std::vector<Column>& design, double ridge,
             std::vector<double> start);

  const std::vector<double>& coefficients() const { return coefficients_; }
  const Column& log_odds() const { return log_odds_; }
  const LogLoss& loss() const { return loss_; }
  double objective() const { return objective_; }
  double ridge() const { return ridge_; }

  // v' H^-1 v, for the Hessian H of the objective.
  double inverse_form(std::vector<double> v) const;
  // Wald's z for a coefficient.
  double z_value(std::size_t j) const;

 private:
  void evaluate(const Response& response, const std::vector<Column>& design);
  void factorise_hessian(const std::vector<Column>& design);

  double ridge_;
  std::vector<double> coefficients_;
  Column log_odds_;
  LogLoss loss_;
  double objective_ = 0;
  // The Cholesky factor of H.
  std::vector<double> factor_;
};

// Fits an intercept and the `columns`, and drops the weakest column in turn while its z is
// negative, or is under `least_z` and others are left. Returns the intercept, then each coefficient
// or 0.
std::vector<double> nonnegative_regression(const Response& response, std::vector<Column> columns,
                                           double ridge, double least_z);

}  // namespace discern
