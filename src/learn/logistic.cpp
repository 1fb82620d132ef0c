#include "learn/logistic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <utility>

#include "learn/regression.h"
#include "learn/term_groups.h"

namespace discern {
namespace {

constexpr double kRidge = 0.01;
// Nats that a term must gain, besides the logarithm of the size of its family.
constexpr double kBaseCost = 2.5;
constexpr std::size_t kMaxPicked = 60;
constexpr std::size_t kShortlist = 48;
constexpr int kMaxScans = 6;
constexpr int kMaxRejections = 3;

Response make_response(const Labelled& data, RowList rows) {
  Response response{zero_column(rows.count), zero_column(rows.count), zero_column(rows.count)};
  const double prior = prior_log_odds(data, rows);
  for (std::size_t i = 0; i < rows.count; ++i) {
    response.y[i] = data.y[rows[i]];
    response.weight[i] = data.weight(rows[i]);
    response.offset[i] = prior;
  }
  return response;
}

Column column_of_ones(std::size_t rows) {
  Column column = zero_column(rows);
  std::fill_n(column.begin(), rows, 1.0);
  return column;
}

class Search {
 public:
  Search(const Labelled& data, const Features& features, RowList rows, Team& team)
      : features_(&features),
        team_(&team),
        width_(data.x.cols),
        columns_(feature_columns(features, data.x, rows)),
        response_(make_response(data, rows)),
        ones_(column_of_ones(rows.count)),
        terms_(1),
        design_(1, ones_),
        fit_(response_, design_, kRidge, {0.0}) {}

  Polynomial run() {
    scan();
    for (int scans = 1; scans < kMaxScans && grow(); ++scans) {
      prune();
      scan();
    }
    return add_term_groups({features_, &columns_, &ones_, &response_, &terms_, &fit_, &candidates_},
                           *team_);
  }

 private:
  Column column_of(const Term& term) const {
    Column column;
    term.multiply_into(columns_, ones_, column);
    return column;
  }

  std::vector<bool> features_in_use() const {
    std::vector<bool> used(columns_.size());
    std::vector<bool> used_columns(width_);
    for (const Term& term : terms_) {
      for (const std::size_t j : term) used[j] = used_columns[(*features_)[j].columns[0]] = true;
    }
    for (std::size_t j = 0; j < used.size(); ++j) {
      if ((*features_)[j].is_shape()) used[j] = used_columns[(*features_)[j].columns[0]];
    }
    return used;
  }

  Family priced_family(const Term& term) const {
    const bool related =
        term.degree < 3 &&
        std::all_of(term.begin(), term.end(), [&](std::size_t factor) { return used_[factor]; });
    return related ? kRelated : family_of(term, *features_);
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
    Column column;
    std::vector<Column> weighted(batch, Column(response_.y.size()));
    for (std::size_t first = 0; first < terms.size(); first += batch) {
      const std::size_t count = std::min(batch, terms.size() - first);
      std::array<double, batch> slopes{};
      std::array<double, batch> seconds{};
      for (std::size_t k = 0; k < count; ++k) {
        terms[first + k].multiply_into(columns_, ones_, column);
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

  // Once the classes are apart, more terms would only widen the gap, and take credit for it.
  bool separates() const {
    std::array<double, 2> nearest = {HUGE_VAL, HUGE_VAL};
    for (std::size_t i = 0; i < response_.y.size() && ones_[i] > 0; ++i) {
      double& own = nearest[response_.y[i] > 0 ? 1 : 0];
      own = std::min(own, (2 * response_.y[i] - 1) * fit_.log_odds()[i]);
    }
    return nearest[0] + nearest[1] > 0;
  }

  // Adds terms from the shortlist while they pay their cost. Returns whether any did.
  bool grow() {
    const std::size_t before = terms_.size();
    std::vector<Term> terms = shortlist();
    int rejections = 0;
    while (!terms.empty() && terms_.size() <= kMaxPicked && rejections < kMaxRejections &&
           !separates()) {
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

  const Features* features_;
  Team* team_;
  std::size_t width_;
  std::vector<Column> columns_;
  Response response_;
  Column ones_;
  std::vector<Term> terms_;
  std::vector<Column> design_;
  Regression fit_;
  std::vector<ScoredTerm> candidates_;
  std::vector<bool> used_;
  std::array<double, kFamilies> costs_{};
};

}  // namespace

Polynomial fit_logistic(const Labelled& data, const Features& features, RowList rows, Team& team) {
  return Search(data, features, rows, team).run();
}

}  // namespace discern
