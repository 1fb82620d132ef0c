#include "chain/additive.h"

#include <array>
#include <numeric>
#include <set>
#include <utility>

#include "linalg/cholesky.h"
#include "simd/kernels.h"

namespace discern::chain {
namespace {

// A number's terms are its straight score, its normal score, and hinges at these normal scores,
// which face outwards. They come in groups from coarse to fine.
constexpr std::array kHinges{0.0, -0.9, 0.9, -0.45, 0.45, -1.4, 1.4, -1.9, 1.9, -2.5, 2.5};
constexpr std::size_t kNumberTerms = 2 + kHinges.size();
constexpr std::size_t kMostLabelTerms = 64;
// Prior precisions. Effects and bends are on the scale of the response; slopes are nearly free.
constexpr double kRidge = 1;
constexpr double kSlopeRidge = 0.01;
constexpr std::size_t kMostChosen = 200;

double hinge(double score, double knot) {
  return std::max(knot < 0 ? knot - score : score - knot, 0.0);
}

// Adds a number's terms in its normal score, as a line for each stretch of 0.05 out to the last
// hinges, whose knots are multiples of that.
void add_spline(const double* coefficients, const double* scores, std::vector<double>& out) {
  constexpr int kSide = 51;
  constexpr double kPerUnit = 20;
  std::array<double, 2 * kSide> slopes;
  std::array<double, 2 * kSide> intercepts{};
  slopes.fill(coefficients[1]);
  for (std::size_t k = 0; k < kHinges.size(); ++k) {
    if (coefficients[2 + k] == 0) continue;
    const bool rising = kHinges[k] >= 0;
    const double slope = rising ? coefficients[2 + k] : -coefficients[2 + k];
    const long bend = kSide + std::lround(kPerUnit * kHinges[k]);
    for (long piece = rising ? bend : 0; piece < (rising ? 2 * kSide : bend); ++piece) {
      slopes[piece] += slope;
      intercepts[piece] -= slope * kHinges[k];
    }
  }
  for (std::size_t i = 0; i < out.size(); ++i) {
    const double place = scores[i] * kPerUnit + kSide;
    const int piece = place > 0 ? static_cast<int>(std::min(place, 2.0 * kSide - 1)) : 0;
    out[i] += intercepts[piece] + slopes[piece] * scores[i];
  }
}

// An incremental Cholesky factorisation of the cross products, with the response as a last column.
struct Selection {
  // For each chosen column, its row of the factor.
  std::vector<std::vector<double>> rows;
  std::vector<std::size_t> chosen;
  // The products of the residual with each column, and with itself.
  std::vector<double> products;

  const std::vector<double>& take(std::size_t column, const double* with_all, double ridge) {
    std::vector<double> row(with_all, with_all + products.size() - 1);
    row[column] += ridge;
    for (const std::vector<double>& earlier : rows) {
      const double factor = earlier[column];
      for (std::size_t k = 0; k < row.size(); ++k) row[k] -= factor * earlier[k];
    }
    row.push_back(products[column]);
    const double inverse = 1 / std::sqrt(std::max(row[column], ridge));
    for (double& cell : row) cell *= inverse;
    for (std::size_t k = 0; k < row.size(); ++k) products[k] -= row.back() * row[k];
    chosen.push_back(column);
    return rows.emplace_back(std::move(row));
  }

  std::vector<double> solve() const {
    std::vector<double> coefficients(products.size() - 1);
    for (std::size_t s = rows.size(); s-- > 0;) {
      double sum = rows[s].back();
      for (std::size_t t = s + 1; t < rows.size(); ++t) {
        sum -= rows[s][chosen[t]] * coefficients[chosen[t]];
      }
      coefficients[chosen[s]] = sum / rows[s][chosen[s]];
    }
    return coefficients;
  }
};

}  // namespace

std::size_t term_count(const Link& parent) {
  return parent.is_label() ? std::min(parent.levels, kMostLabelTerms) : kNumberTerms;
}

std::size_t label_term(const Link& parent, double label) {
  if (!parent.holds(label)) return kNone;
  return parent.cell_of(label) * term_count(parent) / parent.levels;
}

double Additive::freedom() const {
  return static_cast<double>(coefficients.size() -
                             std::count(coefficients.begin(), coefficients.end(), 0.0));
}

std::vector<double> Additive::predict(const Parents& rows) const {
  std::vector<double> out(rows.rows, intercept);
  const double* own = coefficients.data();
  for (const std::size_t j : parents) {
    const Link& link = *rows.links[j];
    if (link.is_label()) {
      for (std::size_t i = 0; i < rows.rows; ++i) {
        const std::size_t term = label_term(link, rows.value(i, j));
        if (term != kNone) out[i] += own[term];
      }
    } else {
      add_spline(own, &rows.scores[j * rows.rows], out);
      for (std::size_t i = 0; i < rows.rows && own[0] != 0; ++i) {
        out[i] += own[0] * link.predictor(1, rows.value(i, j));
      }
    }
    own += term_count(link);
  }
  return out;
}

AdditiveFitter::AdditiveFitter(const Parents& rows, std::size_t height, std::size_t width,
                               double worth, Span<double> weights)
    : height_(height), worth_(worth), padded_(round_up(height, simd::kDoublePadding)), starts_{1} {
  for (std::size_t i = 0; i < height; ++i) roots_.push_back(std::sqrt(weights[i]));
  for (std::size_t j = 0; j < width; ++j)
    starts_.push_back(starts_[j] + term_count(*rows.links[j]));
  design_.resize(starts_.back() * padded_);
  for (std::size_t k = 0; k < starts_.back(); ++k) columns_.push_back(&design_[k * padded_]);
  ridges_.assign(starts_.back(), kRidge);
  ridges_[0] = 1e-9;
  std::copy(roots_.begin(), roots_.end(), design_.begin());
  add_group(kNone, {0});
  for (std::size_t j = 0; j < width; ++j) {
    const Link& link = *rows.links[j];
    const std::size_t first = starts_[j];
    double* const cells = &design_[first * padded_];
    const auto terms = [&](std::size_t begin, std::size_t end) {
      std::vector<std::size_t> columns(end - begin);
      std::iota(columns.begin(), columns.end(), first + begin);
      return columns;
    };
    if (link.is_label()) {
      for (std::size_t i = 0; i < height; ++i) {
        const std::size_t term = label_term(link, rows.value(i, j));
        if (term != kNone) cells[term * padded_ + i] = roots_[i];
      }
      add_group(j, terms(link.levels == 2 ? 1 : 0, term_count(link)));
      continue;
    }
    for (std::size_t i = 0; i < height; ++i) {
      cells[i] = roots_[i] * link.predictor(1, rows.value(i, j));
      cells[padded_ + i] = roots_[i] * rows.score(i, j);
    }
    for (std::size_t k = 0; k < kHinges.size(); ++k) {
      for (std::size_t i = 0; i < height; ++i) {
        cells[(2 + k) * padded_ + i] = roots_[i] * hinge(rows.score(i, j), kHinges[k]);
      }
    }
    ridges_[first] = ridges_[first + 1] = kSlopeRidge;
    if (link.axes.size() > 1) add_group(j, terms(0, 1));
    add_group(j, terms(1, 2));
    add_group(j, terms(1, 5));
    add_group(j, terms(1, 9));
    add_group(j, terms(9, kNumberTerms));
  }
}

std::vector<const double*> AdditiveFitter::pointers(const std::vector<std::size_t>& columns) const {
  std::vector<const double*> result;
  result.reserve(columns.size());
  for (const std::size_t column : columns) result.push_back(columns_[column]);
  return result;
}

void AdditiveFitter::add_group(std::size_t parent, std::vector<std::size_t> columns) {
  const std::size_t size = columns.size();
  const std::vector<const double*> own = pointers(columns);
  std::vector<double> products(size * size);
  simd::kernels().regression.cross(own.data(), size, own.data(), size, padded_, products.data());
  for (std::size_t k = 0; k < size; ++k) products[k * size + k] += ridges_[columns[k]];
  groups_.push_back({parent, std::move(columns), std::move(products), {}});
}

// A group's gain is twice the rise in the log-likelihood. It must pass Akaike's penalty, and that
// for a search among so many groups.
Additive AdditiveFitter::fit(Span<double> response, Team& team) {
  const simd::RegressionKernels& kernels = simd::kernels().regression;
  const std::size_t width = columns_.size();
  AlignedVector<double> y(padded_);
  for (std::size_t i = 0; i < height_; ++i) y[i] = roots_[i] * response[i];
  std::vector<const double*> all = columns_;
  all.push_back(y.data());
  Selection selection{{}, {}, std::vector<double>(width + 1)};
  kernels.cross(&all.back(), 1, all.data(), width + 1, padded_, selection.products.data());
  std::vector<std::vector<double>> left;
  left.reserve(groups_.size());
  for (const Group& group : groups_) left.push_back(group.own);
  std::vector<bool> taken(width);
  const double search_cost = 2 * std::log(static_cast<double>(groups_.size()));

  const auto gain_of = [&](std::size_t g) {
    const std::vector<std::size_t>& columns = groups_[g].columns;
    std::vector<std::size_t> fresh;
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (!taken[columns[k]]) fresh.push_back(k);
    }
    const double spare =
        static_cast<double>(height_) - static_cast<double>(selection.chosen.size() + fresh.size());
    if (fresh.empty() || 2 * spare < static_cast<double>(height_)) return 0.0;
    std::vector<double> block;
    std::vector<double> products;
    for (const std::size_t a : fresh) {
      products.push_back(selection.products[columns[a]]);
      for (const std::size_t b : fresh) block.push_back(left[g][a * columns.size() + b]);
    }
    factorise(block.data(), fresh.size());
    solve_lower(block.data(), fresh.size(), products.data());
    const double fall = std::inner_product(products.begin(), products.end(), products.begin(), 0.0);
    const double share = fall / (selection.products.back() + 1e-9);
    return -worth_ * spare * std::log1p(-std::min(share, 1 - 1e-12)) -
           2 * static_cast<double>(fresh.size()) - search_cost;
  };

  std::set<std::size_t> used;
  for (std::size_t next = 0; next != kNone && selection.chosen.size() < kMostChosen;) {
    team.poll();
    Group& group = groups_[next];
    if (next > 0) used.insert(group.parent);
    if (group.with_all.empty()) {
      group.with_all.resize(group.columns.size() * width);
      kernels.cross(pointers(group.columns).data(), group.columns.size(), columns_.data(), width,
                    padded_, group.with_all.data());
    }
    for (std::size_t k = 0; k < group.columns.size(); ++k) {
      const std::size_t column = group.columns[k];
      if (taken[column]) continue;
      taken[column] = true;
      const std::vector<double>& row =
          selection.take(column, &group.with_all[k * width], ridges_[column]);
      for (std::size_t g = 0; g < groups_.size(); ++g) {
        double* cell = left[g].data();
        for (const std::size_t a : groups_[g].columns) {
          for (const std::size_t b : groups_[g].columns) *cell++ -= row[a] * row[b];
        }
      }
    }
    next = kNone;
    double most = 0;
    for (std::size_t g = 1; g < groups_.size(); ++g) {
      const double gain = gain_of(g);
      if (gain > most) next = g;
      most = std::max(most, gain);
    }
  }
  const std::vector<double> coefficients = selection.solve();
  Additive model{coefficients[0], {}, {}};
  for (const std::size_t parent : used) {
    model.parents.push_back(parent);
    model.coefficients.insert(model.coefficients.end(), coefficients.data() + starts_[parent],
                              coefficients.data() + starts_[parent + 1]);
  }
  return model;
}

}  // namespace discern::chain
