#include "classify/terms.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace discern {
namespace {

// Rows times terms, for each scan of the pairs and of the triples.
constexpr double kPairBudget = 2e8;
constexpr double kTripleBudget = 8e7;
// Few rows cannot pick one term out of very many.
constexpr double kTermsPerRow = 30;
constexpr std::size_t kBatch = 8;
// A term that varies in a row or two cannot be told from chance.
constexpr double kMinInformation = 0.1;

// How many features have no more products of `degree` than the budget allows.
std::size_t affordable_width(double budget, std::size_t rows, std::size_t degree) {
  const double terms = std::min(kTermsPerRow * rows, budget / static_cast<double>(rows));
  return static_cast<std::size_t>(degree == 2 ? std::sqrt(2 * terms) : std::cbrt(6 * terms));
}

class Scanner {
 public:
  Scanner(const Features& features, const std::vector<Column>& columns, const LogLoss& loss)
      : features_(&features),
        columns_(&columns),
        loss_(&loss),
        total_curvature_(std::accumulate(loss.curvature.begin(), loss.curvature.end(), 0.0)) {}

  // Scores each feature, and its square.
  void scan_alone() {
    Column square(loss_->residual.size());
    Column weighted(square.size());
    for (std::size_t j = 0; j < columns_->size(); ++j) {
      const Column& column = (*columns_)[j];
      multiply(column, column, square);
      multiply(square, loss_->curvature, weighted);
      const double second = dot(square, loss_->curvature);
      record({}, j, dot(column, loss_->residual), dot(column, loss_->curvature), second);
      if ((*features_)[j].is_shape()) continue;
      record(Term().times(j), j, dot(square, loss_->residual), second, dot(square, weighted));
    }
  }

  // Keeps copies of the features that are to be multiplied, in this order, and of their squares.
  void choose(std::vector<std::size_t> order) {
    order_ = std::move(order);
    for (const std::size_t j : order_) {
      const Column& column = chosen_.emplace_back((*columns_)[j]);
      multiply(column, column, squares_.emplace_back(column.size()));
    }
  }

  // Scores each of `stems` times the chosen features from its own place in `firsts` up to `end`.
  void scan_products(const std::vector<Term>& stems, const std::vector<std::size_t>& firsts,
                     std::size_t end) {
    for (std::size_t s = 0; s < stems.size(); ++s) {
      stems[s].multiply_into(*columns_, loss_->residual, residuals_[s]);
      stems[s].multiply_into(*columns_, loss_->curvature, curvatures_[s]);
      stems[s].multiply_into(*columns_, curvatures_[s], informations_[s]);
    }
    const std::size_t first = firsts.front();
    const std::size_t width = end - first;
    const ColumnSpan chosen(chosen_.data() + first, width);
    const std::vector<double> slopes = cross({residuals_.data(), stems.size()}, chosen);
    const std::vector<double> means = cross({curvatures_.data(), stems.size()}, chosen);
    const std::vector<double> seconds =
        cross({informations_.data(), stems.size()}, {squares_.data() + first, width});
    for (std::size_t s = 0; s < stems.size(); ++s) {
      for (std::size_t place = firsts[s]; place < end; ++place) {
        const std::size_t k = s * width + place - first;
        record(stems[s], order_[place], slopes[k], means[k], seconds[k]);
      }
    }
  }

  std::vector<ScoredTerm>& scored() { return scored_; }

 private:
  // An indicator's square is itself, and two features of one column say little more than either.
  bool is_redundant(const Term& stem, std::size_t j) const {
    const Feature& feature = (*features_)[j];
    return std::any_of(stem.begin(), stem.end(), [&](std::size_t factor) {
      return factor == j ? feature.is_indicator() : feature.has_column_of((*features_)[factor]);
    });
  }

  void record(const Term& stem, std::size_t j, double slope, double first, double second) {
    const double information = second - first * first / total_curvature_;
    if (!(information > kMinInformation) || is_redundant(stem, j)) return;
    if (stem.degree == 2 && is_redundant(Term().times(stem.factors[0]), stem.factors[1])) return;
    scored_.push_back({stem.times(j), slope, information});
  }

  const Features* features_;
  const std::vector<Column>* columns_;
  const LogLoss* loss_;
  double total_curvature_;
  std::vector<std::size_t> order_;
  std::vector<Column> chosen_;
  std::vector<Column> squares_;
  std::array<Column, kBatch> residuals_;
  std::array<Column, kBatch> curvatures_;
  std::array<Column, kBatch> informations_;
  std::vector<ScoredTerm> scored_;
};

std::vector<std::size_t> rank_features(const std::vector<ScoredTerm>& alone,
                                       const std::vector<bool>& favoured) {
  std::vector<double> merit(favoured.size());
  for (const ScoredTerm& scored : alone) merit[scored.term.factors[0]] += scored.chi_square();
  std::vector<std::size_t> order(favoured.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return favoured[a] != favoured[b] ? favoured[a] : merit[a] > merit[b];
  });
  return order;
}

}  // namespace

Term Term::times(std::size_t feature) const {
  Term product = *this;
  std::size_t place = product.degree++;
  for (; place > 0 && factors[place - 1] > feature; --place) {
    product.factors[place] = factors[place - 1];
  }
  product.factors[place] = feature;
  return product;
}

void Term::multiply_into(const std::vector<Column>& features, const Column& column,
                         Column& out) const {
  if (degree == 0) out = column;
  out.resize(column.size());
  for (std::size_t k = 0; k < degree; ++k)
    multiply(k == 0 ? column : out, features[factors[k]], out);
}

Family family_of(const Term& term, const Features& features) {
  if (term.degree == 1) return features[term.factors[0]].is_shape() ? kShape : kLinear;
  if (term.degree == 3) return kTriple;
  return term.factors[0] == term.factors[1] ? kSquare : kPair;
}

std::vector<ScoredTerm> score_terms(const Features& features, const std::vector<Column>& columns,
                                    const LogLoss& loss, const std::vector<bool>& favoured,
                                    Team& team) {
  const std::size_t rows = loss.residual.size();
  Scanner scanner(features, columns, loss);
  scanner.scan_alone();
  std::vector<std::size_t> order = rank_features(scanner.scored(), favoured);
  const auto is_shape = [&](std::size_t j) { return features[j].is_shape(); };
  order.erase(std::remove_if(order.begin(), order.end(), is_shape), order.end());
  order.resize(std::min(order.size(), affordable_width(kPairBudget, rows, 2)));
  scanner.choose(order);

  for (std::size_t batch = 0; batch < order.size(); batch += kBatch) {
    team.poll();
    std::vector<Term> stems;
    std::vector<std::size_t> firsts;
    for (std::size_t a = batch; a < std::min(order.size(), batch + kBatch); ++a) {
      stems.push_back(Term().times(order[a]));
      firsts.push_back(a + 1);
    }
    scanner.scan_products(stems, firsts, order.size());
  }

  const std::size_t width = std::min(order.size(), affordable_width(kTripleBudget, rows, 3));
  for (std::size_t b = 0; b < width; ++b) {
    team.poll();
    for (std::size_t batch = 0; batch <= b; batch += kBatch) {
      std::vector<Term> stems;
      for (std::size_t a = batch; a <= std::min(b, batch + kBatch - 1); ++a) {
        stems.push_back(Term().times(order[a]).times(order[b]));
      }
      scanner.scan_products(stems, std::vector<std::size_t>(stems.size(), b), width);
    }
  }
  return std::move(scanner.scored());
}

}  // namespace discern
