#include "learn/regression.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/cholesky.h"

namespace discern {
namespace {

constexpr int kMaxSteps = 50;
constexpr int kMaxHalvings = 30;
// Twice the fall in the objective, in nats, below which a step is not worth taking.
constexpr double kTolerance = 1e-4;

double sum_of_squares(const std::vector<double>& v) {
  return std::inner_product(v.begin(), v.end(), v.begin(), 0.0);
}

}  // namespace

void LogLoss::update(const Response& response, const Column& log_odds) {
  residual.resize(log_odds.size());
  curvature.resize(log_odds.size());
  value = simd::kernels().regression.log_loss(log_odds.data(), response.y.data(),
                                              response.weight.data(), log_odds.size(),
                                              residual.data(), curvature.data());
}

Regression::Regression(const Response& response, const std::vector<Column>& design, double ridge,
                       std::vector<double> start)
    : ridge_(ridge), coefficients_(std::move(start)) {
  evaluate(response, design);
  for (int iteration = 0; iteration < kMaxSteps; ++iteration) {
    factorise_hessian(design);
    std::vector<double> step = cross(loss_.residual, design);
    for (std::size_t j = 0; j < step.size(); ++j) step[j] -= ridge_ * coefficients_[j];
    solve_lower(factor_.data(), step.size(), step.data());
    if (sum_of_squares(step) < kTolerance) break;
    solve_upper(factor_.data(), step.size(), step.data());

    const std::vector<double> from = coefficients_;
    const double before = objective_;
    for (int halvings = 0; halvings < kMaxHalvings; ++halvings) {
      for (std::size_t j = 0; j < step.size(); ++j) {
        coefficients_[j] = from[j] + std::ldexp(step[j], -halvings);
      }
      evaluate(response, design);
      if (objective_ <= before) break;
    }
  }
}

void Regression::evaluate(const Response& response, const std::vector<Column>& design) {
  log_odds_ = response.offset;
  for (std::size_t j = 0; j < design.size(); ++j)
    add_scaled(coefficients_[j], design[j], log_odds_);
  loss_.update(response, log_odds_);
  objective_ = loss_.value + ridge_ / 2 * sum_of_squares(coefficients_);
}

void Regression::factorise_hessian(const std::vector<Column>& design) {
  constexpr std::size_t strip = 4;
  const std::size_t size = design.size();
  factor_.assign(size * size, 0);
  std::vector<Column> weighted(std::min(strip, size), Column(log_odds_.size()));
  for (std::size_t first = 0; first < size; first += strip) {
    const std::size_t end = std::min(size, first + strip);
    for (std::size_t i = first; i < end; ++i) {
      multiply(design[i], loss_.curvature, weighted[i - first]);
    }
    const std::vector<double> hessian = cross({weighted.data(), end - first}, {design.data(), end});
    for (std::size_t i = first; i < end; ++i) {
      std::copy_n(&hessian[(i - first) * end], i + 1, &factor_[i * size]);
      factor_[i * size + i] += ridge_;
    }
  }
  factorise(factor_.data(), size);
}

double Regression::inverse_form(std::vector<double> v) const {
  solve_lower(factor_.data(), v.size(), v.data());
  return sum_of_squares(v);
}

double Regression::z_value(std::size_t j) const {
  std::vector<double> unit(coefficients_.size());
  unit[j] = 1;
  return coefficients_[j] / std::sqrt(inverse_form(std::move(unit)));
}

std::vector<double> nonnegative_regression(const Response& response, std::vector<Column> columns,
                                           double ridge, double least_z) {
  columns.emplace(columns.begin(), response.y.size(), 1.0);
  std::vector<double> all(columns.size());
  std::vector<std::size_t> kept(columns.size());
  std::iota(kept.begin(), kept.end(), 0);
  std::vector<double> coefficients = all;
  while (true) {
    const Regression fit(response, columns, ridge, coefficients);
    coefficients = fit.coefficients();
    std::vector<double> z(kept.size(), HUGE_VAL);
    for (std::size_t j = 1; j < z.size(); ++j) z[j] = fit.z_value(j);
    const std::size_t weakest = std::min_element(z.begin(), z.end()) - z.begin();
    if (z[weakest] > (kept.size() > 2 ? least_z : 0)) break;
    // A start is worth having only if it is near: far from the optimum, Newton's steps are wild.
    if (std::abs(coefficients[weakest]) > 0.5) coefficients.assign(kept.size(), 0);
    coefficients.erase(coefficients.begin() + weakest);
    columns.erase(columns.begin() + weakest);
    kept.erase(kept.begin() + weakest);
  }
  for (std::size_t j = 0; j < kept.size(); ++j) all[kept[j]] = coefficients[j];
  return all;
}

}  // namespace discern
