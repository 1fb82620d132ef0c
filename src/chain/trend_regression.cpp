#include "chain/trend_regression.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "linalg/cholesky.h"
#include "runtime/sort.h"
#include "simd/kernels.h"

namespace discern {
namespace {

constexpr double kDegrees = 6;
// In nats, what a coefficient must gain, and a term before its first.
constexpr double kCoefficientCost = 1.5;
constexpr double kTermCost = 4;
constexpr int kMostGrowths = 3;
constexpr int kSweeps = 2;
constexpr double kLeastLogScale = -14;

double weight_of(double r) { return (kDegrees + 1) / (kDegrees + r * r); }

double sum_of(const std::vector<double>& x) { return std::reduce(x.begin(), x.end()); }

// Up to a constant, under a histogram whose bins hold equal counts.
double own_log_likelihood(std::vector<double> values) {
  sort_numbers(values);
  const std::size_t reach =
      static_cast<std::size_t>(std::sqrt(static_cast<double>(values.size())) / 2);
  std::vector<double> widths(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    widths[i] =
        values[std::min(i + reach, values.size() - 1)] - values[i - std::min(i, reach)] + 1e-9;
  }
  simd::kernels().math.log(widths.data(), widths.size());
  return -sum_of(widths);
}

}  // namespace

TrendRegression::TrendRegression(Span<double> column, const std::vector<TrendBasis>& bases)
    : bases_(&bases), residuals_(column.begin(), column.end()), log_scales_(column.size()) {
  settle();
}

// f(r, 1 / scale) at each row, for its standardised residual r.
template <typename F>
std::vector<double> TrendRegression::by_row(const F& f) const {
  std::vector<double> values(log_scales_.size());
  std::transform(log_scales_.begin(), log_scales_.end(), values.begin(), std::negate<>());
  simd::kernels().math.exp(values.data(), values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = f(residuals_[i] * values[i], values[i]);
  return values;
}

// Of the log-likelihood. Those for the log scale are over its Fisher information, and so are steps.
std::vector<double> TrendRegression::derivatives(bool scales) const {
  if (!scales) return by_row([](double r, double /*inverse*/) { return weight_of(r) * r; });
  return by_row([](double r, double /*inverse*/) {
    return (weight_of(r) * r * r - 1) * ((kDegrees + 3) / (2 * kDegrees));
  });
}

// By score tests of the curves that the term does not have yet.
TrendRegression::Growth TrendRegression::best_growth(const Term& term,
                                                     const std::vector<double>& derivatives) const {
  const std::vector<double> products = (*bases_)[term.parent].project(derivatives);
  const double variance =
      std::transform_reduce(derivatives.begin(), derivatives.end(), derivatives.begin(), 1e-9) /
      static_cast<double>(derivatives.size());
  Growth best{term.size, 0};
  double gain = term.size == 0 ? -kTermCost : 0;
  for (std::size_t a = std::max<std::size_t>(term.size, 1); a < products.size(); ++a) {
    gain += products[a] * products[a] / (2 * variance) - kCoefficientCost;
    if (gain > best.gain) best = {a + 1, gain};
  }
  return best;
}

bool TrendRegression::grow(bool scales) {
  const std::vector<double> slopes = derivatives(scales);
  bool grown = false;
  for (Term& term : terms_) {
    if (term.scales != scales) continue;
    const Growth growth = best_growth(term, slopes);
    term.size = growth.size;
    grown = grown || growth.gain > 0;
  }
  return grown;
}

void TrendRegression::move(Term& term, const TrendCurve& step, double factor) {
  const TrendBasis& basis = (*bases_)[term.parent];
  basis.add_to(term.scales ? log_scales_ : residuals_, step, term.scales ? factor : -factor);
  for (std::size_t k = 0; k < kTrendKnots; ++k) term.values[k] += factor * step[k];
}

// One step of weighted least squares, for all shifts at once since parents may be nearly alike.
void TrendRegression::refit_shifts() {
  const std::vector<double> weights =
      by_row([](double r, double inverse) { return weight_of(r) * inverse * inverse; });
  std::vector<double> weighted(weights.size());
  std::transform(weights.begin(), weights.end(), residuals_.begin(), weighted.begin(),
                 std::multiplies<>());
  std::vector<Term*> shifts;
  std::vector<std::size_t> starts{0};
  std::vector<double> coefficients;
  for (Term& term : terms_) {
    if (term.scales || term.size == 0) continue;
    const std::vector<double> products = (*bases_)[term.parent].project(weighted);
    coefficients.insert(coefficients.end(), products.data(), products.data() + term.size);
    shifts.push_back(&term);
    starts.push_back(coefficients.size());
  }
  const std::size_t size = coefficients.size();
  if (size == 0) return;
  std::vector<double> gram(size * size);
  for (std::size_t b = 0; b < shifts.size(); ++b) {
    for (std::size_t a = 0; a <= b; ++a) {
      (*bases_)[shifts[a]->parent].cross(shifts[a]->size, (*bases_)[shifts[b]->parent],
                                         shifts[b]->size, weights,
                                         &gram[starts[a] + starts[b] * size], size);
    }
  }
  // The ridge divides the constant among the terms.
  for (std::size_t a = 0; a < size; ++a) gram[a * size + a] *= 1 + 1e-6;
  factorise(gram.data(), size);
  Precision(gram.data(), size).multiply(coefficients.data());
  for (std::size_t a = 0; a < shifts.size(); ++a) {
    Term& term = *shifts[a];
    move(term, (*bases_)[term.parent].combine({&coefficients[starts[a]], term.size}), 1);
  }
}

// One step for the overall scale, and one of backfitting for each term.
void TrendRegression::refit_scales() {
  // The mean of weight * r^2 is 1 at the right scale, and near (scale / right scale)^-2 far above.
  const double spread =
      sum_of(by_row([](double r, double /*inverse*/) { return weight_of(r) * r * r; }));
  const double step = 0.6 * std::log(spread / static_cast<double>(residuals_.size()) + 1e-12);
  for (double& value : log_scales_) value = std::max(value + step, kLeastLogScale);
  for (Term& term : terms_) {
    if (!term.scales || term.size == 0) continue;
    const TrendBasis& basis = (*bases_)[term.parent];
    std::vector<double> coefficients = basis.project(derivatives(true));
    coefficients.resize(term.size);
    coefficients.front() = 0;
    move(term, basis.combine(coefficients), 1);
  }
}

// A shift that is missing looks like a scale, so shifts grow first.
void TrendRegression::settle() {
  const auto refit = [this] {
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      refit_shifts();
      refit_scales();
    }
  };
  refit();
  for (const bool scales : {false, true}) {
    for (int growths = 0; growths < kMostGrowths && grow(scales); ++growths) refit();
  }
  refit();
  score_ = own_log_likelihood(by_row([](double r, double /*inverse*/) { return r; })) -
           sum_of(log_scales_);
  for (const Term& term : terms_) {
    if (term.size > 0) score_ -= kTermCost + kCoefficientCost * static_cast<double>(term.size - 1);
  }
}

// Scales start afresh, since they may have stood in for the new parent's shift.
void TrendRegression::toggle(std::size_t parent) {
  for (Term& term : terms_) {
    if (term.size == 0 || (!term.scales && term.parent != parent)) continue;
    move(term, TrendCurve(term.values), -1);
    term.size = 0;
  }
  const std::ptrdiff_t place =
      std::find(parents_.begin(), parents_.end(), parent) - parents_.begin();
  if (parents_.begin() + place == parents_.end()) {
    parents_.push_back(parent);
    terms_.insert(terms_.end(), {{parent, false}, {parent, true}});
  } else {
    parents_.erase(parents_.begin() + place);
    terms_.erase(terms_.begin() + 2 * place, terms_.begin() + 2 * place + 2);
  }
  settle();
}

std::vector<std::size_t> TrendRegression::likely_parents(std::size_t own) const {
  // The largest of m gains by chance is near log m.
  const double chance = 2 * std::log(static_cast<double>(bases_->size()));
  const std::vector<double> for_shifts = derivatives(false);
  const std::vector<double> for_scales = derivatives(true);
  std::vector<std::pair<double, std::size_t>> gains;
  for (std::size_t k = 0; k < bases_->size(); ++k) {
    if (k == own || std::count(parents_.begin(), parents_.end(), k) > 0) continue;
    const double gain =
        std::max(best_growth({k, false}, for_shifts).gain, best_growth({k, true}, for_scales).gain);
    if (gain > chance) gains.emplace_back(-gain, k);
  }
  std::sort(gains.begin(), gains.end());
  std::vector<std::size_t> likely;
  likely.reserve(gains.size());
  for (const std::pair<double, std::size_t>& gain : gains) likely.push_back(gain.second);
  return likely;
}

}  // namespace discern
