#include "learn/term_groups.h"

#include <cmath>
#include <cstddef>
#include <map>
#include <utility>

namespace discern {
namespace {

// Rows times terms in a group that joins as a whole.
constexpr std::size_t kGroupBudget = 20000000;
// The indicators of a column with this many are a group of their own.
constexpr std::size_t kLeastIndicators = 6;
constexpr int kMaxSweeps = 10;

// The scores of terms whose coefficients are taken to be N(0, 1 / ridge), so that each chi-square
// has a mean of 1 + information / ridge.
struct Group {
  double size = 0;
  double excess = 0;
  double information = 0;

  void add(double chi_square, double term_information) {
    size += 1;
    excess += chi_square - 1;
    information += term_information;
  }
  bool stands_out() const { return excess > 3 * std::sqrt(2 * size) + 2; }
  double ridge() const { return information / excess; }
  double largest_plausible() const { return (1 + excess / size) * (2 * std::log(size) + 3); }
};

class Groups {
 public:
  explicit Groups(const Features& features) : features_(&features), labels_(features.size()) {
    std::map<std::size_t, std::size_t> indicators;
    for (const Feature& feature : features) {
      indicators[feature.columns[0]] += feature.is_indicator() ? 1 : 0;
    }
    for (std::size_t j = 0; j < features.size(); ++j) {
      const std::size_t column = features[j].columns[0];
      labels_[j] = indicators[column] >= kLeastIndicators ? column + 1 : 0;
    }
  }

  Group& of(const Term& term) {
    const Family family = family_of(term, *features_);
    const std::size_t j = term.factors[0];
    return groups_[{family, family == kLinear ? labels_[j] : (*features_)[j].shape_order}];
  }

 private:
  const Features* features_;
  // For each feature, 1 more than its column if that has its own group, and otherwise 0.
  std::vector<std::size_t> labels_;
  std::map<std::pair<Family, std::size_t>, Group> groups_;
};

double ridge_penalty(const std::vector<double>& coefficients, const std::vector<double>& ridges) {
  double total = 0;
  for (std::size_t j = 0; j < ridges.size(); ++j) {
    total += ridges[j] / 2 * coefficients[j] * coefficients[j];
  }
  return total;
}

// Coordinate descent on successive quadratic approximations, while the objective falls.
void descend(const PickedTerms& picked, const std::vector<double>& ridges, Team& team,
             Polynomial& model) {
  const Column& ones = *picked.ones;
  Column log_odds = picked.fit->log_odds();
  LogLoss loss = picked.fit->loss();
  double objective = loss.value + ridge_penalty(model.coefficients, ridges);
  Column column(ones.size());
  Column weighted(ones.size());
  for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
    team.poll();
    std::vector<double> next = model.coefficients;
    const double total_curvature = dot(loss.curvature, ones);
    for (std::size_t j = 0; j < next.size(); ++j) {
      // A term moves about its mean, or the intercept would take many sweeps to follow it.
      model.terms[j].multiply_into(*picked.columns, ones, column);
      const double mean = j == 0 ? 0 : dot(column, loss.curvature) / total_curvature;
      add_scaled(-mean, ones, column);
      multiply(column, loss.curvature, weighted);
      const double step =
          (dot(column, loss.residual) - ridges[j] * next[j]) / (dot(column, weighted) + ridges[j]);
      next[j] += step;
      next[0] -= step * mean;
      add_scaled(step, column, log_odds);
      add_scaled(-step, weighted, loss.residual);
    }
    loss.update(*picked.response, log_odds);
    const double fall = objective - loss.value - ridge_penalty(next, ridges);
    if (fall > 0) model.coefficients = std::move(next);
    if (!(fall > 0.05)) return;
    objective -= fall;
  }
}

}  // namespace

Polynomial add_term_groups(const PickedTerms& picked, Team& team) {
  Polynomial model{*picked.terms, picked.fit->coefficients(), picked.terms->size()};
  Groups groups(*picked.features);
  for (const ScoredTerm& scored : *picked.candidates) {
    if (scored.term.degree < 3) groups.of(scored.term).add(scored.chi_square(), scored.information);
  }
  // A picked term that is no larger than the best of its group would be was picked by luck.
  std::vector<std::size_t> lucky;
  Groups unpicked = groups;
  for (std::size_t j = 1; j < model.terms.size(); ++j) {
    const Group& rivals = unpicked.of(model.terms[j]);
    const double chi_square = std::pow(picked.fit->z_value(j), 2);
    if (rivals.size == 0 || chi_square > rivals.largest_plausible()) continue;
    groups.of(model.terms[j]).add(chi_square, chi_square / std::pow(model.coefficients[j], 2));
    lucky.push_back(j);
  }

  std::vector<double> ridges(model.terms.size(), picked.fit->ridge());
  const auto joins = [&](const Group& group) {
    return group.stands_out() && group.size * picked.response->y.size() <= kGroupBudget;
  };
  for (const std::size_t j : lucky) {
    const Group& group = groups.of(model.terms[j]);
    if (joins(group)) ridges[j] = group.ridge();
  }
  for (const ScoredTerm& scored : *picked.candidates) {
    const Group& group = groups.of(scored.term);
    if (!joins(group)) continue;
    model.terms.push_back(scored.term);
    model.coefficients.push_back(0);
    ridges.push_back(group.ridge());
  }
  if (model.terms.size() > model.picked) descend(picked, ridges, team, model);
  return model;
}

}  // namespace discern
