#include <algorithm>
#include <cmath>
#include <iterator>
#include <vector>

#include "bind.h"
#include "gan/comparisons.h"
#include "gan/margins.h"
#include "runtime/random.h"

namespace {

using discern::field;
using discern::MatrixView;
using discern::require_intact;
namespace gan = discern::gan;

// The result of R's join_margins(), for a matrix with a column for each margin.
class Margins {
 public:
  Margins(const Rcpp::List& joined, std::size_t count)
      : prob_(field<Rcpp::NumericVector>(joined, "prob")),
        value_(field<Rcpp::NumericVector>(joined, "value")) {
    const std::vector<double> sizes = discern::finite_field(joined, "sizes", count);
    const std::vector<double> rows = discern::finite_field(joined, "rows", count);
    const std::vector<double> grids = discern::finite_field(joined, "grids", 3 * count);
    require_intact(prob_.size() == value_.size(), "margins");
    std::size_t start = 0;
    for (std::size_t j = 0; j < count; ++j) {
      require_intact(sizes[j] >= 1 && sizes[j] <= static_cast<double>(knots() - start), "margins");
      require_intact(rows[j] >= 1, "margins");
      const gan::Knots cdf{value_.begin() + start, prob_.begin() + start,
                           static_cast<std::size_t>(sizes[j])};
      margins_.push_back({cdf, {grids[3 * j], grids[3 * j + 1], grids[3 * j + 2]}, rows[j]});
      starts_.push_back(start);
      start += cdf.count;
    }
  }

  const gan::Margin& operator[](std::size_t j) const { return margins_[j]; }
  std::size_t knots() const { return prob_.size(); }
  // Where margin j's knots are among them all.
  std::size_t start(std::size_t j) const { return starts_[j]; }

 private:
  Rcpp::NumericVector prob_;
  Rcpp::NumericVector value_;
  std::vector<gan::Margin> margins_;
  std::vector<std::size_t> starts_;
};

// A task has whole columns, and enough of them to be worth a thread.
std::size_t columns_per_task(std::size_t rows) { return 1 + 4096 / (rows + 1); }

void check_columns(const std::vector<int>& columns, int width) {
  for (const int column : columns) require_intact(column >= 1 && column <= width, "numbers");
}

}  // namespace

// The normal scores of the given `columns` of `values`. With a `seed`, ties are spread at random
// over their range; with NA they are put in its middle.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_normal_scores(const Rcpp::NumericMatrix& values,
                                       const std::vector<int>& columns, const Rcpp::List& joined,
                                       double seed, const Rcpp::List& job) {
  check_columns(columns, values.ncol());
  const Margins margins(joined, columns.size());
  const MatrixView x = discern::view(values);
  const bool spread = !std::isnan(seed);
  Rcpp::NumericMatrix scores(Rcpp::no_init(values.nrow(), static_cast<int>(columns.size())));
  double* out = scores.begin();
  discern::start(job).for_blocks(
      columns.size(), columns_per_task(x.rows), [&](std::size_t j, std::size_t end, std::size_t) {
        discern::Random random(spread ? discern::as_seed(seed) : 0, "ties", j);
        for (; j < end; ++j) {
          for (std::size_t i = 0; i < x.rows; ++i) {
            out[i + j * x.rows] =
                margins[j].normal_score(x(i, columns[j] - 1), spread ? random.uniform() : 0.5);
          }
        }
      });
  return scores;
}

// The score that belongs to each knot of the margins. A column's scores are finite or NA, and not
// all NA.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_match_margins(const Rcpp::NumericMatrix& scores, const Rcpp::List& joined,
                                       const Rcpp::List& job) {
  const MatrixView x = discern::view(scores);
  const Margins margins(joined, x.cols);
  Rcpp::NumericVector map(static_cast<R_xlen_t>(margins.knots()));
  double* out = map.begin();
  discern::start(job).for_each(x.cols, [&](std::size_t j, std::size_t /*worker*/) {
    std::vector<double> present;
    present.reserve(x.rows);
    std::copy_if(x.column(j), x.column(j + 1), std::back_inserter(present),
                 [](double score) { return std::isfinite(score); });
    require_intact(!present.empty(), "generator");
    margins[j].match(present, out + margins.start(j));
  });
  return map;
}

// A table of NA, `width` columns wide, with the values of the `scores` in the given `columns`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_margin_values(const Rcpp::NumericMatrix& scores,
                                       const std::vector<int>& columns, int width,
                                       const Rcpp::List& joined, const Rcpp::NumericVector& map,
                                       const Rcpp::List& job) {
  check_columns(columns, width);
  const MatrixView x = discern::view(scores);
  const Margins margins(joined, x.cols);
  require_intact(
      columns.size() == x.cols && static_cast<std::size_t>(map.size()) == margins.knots(), "map");
  Rcpp::NumericMatrix values(Rcpp::no_init(scores.nrow(), width));
  std::fill(values.begin(), values.end(), NA_REAL);
  double* out = values.begin();
  const double* matched = map.begin();
  discern::start(job).for_blocks(
      x.cols, columns_per_task(x.rows), [&](std::size_t j, std::size_t end, std::size_t) {
        for (; j < end; ++j) {
          const gan::Margin& margin = margins[j];
          const gan::Knots quantile{matched + margins.start(j), margin.cdf.x, margin.cdf.count};
          std::transform(x.column(j), x.column(j + 1), out + (columns[j] - 1) * x.rows,
                         [&](double score) { return margin.grid(quantile(score)); });
        }
      });
  return values;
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
  require_intact(!knot_x.empty() && knot_x.size() == knot_y.size(), "margin");
  std::transform(x.begin(), x.end(), x.begin(),
                 gan::Knots{knot_x.data(), knot_y.data(), knot_x.size()});
  return x;
}

// `grid` is the result of R's grid_numbers().
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_snap(const Rcpp::NumericVector& x, const std::vector<double>& grid) {
  require_intact(grid.size() == 3, "grid");
  Rcpp::NumericVector result(Rcpp::no_init(x.size()));
  std::transform(x.begin(), x.end(), result.begin(), gan::Grid{grid[0], grid[1], grid[2]});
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
