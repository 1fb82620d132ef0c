#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "bind.h"
#include "kde/bandwidth_columns.h"
#include "kde/bandwidth_line.h"
#include "kde/bandwidth_pairs.h"
#include "kde/bandwidth_pool.h"
#include "kde/kernel_draws.h"
#include "kde/kernel_index.h"
#include "kde/kernel_sum.h"
#include "kde/transform.h"
#include "runtime/pages.h"
#include "runtime/span.h"
#include "simd/kernels.h"

namespace {

using discern::field;
using discern::require_intact;
using discern::simd::kPointPadding;
namespace kde = discern::kde;

using Stored = discern::Span<double>;

// A double vector of a fit, read in place. It is empty where the fit holds NULL.
Stored stored(const Rcpp::List& fit, const char* name) {
  const Rcpp::RObject value = field<Rcpp::RObject>(fit, name);
  if (value.isNULL()) return {};
  require_intact(TYPEOF(value) == REALSXP, name);
  return {REAL_RO(value), static_cast<std::size_t>(Rf_xlength(value))};
}

const double* required(const Rcpp::List& fit, const char* name, std::size_t size) {
  const Stored value = stored(fit, name);
  require_intact(value.size() == size, name);
  return value.data();
}

const double* optional(const Rcpp::List& fit, const char* name, std::size_t size) {
  return stored(fit, name).data() == nullptr ? nullptr : required(fit, name, size);
}

kde::Whitening as_whitening(const Rcpp::List& fit, std::size_t dimension) {
  return {required(fit, "centre", dimension), required(fit, "bandwidth", dimension),
          optional(fit, "unmix", dimension * dimension)};
}

kde::Index as_index(const Rcpp::List& index, std::size_t dimension) {
  const Stored points = stored(index, "points");
  const Stored nodes = stored(index, "nodes");
  const Stored series = stored(index, "series");
  require_intact(points.size() > kPointPadding && (points.size() - kPointPadding) % dimension == 0,
                 "points");
  const std::size_t rows = (points.size() - kPointPadding) / dimension;
  require_intact(nodes.size() > 0 && nodes.size() % kde::node_size(dimension) == 0 &&
                     nodes[kde::kBegin] == 0 && nodes[kde::kEnd] == static_cast<double>(rows) &&
                     nodes[kde::kWeight] > 0,
                 "nodes");
  return {{points.data(), optional(index, "weights", rows + kPointPadding), rows, dimension, rows},
          nodes.data(),
          nodes.size() / kde::node_size(dimension),
          series.data(),
          series.size()};
}

discern::simd::Profile as_profile(const std::string& kernel) {
  using discern::simd::Profile;
  if (kernel == "epanechnikov") return Profile::kEpanechnikov;
  if (kernel == "biweight") return Profile::kBiweight;
  if (kernel == "triangular") return Profile::kTriangular;
  if (kernel == "uniform") return Profile::kUniform;
  require_intact(kernel == "gaussian", "kernel");
  return Profile::kGaussian;
}

kde::Estimate as_estimate(const Rcpp::List& fit, std::size_t dimension) {
  kde::Estimate estimate;
  estimate.whitening = as_whitening(fit, dimension);
  const Rcpp::RObject index = field<Rcpp::RObject>(fit, "index");
  require_intact(TYPEOF(index) == VECSXP, "index");
  estimate.index = as_index(Rcpp::List(index), dimension);
  estimate.profile = as_profile(field<std::string>(fit, "kernel"));
  estimate.radius = *required(fit, "radius", 1);
  estimate.tolerance = *required(fit, "tolerance", 1);
  require_intact(estimate.tolerance >= 0 && estimate.tolerance < 1, "tolerance");
  estimate.lower = optional(fit, "bounds", 2 * dimension);
  if (estimate.lower != nullptr) estimate.upper = estimate.lower + dimension;
  const std::size_t rows = estimate.index.points.count;
  estimate.rows = {required(fit, "values", rows * dimension), rows, dimension};
  estimate.weights = optional(fit, "weights", rows);
  if (estimate.whitening.unmix != nullptr)
    estimate.mix = required(fit, "mix", dimension * dimension);
  return estimate;
}

Rcpp::NumericVector padded(std::size_t size) {
  Rcpp::NumericVector values(Rcpp::no_init(static_cast<R_xlen_t>(size + kPointPadding)));
  discern::prefer_huge_pages(values.begin(), size);
  std::fill(values.end() - kPointPadding, values.end(), 0.0);
  return values;
}

// A view of the results of R's new_pairs() and root_whitening().
kde::Pairs as_pairs(const Rcpp::List& list, const Rcpp::List& whitening) {
  kde::Pairs pairs;
  const std::size_t dimension = stored(whitening, "centre").size();
  const Stored x = stored(list, "x");
  pairs.points = {x.data(), x.size() / dimension, dimension};
  pairs.whitening = as_whitening(whitening, dimension);
  pairs.weights = required(list, "weights", pairs.points.rows);
  pairs.owners = INTEGER_RO(list["owners"]);
  pairs.scored_count = stored(list, "score_weights").size();
  pairs.scored = INTEGER_RO(list["scored"]);
  pairs.score_weights = required(list, "score_weights", pairs.scored_count);
  pairs.own_weights = required(list, "own_weights", pairs.scored_count);
  pairs.other_weights = required(list, "other_weights", pairs.scored_count);
  pairs.reach = *required(list, "reach", 1);
  return pairs;
}

// Null for NULL.
const double* as_weights(const Rcpp::RObject& weights) {
  return weights.isNULL() ? nullptr : REAL_RO(weights);
}

// From a list of `x`, its `weights` or NULL, its two `bounds`, and whether it `wraps` around them.
kde::Line as_line(const Rcpp::List& column) {
  const Stored x = stored(column, "x");
  const double* bounds = required(column, "bounds", 2);
  return {kde::smooth_column(x.data(), optional(column, "weights", x.size()), x.size(), 0),
          bounds[0], bounds[1], field<bool>(column, "wraps")};
}

// In the order of kde::Transform::Kind.
constexpr std::array<const char*, 3> kTransformNames = {"log", "logit", "asinh"};

kde::Transform as_transform(const Rcpp::List& list) {
  const std::size_t kind =
      std::find(kTransformNames.begin(), kTransformNames.end(), field<std::string>(list, "kind")) -
      kTransformNames.begin();
  require_intact(kind < kTransformNames.size(), "transform");
  const double* taper = required(list, "taper", 3);
  return {static_cast<kde::Transform::Kind>(kind),
          *required(list, "a", 1),
          *required(list, "b", 1),
          *required(list, "unit", 1),
          taper[0],
          taper[1],
          taper[2]};
}

}  // namespace

// The least and greatest value of each column of a double matrix, which is not copied.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_column_ranges(const Rcpp::RObject& x) {
  const std::size_t rows = Rf_nrows(x);
  Rcpp::NumericMatrix ranges(2, Rf_ncols(x));
  for (int j = 0; j < ranges.ncol(); ++j) {
    discern::simd::kernels().kde.range(REAL_RO(x) + j * rows, rows, &ranges(0, j), &ranges(1, j));
  }
  return ranges;
}

// A value in the thick of each column. Subtracting it first saves the digits of shifted data.
// [[Rcpp::export(rng = false)]]
std::vector<double> core_kde_centre(const Rcpp::RObject& x) {
  require_intact(TYPEOF(x) == REALSXP && Rf_xlength(x) > 0, "values");
  const std::size_t rows = Rf_nrows(x);
  std::vector<double> centres(Rf_ncols(x));
  std::vector<double> sample(std::min<std::size_t>(rows, 101));
  for (std::size_t j = 0; j < centres.size(); ++j) {
    for (std::size_t i = 0; i < sample.size(); ++i) {
      sample[i] = REAL_RO(x)[j * rows + i * rows / sample.size()];
    }
    double* const middle = &sample[sample.size() / 2];
    std::nth_element(sample.data(), middle, sample.data() + sample.size());
    centres[j] = *middle;
  }
  return centres;
}

// `layout` is "flat", "tree", "series" or "strips".
// [[Rcpp::export(rng = false)]]
Rcpp::List core_kde_index(const Rcpp::List& fit, const std::string& layout, const Rcpp::List& job) {
  const std::size_t dimension = stored(fit, "centre").size();
  const Stored values = stored(fit, "values");
  const discern::MatrixView x = {values.data(), values.size() / dimension, dimension};
  const double* weights = optional(fit, "weights", x.rows);
  Rcpp::NumericVector points = padded(values.size());
  Rcpp::NumericVector sorted = padded(weights == nullptr ? 0 : x.rows);
  kde::Layout choice = layout == "flat" ? kde::Layout::kFlat : kde::Layout::kTree;
  if (layout == "series") choice = kde::Layout::kSeries;
  if (layout == "strips") choice = kde::Layout::kStrips;
  discern::Team team = discern::start(job);
  const kde::Tree tree =
      kde::build_index(x, weights, as_whitening(fit, dimension), choice, points.begin(),
                       weights == nullptr ? nullptr : sorted.begin(), team);
  return Rcpp::List::create(
      Rcpp::Named("points") = points,
      Rcpp::Named("weights") = weights == nullptr ? Rcpp::RObject() : Rcpp::RObject(sorted),
      Rcpp::Named("nodes") = tree.nodes, Rcpp::Named("series") = tree.series);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_kde_log_mean(const Rcpp::List& fit, const Rcpp::NumericMatrix& x,
                                      const Rcpp::List& job) {
  Rcpp::NumericVector result(Rcpp::no_init(x.nrow()));
  discern::Team team = discern::start(job);
  kde::log_mean_profile(as_estimate(fit, x.ncol()), discern::view(x), result.begin(), team);
  return result;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_kde_cdf(const Rcpp::List& fit, const Rcpp::NumericVector& x,
                                 const Rcpp::List& job) {
  Rcpp::NumericVector result(Rcpp::no_init(x.size()));
  discern::Team team = discern::start(job);
  kde::unbounded_cdf(as_estimate(fit, 1), {x.begin(), static_cast<std::size_t>(x.size()), 1},
                     result.begin(), team);
  return result;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_kde_draws(const Rcpp::List& fit, int rows, int dimension, double seed,
                                   const Rcpp::List& job) {
  const kde::Estimate estimate = as_estimate(fit, dimension);
  Rcpp::NumericMatrix draws(Rcpp::no_init(rows, dimension));
  discern::prefer_huge_pages(draws.begin(), draws.size());
  discern::Team team = discern::start(job);
  kde::draw(estimate, rows, discern::as_seed(seed), team, draws.begin());
  return draws;
}

// `bounds` has a row of (lower, upper) for each column of `x`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_reflect(const Rcpp::NumericMatrix& x, const Rcpp::NumericMatrix& bounds) {
  require_intact(bounds.nrow() == x.ncol() && bounds.ncol() == 2, "bounds");
  Rcpp::NumericMatrix result = Rcpp::clone(x);
  const std::size_t rows = x.nrow();
  for (int j = 0; j < x.ncol(); ++j) {
    kde::reflect(result.begin() + j * rows, rows, bounds(j, 0), bounds(j, 1));
  }
  return result;
}

// `options` holds `gradient`, and either the likelihood's `log_floor` or the squared error's
// `wide`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_kde_score(const Rcpp::List& pairs, const Rcpp::List& whitening,
                          const Rcpp::List& options, const Rcpp::List& job) {
  discern::Team team = discern::start(job);
  const bool gradient = options["gradient"];
  const kde::Score score =
      options.containsElementNamed("wide")
          ? kde::squared_error_score(as_pairs(pairs, whitening), options["wide"], gradient, team)
          : kde::likelihood_score(as_pairs(pairs, whitening), options["log_floor"], gradient, team);
  return Rcpp::List::create(Rcpp::Named("value") = score.value,
                            Rcpp::Named("active") = score.active,
                            Rcpp::Named("moment") = score.moment);
}

// [[Rcpp::export(rng = false)]]
std::vector<double> core_kde_moments(const Rcpp::List& pairs, const Rcpp::List& whitening,
                                     const Rcpp::List& job) {
  discern::Team team = discern::start(job);
  return kde::pair_moments(as_pairs(pairs, whitening), team);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_kde_pool(const Rcpp::NumericMatrix& x, const Rcpp::NumericVector& weights,
                         const Rcpp::NumericMatrix& transform) {
  const kde::Pooled pooled =
      kde::pool_on_lattice(discern::view(x), weights.begin(), discern::view(transform));
  return Rcpp::List::create(
      Rcpp::Named("first") = pooled.first, Rcpp::Named("second") = pooled.second,
      Rcpp::Named("weights") = pooled.weights, Rcpp::Named("squares") = pooled.squared_weights);
}

// [[Rcpp::export(rng = false)]]
std::vector<double> core_column_sds(const Rcpp::NumericMatrix& x, const Rcpp::RObject& weights) {
  const discern::MatrixView values = discern::view(x);
  std::vector<double> sds(values.cols);
  for (std::size_t j = 0; j < values.cols; ++j) {
    sds[j] = kde::weighted_sd(values.column(j), as_weights(weights), values.rows);
  }
  return sds;
}

// [[Rcpp::export(rng = false)]]
std::vector<double> core_quantiles(const Rcpp::RObject& x, const Rcpp::RObject& weights,
                                   const std::vector<double>& probs) {
  return kde::quantiles(REAL_RO(x), as_weights(weights), Rf_xlength(x), probs);
}

// The fields of kde::Smoothed for all the columns: `x`, in the order of the rows and in units of
// each column's `spread` about its `centre`, and whether each row is `typical`: within all fences.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_kde_smooth(const Rcpp::NumericMatrix& x, const Rcpp::RObject& weights,
                           const Rcpp::List& job) {
  // Outliers are brought in to where their squares cannot overflow.
  constexpr double kFarthest = 1e12;
  const discern::MatrixView values = discern::view(x);
  const double* const row_weights = as_weights(weights);
  std::vector<kde::Smoothed> columns(values.cols);
  discern::start(job).for_each(values.cols, [&](std::size_t j, std::size_t /*worker*/) {
    const std::size_t stream = values.cols > 1 ? j + 1 : 0;
    columns[j] = kde::smooth_column(values.column(j), row_weights, values.rows, stream);
  });
  Rcpp::NumericMatrix smoothed(Rcpp::no_init(x.nrow(), x.ncol()));
  Rcpp::LogicalVector typical(x.nrow(), 1);
  for (std::size_t j = 0; j < values.cols; ++j) {
    const kde::Smoothed& column = columns[j];
    for (std::size_t i = 0; i < values.rows; ++i) {
      const double z = column.spread > 0 ? (column.values[i] - column.centre) / column.spread : 0;
      smoothed(column.rows[i], j) = std::clamp(z, -kFarthest, kFarthest);
      if (values(i, j) < column.lower_fence || values(i, j) > column.upper_fence) typical[i] = 0;
    }
  }
  const auto gather = [&](double kde::Smoothed::*part) {
    std::vector<double> parts(columns.size());
    for (std::size_t j = 0; j < columns.size(); ++j) parts[j] = columns[j].*part;
    return parts;
  };
  using Rcpp::Named;
  return Rcpp::List::create(Named("x") = smoothed, Named("typical") = typical,
                            Named("centre") = gather(&kde::Smoothed::centre),
                            Named("spread") = gather(&kde::Smoothed::spread),
                            Named("separation") = gather(&kde::Smoothed::separation),
                            Named("least") = gather(&kde::Smoothed::least));
}

// For one column, the `bandwidth` of the plug-in or the `automatic` rule, the `trust` that the
// latter put in cross-validation, and the column's `least` bandwidth and `spread`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_kde_line_bandwidth(const Rcpp::List& column, bool automatic) {
  const kde::Line line = as_line(column);
  const kde::LineChoice choice = automatic
                                     ? kde::automatic_bandwidth(line)
                                     : kde::LineChoice{kde::plugin_bandwidth(line, line.spread), 0};
  using Rcpp::Named;
  return Rcpp::List::create(Named("bandwidth") = choice.bandwidth, Named("trust") = choice.trust,
                            Named("least") = line.least, Named("spread") = line.spread);
}

// The transform that a column calls for, or NULL. `options` has `forced`, which asks for the best
// asinh in any case, or else the `step` and `alone` of kde::choose_transform().
// [[Rcpp::export(rng = false)]]
Rcpp::RObject core_kde_choose_transform(const Rcpp::List& column, const Rcpp::List& options) {
  const kde::Line line = as_line(column);
  const std::optional<kde::Transform> found =
      options.containsElementNamed("forced")
          ? kde::fit_asinh(line)
          : kde::choose_transform(line, options["step"], options["alone"]);
  if (!found) return R_NilValue;
  using Rcpp::Named;
  return Rcpp::List::create(
      Named("kind") = kTransformNames[static_cast<std::size_t>(found->kind)], Named("a") = found->a,
      Named("b") = found->b, Named("unit") = found->unit,
      Named("taper") = std::vector<double>{found->low, found->high, found->taper});
}

// Maps each column of `x` by the `transform` among its `scales`, if it has one. `what` is
// "forward", "inverse" or "log_slope".
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_kde_transform(const Rcpp::NumericMatrix& x, const Rcpp::List& scales,
                                       const std::string& what) {
  require_intact(scales.size() == x.ncol(), "scales");
  const auto apply = what == "forward"   ? &kde::Transform::forward
                     : what == "inverse" ? &kde::Transform::inverse
                                         : &kde::Transform::log_slope;
  const discern::MatrixView values = discern::view(x);
  Rcpp::NumericMatrix result(x.nrow(), x.ncol());
  for (std::size_t j = 0; j < values.cols; ++j) {
    const Rcpp::List scale = scales[static_cast<R_xlen_t>(j)];
    const double* const from = values.column(j);
    double* const to = result.begin() + j * values.rows;
    if (scale.containsElementNamed("transform")) {
      const kde::Transform map = as_transform(field<Rcpp::List>(scale, "transform"));
      std::transform(from, from + values.rows, to, [&](double at) { return (map.*apply)(at); });
    } else if (what != "log_slope") {
      std::copy_n(from, values.rows, to);
    }
  }
  return result;
}

// The rows of a matrix in the order of its first column, from 1.
// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_kde_order(const Rcpp::RObject& x) {
  const std::vector<std::size_t> rows = kde::sorted_rows(REAL_RO(x), Rf_nrows(x));
  Rcpp::IntegerVector order(Rcpp::no_init(static_cast<R_xlen_t>(rows.size())));
  std::transform(rows.begin(), rows.end(), order.begin(), [](std::size_t row) { return row + 1; });
  return order;
}
