#include "learn/terms.h"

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
constexpr std::size_t kBatch = 4;
constexpr std::size_t kBlockRows = 512;
// A term that varies in a row or two cannot be told from chance.
constexpr double kMinInformation = 0.1;

// How many features have no more products of `degree` than the budget allows.
std::size_t affordable_width(double budget, std::size_t rows, std::size_t degree) {
  const double terms = std::min(kTermsPerRow * rows, budget / static_cast<double>(rows));
  return static_cast<std::size_t>(degree == 2 ? std::sqrt(2 * terms) : std::cbrt(6 * terms));
}

// The sums over rows of a term times the residual and the curvature, and of its square times the
// curvature.
struct Sums {
  double slope = 0;
  double first = 0;
  double second = 0;
};

// Products of some stems with each of the chosen features from `firsts[stem]` to `end`. The stems'
// factors are places among the chosen too.
struct Batch {
  std::vector<Term> stems;
  std::vector<std::size_t> firsts;
  std::size_t end;
  // For each stem, a run from firsts.front() to end.
  std::vector<Sums> sums;

  std::size_t width() const { return end - firsts.front(); }
};

// All pairs of the first `paired` features, and all triples of the first `tripled`.
std::vector<Batch> plan_batches(std::size_t paired, std::size_t tripled) {
  std::vector<Batch> batches;
  const auto add = [&](std::size_t a, const Term& stem, std::size_t first, std::size_t end) {
    if (a % kBatch == 0) batches.push_back({{}, {}, end, {}});
    batches.back().stems.push_back(stem.times(a));
    batches.back().firsts.push_back(first);
  };
  for (std::size_t a = 0; a < paired; ++a) add(a, {}, a + 1, paired);
  for (std::size_t b = 0; b < tripled; ++b) {
    for (std::size_t a = 0; a <= b; ++a) add(a, Term().times(b), b, tripled);
  }
  return batches;
}

// Some rows of the chosen features, few enough to stay in the cache while all batches read them.
class Block {
 public:
  void load(const std::vector<Column>& columns, const std::vector<std::size_t>& chosen,
            const LogLoss& loss, std::size_t begin, std::size_t end) {
    const auto copy = [&](const Column& from, Column& to) {
      to.assign(from.data() + begin, from.data() + end);
    };
    copy(loss.residual, residual_);
    copy(loss.curvature, curvature_);
    features_.resize(chosen.size());
    squares_.resize(chosen.size());
    for (std::size_t k = 0; k < chosen.size(); ++k) {
      copy(columns[chosen[k]], features_[k]);
      Term().times(k).multiply_into(features_, features_[k], squares_[k]);
    }
  }

  void add_to(Batch& batch) {
    const std::size_t count = batch.stems.size();
    for (std::size_t s = 0; s < count; ++s) {
      batch.stems[s].multiply_into(features_, residual_, weighted_[s]);
      batch.stems[s].multiply_into(features_, curvature_, weighted_[count + s]);
      batch.stems[s].multiply_into(squares_, curvature_, informations_[s]);
    }
    const std::size_t first = batch.firsts.front();
    const std::vector<double> linear =
        cross({weighted_.data(), 2 * count}, {features_.data() + first, batch.width()});
    const std::vector<double> seconds =
        cross({informations_.data(), count}, {squares_.data() + first, batch.width()});
    batch.sums.resize(seconds.size());
    for (std::size_t k = 0; k < seconds.size(); ++k) {
      batch.sums[k].slope += linear[k];
      batch.sums[k].first += linear[seconds.size() + k];
      batch.sums[k].second += seconds[k];
    }
  }

 private:
  Column residual_;
  Column curvature_;
  std::vector<Column> features_;
  std::vector<Column> squares_;
  std::array<Column, 2 * kBatch> weighted_;
  std::array<Column, kBatch> informations_;
};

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
      const double second = dot(square, loss_->curvature);
      record({}, j, {dot(column, loss_->residual), dot(column, loss_->curvature), second});
      if ((*features_)[j].is_shape()) continue;
      multiply(square, loss_->curvature, weighted);
      record(Term().times(j), j, {dot(square, loss_->residual), second, dot(square, weighted)});
    }
  }

  // Scores all pairs of the `chosen` features, and all triples of the first `tripled`.
  void scan_products(const std::vector<std::size_t>& chosen, std::size_t tripled, Team& team) {
    std::vector<Batch> batches = plan_batches(chosen.size(), tripled);
    const std::size_t rows = loss_->residual.size();
    const std::size_t step =
        round_up(ceil_div(rows, ceil_div(rows, kBlockRows)), simd::kDoublePadding);
    Block block;
    for (std::size_t begin = 0; begin < rows; begin += step) {
      team.poll();
      block.load(*columns_, chosen, *loss_, begin, std::min(rows, begin + step));
      for (Batch& batch : batches) block.add_to(batch);
    }
    for (const Batch& batch : batches) {
      for (std::size_t s = 0; s < batch.stems.size(); ++s) {
        Term stem;
        for (const std::size_t place : batch.stems[s]) stem = stem.times(chosen[place]);
        for (std::size_t place = batch.firsts[s]; place < batch.end; ++place) {
          record(stem, chosen[place], batch.sums[s * batch.width() + place - batch.firsts.front()]);
        }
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

  void record(const Term& stem, std::size_t j, const Sums& sums) {
    const double information = sums.second - sums.first * sums.first / total_curvature_;
    if (!(information > kMinInformation) || is_redundant(stem, j)) return;
    if (stem.degree == 2 && is_redundant(Term().times(stem.factors[0]), stem.factors[1])) return;
    scored_.push_back({stem.times(j), sums.slope, information});
  }

  const Features* features_;
  const std::vector<Column>* columns_;
  const LogLoss* loss_;
  double total_curvature_;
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
  scanner.scan_products(order, std::min(order.size(), affordable_width(kTripleBudget, rows, 3)),
                        team);
  return std::move(scanner.scored());
}

}  // namespace discern
