#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "bind_gan.h"
#include "gan/comparisons.h"

namespace {

using discern::as_grid;
using discern::field;
using discern::finite_field;
using discern::require_intact;
namespace gan = discern::gan;
using Kind = gan::Relation::Kind;

Kind as_kind(const std::string& name) {
  if (name == "lookup") return Kind::kLookup;
  if (name == "linear") return Kind::kLinear;
  return name == "shares" ? Kind::kShares : Kind::kWhereKnown;
}

gan::Relation as_relation(const Rcpp::List& list, std::size_t width) {
  gan::Relation relation;
  relation.kind = as_kind(field<std::string>(list, "kind"));
  relation.column = discern::as_column(list, width);
  relation.parents = discern::as_columns(list, "parents", width);
  if (relation.kind == Kind::kLookup) {
    relation.breaks = field<std::vector<double>>(list, "breaks");
    relation.values = field<std::vector<double>>(list, "values");
    require_intact(relation.values.size() == relation.breaks.size() + 1, "relations");
    return relation;
  }
  const std::size_t terms = relation.parents.size();
  relation.levels = field<std::vector<double>>(list, "levels");
  relation.slopes = finite_field(list, "slopes", terms);
  relation.intercept = field<double>(list, "intercept");
  relation.log = field<bool>(list, "log");
  relation.exact = field<bool>(list, "exact");
  relation.na_follows = field<bool>(list, "na_follows");
  relation.grid = as_grid(finite_field(list, "grid", 3).data());
  const std::vector<double> ends = field<std::vector<double>>(list, "range");
  require_intact(relation.levels.size() == terms &&
                     ends.size() == (relation.kind == Kind::kShares ? 2 * terms + 2 : 2),
                 "relations");
  for (std::size_t k = 0; k < ends.size(); k += 2)
    relation.ranges.push_back({ends[k], ends[k + 1]});
  return relation;
}

}  // namespace

std::size_t discern::as_column(const Rcpp::List& list, std::size_t width) {
  const std::vector<std::size_t> columns = as_columns(list, "column", width);
  require_intact(columns.size() == 1, "column");
  return columns[0];
}

std::vector<gan::Margin> discern::as_margins(const Rcpp::List& coding, std::size_t count) {
  const Rcpp::List joined = field<Rcpp::List>(coding, "margins");
  const Rcpp::NumericVector prob = stored_doubles(joined, "prob");
  const Rcpp::NumericVector value = stored_doubles(joined, "value");
  const std::vector<std::size_t> sizes = as_sizes(joined, "sizes");
  const std::vector<double> rows = finite_field(joined, "rows", count);
  const std::vector<double> grids = finite_field(joined, "grids", 3 * count);
  require_intact(prob.size() == value.size() && sizes.size() == count, "margins");
  std::vector<gan::Margin> margins;
  std::size_t start = 0;
  for (std::size_t j = 0; j < count; start += sizes[j++]) {
    require_intact(sizes[j] > 0 && sizes[j] <= prob.size() - start && rows[j] >= 1, "margins");
    margins.push_back(
        {{value.begin() + start, prob.begin() + start, sizes[j]}, as_grid(&grids[3 * j]), rows[j]});
  }
  return margins;
}

std::vector<gan::Relation> discern::as_relations(const Rcpp::List& list, std::size_t width) {
  std::vector<gan::Relation> relations;
  for (R_xlen_t k = 0; k < list.size(); ++k) {
    require_intact(TYPEOF(list[k]) == VECSXP, "relations");
    relations.push_back(as_relation(list[k], width));
  }
  return relations;
}

// A copy of `values` with the residuals of linear relations in their columns' places or, if
// `restore`, with those columns rebuilt. Columns past its own are added, up to `width`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_apply_relations(const Rcpp::NumericMatrix& values, int width,
                                         const Rcpp::List& relations, bool restore) {
  Rcpp::NumericMatrix result(values.nrow(), std::max(width, values.ncol()));
  std::copy(values.begin(), values.end(), result.begin());
  const gan::Table table{result.begin(), discern::view(values).rows};
  for (const gan::Relation& relation : discern::as_relations(relations, result.ncol())) {
    require_intact(relation.kind == Kind::kLinear, "relations");
    restore ? gan::restore(relation, false, table) : gan::remove(relation, table);
    Rcpp::checkUserInterrupt();
  }
  return result;
}

// The normal scores of a coding's numbers. With a `seed`, ties are spread at random over their
// range; with NA they are put in its middle.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_normal_scores(const Rcpp::NumericMatrix& values, const Rcpp::List& coding,
                                       double seed, const Rcpp::List& job) {
  const discern::MatrixView x = discern::view(values);
  const std::vector<std::size_t> columns = discern::as_columns(coding, "numbers", x.cols);
  const std::vector<gan::Margin> margins = discern::as_margins(coding, columns.size());
  const bool spread = !std::isnan(seed);
  Rcpp::NumericMatrix scores(Rcpp::no_init(values.nrow(), static_cast<int>(columns.size())));
  double* out = scores.begin();
  discern::start(job).for_blocks(
      columns.size(), 1 + 4096 / (x.rows + 1), [&](std::size_t j, std::size_t end, std::size_t) {
        discern::Random random(spread ? discern::as_seed(seed) : 0, "ties", j);
        for (; j < end; ++j) {
          for (std::size_t i = 0; i < x.rows; ++i) {
            out[i + j * x.rows] =
                margins[j].normal_score(x(i, columns[j]), spread ? random.uniform() : 0.5);
          }
        }
      });
  return scores;
}

// Places from 0.
// [[Rcpp::export(rng = false)]]
std::vector<std::size_t> core_choose_breaks(const std::vector<double>& edges,
                                            const std::vector<double>& below) {
  return gan::choose_breaks(edges, below);
}

// [[Rcpp::export(rng = false)]]
std::vector<double> core_interpolate(std::vector<double> x, const std::vector<double>& knot_x,
                                     const std::vector<double>& knot_y) {
  gan::Knots{knot_x.data(), knot_y.data(), knot_x.size()}.apply(x.data(), x.size());
  return x;
}

// `grid` is the result of R's grid_numbers().
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_snap(const Rcpp::NumericVector& x, const std::vector<double>& grid) {
  Rcpp::NumericVector result(Rcpp::no_init(x.size()));
  std::transform(x.begin(), x.end(), result.begin(), as_grid(grid.data()));
  return result;
}

// `a` and `b` have the same rows.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_compare_columns(const Rcpp::NumericMatrix& a, const Rcpp::NumericMatrix& b,
                                const Rcpp::List& job) {
  Rcpp::NumericMatrix below(a.ncol(), b.ncol());
  Rcpp::NumericMatrix equal(a.ncol(), b.ncol());
  discern::Team team = discern::start(job);
  gan::compare_columns(discern::view(a), discern::view(b), team, below.begin(), equal.begin());
  return Rcpp::List::create(Rcpp::Named("below") = below, Rcpp::Named("equal") = equal);
}
