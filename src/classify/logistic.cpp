#include "classify/logistic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <map>
#include <utility>

#include "classify/regression.h"

namespace discern {
namespace {

constexpr double kRidge = 0.01;
// Nats that a term must gain, besides the logarithm of the size of its family.
constexpr double kBaseCost = 2.5;
constexpr std::size_t kMaxPicked = 60;
constexpr std::size_t kShortlist = 48;
constexpr int kMaxScans = 6;
constexpr int kMaxRejections = 3;
// Rows times terms in a group that joins as a whole.
constexpr std::size_t kGroupBudget = 20000000;
constexpr std::size_t kLeastIndicators = 6;

// A term is related if all of its features are in the model already, or for a shape, its column.
enum Family : std::size_t { kLinear, kShape, kSquare, kPair, kTriple, kRelated, kFamilies };

using GroupKey = std::pair<Family, int>;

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

// How many indicators each column has, by its number from 1.
std::vector<std::size_t> count_indicators(const Features& features, std::size_t width) {
  std::vector<std::size_t> counts(width + 1);
  for (const Feature& feature : features)
    counts[*feature.columns] += feature.is_indicator() ? 1 : 0;
  return counts;
}

Response make_response(const Labelled& data, const RowList& rows) {
  Response response{zero_column(rows.size()), zero_column(rows.size()), zero_column(rows.size())};
  const double prior = prior_log_odds(data, rows);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    response.y[i] = data.y[rows[i]];
    response.weight[i] = 1;
    response.offset[i] = prior;
  }
  return response;
}

double ridge_penalty(const std::vector<double>& coefficients, const std::vector<double>& ridges) {
  double total = 0;
  for (std::size_t j = 0; j < ridges.size(); ++j)
    total += ridges[j] / 2 * coefficients[j] * coefficients[j];
  return total;
}

class Search {
 public:
  Search(const Labelled& data, const Features& features, const RowList& rows, Team& team)
      : features_(&features),
        team_(&team),
        indicators_(count_indicators(features, data.x.cols)),
        columns_(feature_columns(features, data.x, rows.data(), rows.size())),
        response_(make_response(data, rows)),
        terms_(1),
        design_(1, response_.weight),
        fit_(response_, design_, kRidge, {0.0}) {}

  Polynomial run() {
    scan();
    for (int scans = 1; scans < kMaxScans && grow(); ++scans) {
      prune();
      scan();
    }
    Polynomial model{terms_, fit_.coefficients()};
    add_groups(model);
    return model;
  }

 private:
  Column column_of(const Term& term) const {
    Column column = response_.weight;
    term.scale(columns_, column);
    return column;
  }

  Family family_of(const Term& term) const {
    if (term.degree == 1) return (*features_)[term.factors[0]].is_shape() ? kShape : kLinear;
    if (term.degree == 3) return kTriple;
    return term.factors[0] == term.factors[1] ? kSquare : kPair;
  }

  std::vector<bool> features_in_use() const {
    std::vector<bool> used(columns_.size());
    std::vector<bool> used_columns(indicators_.size());
    for (const Term& term : terms_) {
      for (const std::size_t j : term) used[j] = used_columns[*(*features_)[j].columns] = true;
    }
    for (std::size_t j = 0; j < used.size(); ++j) {
      if ((*features_)[j].is_shape()) used[j] = used_columns[*(*features_)[j].columns];
    }
    return used;
  }

  Family priced_family(const Term& term) const {
    const bool related =
        term.degree < 3 &&
        std::all_of(term.begin(), term.end(), [&](std::size_t factor) { return used_[factor]; });
    return related ? kRelated : family_of(term);
  }

  double cost(const Term& term) const { return costs_[priced_family(term)]; }

  // Scores the terms that are not in the model, and prices each family.
  void scan() {
    used_ = features_in_use();
    candidates_ = score_terms(*features_, columns_, fit_.loss(), used_, *team_);
    const auto picked = [&](const ScoredTerm& scored) {
      return priced_family(scored.term) >= kTriple &&
             std::find(terms_.begin(), terms_.end(), scored.term) != terms_.end();
    };
    candidates_.erase(std::remove_if(candidates_.begin(), candidates_.end(), picked),
                      candidates_.end());
    std::array<double, kFamilies> sizes{};
    for (const ScoredTerm& scored : candidates_) sizes[priced_family(scored.term)] += 1;
    // A curve is less likely than a shift, and a triple less likely still.
    constexpr std::array<double, kFamilies> surcharges = {0, 0.5, 0.5, 0.5, 2, 0.5};
    for (std::size_t f = 0; f < kFamilies; ++f) {
      costs_[f] = kBaseCost + surcharges[f] + std::log(std::max(1.0, sizes[f]));
    }
  }

  std::vector<Term> shortlist() const {
    std::vector<std::pair<double, std::size_t>> ranked;
    for (std::size_t k = 0; k < candidates_.size(); ++k) {
      ranked.emplace_back(cost(candidates_[k].term) - candidates_[k].chi_square() / 2, k);
    }
    const std::size_t count = std::min(kShortlist, ranked.size());
    std::partial_sort(ranked.begin(), ranked.begin() + count, ranked.end());
    std::vector<Term> terms;
    for (std::size_t k = 0; k < count; ++k) terms.push_back(candidates_[ranked[k].second].term);
    return terms;
  }

  // The fall in the objective that each term promises, net of what the model's terms can mimic.
  std::vector<double> promised_gains(const std::vector<Term>& terms) const {
    constexpr std::size_t batch = 8;
    std::vector<double> gains;
    std::vector<Column> weighted(batch, Column(response_.y.size()));
    for (std::size_t first = 0; first < terms.size(); first += batch) {
      const std::size_t count = std::min(batch, terms.size() - first);
      std::array<double, batch> slopes{};
      std::array<double, batch> seconds{};
      for (std::size_t k = 0; k < count; ++k) {
        const Column column = column_of(terms[first + k]);
        multiply(column, fit_.loss().curvature, weighted[k]);
        slopes[k] = dot(column, fit_.loss().residual);
        seconds[k] = dot(column, weighted[k]);
      }
      const std::vector<double> overlaps = cross({weighted.data(), count}, design_);
      for (std::size_t k = 0; k < count; ++k) {
        const double* overlap = &overlaps[k * design_.size()];
        const double rest = seconds[k] - fit_.inverse_form({overlap, overlap + design_.size()});
        gains.push_back(slopes[k] * slopes[k] / (2 * (std::max(rest, 0.0) + kRidge)));
      }
    }
    return gains;
  }

  // Adds terms from the shortlist while they pay their cost. Returns whether any did.
  bool grow() {
    const std::size_t before = terms_.size();
    std::vector<Term> terms = shortlist();
    int rejections = 0;
    while (!terms.empty() && terms_.size() <= kMaxPicked && rejections < kMaxRejections) {
      team_->poll();
      const std::vector<double> gains = promised_gains(terms);
      // A product can stand in for its factors, and then misleads on rows that combine them
      // anew. So it goes first only if it promises far more.
      const auto merit = [&](std::size_t k) {
        const double net = gains[k] - cost(terms[k]);
        return net > 0 ? net / static_cast<double>(terms[k].degree) : net;
      };
      std::size_t best = 0;
      for (std::size_t k = 1; k < terms.size(); ++k) {
        if (merit(k) > merit(best)) best = k;
      }
      // The score test understates a large effect, so a near miss is fitted too.
      if (gains[best] < 0.6 * cost(terms[best])) break;
      if (!try_adding(terms[best])) ++rejections;
      terms.erase(terms.begin() + best);
    }
    return terms_.size() > before;
  }

  bool try_adding(const Term& term) {
    design_.push_back(column_of(term));
    std::vector<double> start = fit_.coefficients();
    start.push_back(0);
    Regression trial(response_, design_, kRidge, std::move(start));
    if (fit_.objective() - trial.objective() < cost(term)) {
      design_.pop_back();
      return false;
    }
    terms_.push_back(term);
    fit_ = std::move(trial);
    return true;
  }

  // Drops the terms that later ones have made needless.
  void prune() {
    for (std::size_t j = terms_.size() - 1; j > 0; --j) {
      if (std::pow(fit_.z_value(j), 2) / 2 > kBaseCost) continue;
      team_->poll();
      Column column = std::move(design_[j]);
      design_.erase(design_.begin() + j);
      Regression trial(response_, design_, kRidge, std::vector<double>(design_.size()));
      if (trial.objective() - fit_.objective() > kBaseCost) {
        design_.insert(design_.begin() + j, std::move(column));
        continue;
      }
      terms_.erase(terms_.begin() + j);
      fit_ = std::move(trial);
    }
  }

  // Terms that may share a prior: the indicators of each column that has many, the other features,
  // the shapes of each order, the squares, and the pairs.
  GroupKey group_of(const Term& term) const {
    const Family family = family_of(term);
    const Feature& feature = (*features_)[term.factors[0]];
    const bool own_group = family == kLinear && indicators_[*feature.columns] >= kLeastIndicators;
    return {family, own_group ? *feature.columns : feature.shape_order};
  }

  // Gives each group that stands out a ridge, under which all of its terms join the model.
  void add_groups(Polynomial& model) const {
    std::map<GroupKey, Group> groups;
    for (const ScoredTerm& scored : candidates_) {
      if (scored.term.degree < 3)
        groups[group_of(scored.term)].add(scored.chi_square(), scored.information);
    }
    // A picked term that is no larger than the best of its group would be was picked by luck.
    std::vector<std::size_t> lucky;
    const std::map<GroupKey, Group> unpicked = groups;
    for (std::size_t j = 1; j < terms_.size(); ++j) {
      const GroupKey key = group_of(terms_[j]);
      const double chi_square = std::pow(fit_.z_value(j), 2);
      if (unpicked.count(key) == 0 || chi_square > unpicked.at(key).largest_plausible()) continue;
      groups[key].add(chi_square, chi_square / std::pow(model.coefficients[j], 2));
      lucky.push_back(j);
    }

    std::vector<double> ridges(terms_.size(), kRidge);
    const auto joins = [&](const Group& group) {
      return group.stands_out() && group.size * response_.y.size() <= kGroupBudget;
    };
    for (const std::size_t j : lucky) {
      const Group& group = groups[group_of(terms_[j])];
      if (joins(group)) ridges[j] = group.ridge();
    }
    for (const ScoredTerm& scored : candidates_) {
      const Group& group = groups[group_of(scored.term)];
      if (!joins(group)) continue;
      model.terms.push_back(scored.term);
      model.coefficients.push_back(0);
      ridges.push_back(group.ridge());
    }
    if (model.terms.size() > terms_.size()) descend(model, ridges);
  }

  // Coordinate descent on successive quadratic approximations, while the objective falls.
  void descend(Polynomial& model, const std::vector<double>& ridges) const {
    constexpr int sweeps = 10;
    Column log_odds = fit_.log_odds();
    LogLoss loss = fit_.loss();
    double objective = loss.value + ridge_penalty(model.coefficients, ridges);
    Column weighted(log_odds.size());
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      team_->poll();
      std::vector<double> next = model.coefficients;
      const double total_curvature = dot(loss.curvature, response_.weight);
      for (std::size_t j = 0; j < next.size(); ++j) {
        // A term moves about its mean, or the intercept would take many sweeps to follow it.
        Column column = column_of(model.terms[j]);
        const double mean = j == 0 ? 0 : dot(column, loss.curvature) / total_curvature;
        add_scaled(-mean, response_.weight, column);
        multiply(column, loss.curvature, weighted);
        const double step = (dot(column, loss.residual) - ridges[j] * next[j]) /
                            (dot(column, weighted) + ridges[j]);
        next[j] += step;
        next[0] -= step * mean;
        add_scaled(step, column, log_odds);
        add_scaled(-step, weighted, loss.residual);
      }
      loss.update(response_, log_odds);
      const double fall = objective - loss.value - ridge_penalty(next, ridges);
      if (fall > 0) model.coefficients = std::move(next);
      if (!(fall > 0.05)) return;
      objective -= fall;
    }
  }

  const Features* features_;
  Team* team_;
  std::vector<std::size_t> indicators_;
  std::vector<Column> columns_;
  Response response_;
  std::vector<Term> terms_;
  std::vector<Column> design_;
  Regression fit_;
  std::vector<ScoredTerm> candidates_;
  std::vector<bool> used_;
  std::array<double, kFamilies> costs_{};
};

}  // namespace

Polynomial fit_logistic(const Labelled& data, const Features& features, const RowList& rows,
                        Team& team) {
  return Search(data, features, rows, team).run();
}

void predict_logistic(const Polynomial& model, const Features& features, const MatrixView& x,
                      const RowList& rows, Team& team, double* out) {
  team.for_blocks(rows.size(), 1024, [&](std::size_t begin, std::size_t end, std::size_t) {
    const std::vector<Column> columns = feature_columns(features, x, &rows[begin], end - begin);
    Column total = zero_column(end - begin);
    Column product;
    for (std::size_t j = 0; j < model.terms.size(); ++j) {
      product.assign(total.size(), 1);
      model.terms[j].scale(columns, product);
      add_scaled(model.coefficients[j], product, total);
    }
    std::copy_n(total.begin(), end - begin, out + begin);
  });
}

}  // namespace discern
