#include "chain/proposal.h"

#include <array>
#include <numeric>
#include <optional>
#include <utility>

namespace discern::chain {
namespace {

using Numbers = std::vector<double>;

// Held-out nats that trees or networks must gain. Early stopping finds about 3 in pure noise.
constexpr double kLeastGain = 5;
// A ratio of a residual to its scale counts for no more than this in the fit of the scale.
constexpr double kLargestRatio = 6;
constexpr int kScoringSteps = 3;
// A scale is seen through much more noise than a location, so its trees are small.
constexpr std::size_t kScaleLeaves = 6;
constexpr double kLeastScale = 1e-7;

double weighted_mean(const Numbers& weights, Span<double> x) {
  return std::inner_product(x.begin(), x.end(), weights.begin(), 0.0) /
         std::accumulate(weights.begin(), weights.begin() + x.size(), 0.0);
}

template <typename F>
Numbers tabulate(std::size_t size, const F& f) {
  Numbers values(size);
  for (std::size_t i = 0; i < size; ++i) values[i] = f(i);
  return values;
}

Numbers with_location(const Parents& rows, const Numbers& locations) {
  Numbers cells = rows.values;
  cells.insert(cells.end(), locations.begin(), locations.end());
  return cells;
}

// The regression on one axis.
struct Regression {
  // The middle of each row's cell of the grid, and a random point of it.
  Numbers middles;
  Numbers spread;
  Proposal proposal;
  Numbers locations;
  Numbers log_scales;

  std::size_t size() const { return spread.size(); }
  double error(std::size_t i) const {
    return (spread[i] - locations[i]) * std::exp(-log_scales[i]);
  }
  // The slope in the log scale of a Laplace likelihood, which is robust and has unit information.
  double scale_slope(std::size_t i) const {
    return std::min(std::abs(error(i)), kLargestRatio) - 1;
  }

  void fit_location(AdditiveFitter& fitter, const Parents& rows, Team& team) {
    proposal.location = fitter.fit(middles, team);
    locations = proposal.location.predict(rows);
  }

  // Fisher scoring, from a constant scale.
  void fit_scale(AdditiveFitter& fitter, const Parents& rows, const Design& design, Team& team) {
    const Numbers sizes =
        tabulate(size(), [&](std::size_t i) { return std::abs(spread[i] - locations[i]); });
    log_scales.assign(size(), std::log(weighted_mean(design.weights, sizes) + kLeastScale));
    for (int step = 0; step < kScoringSteps; ++step) {
      proposal.log_scale = fitter.fit(
          tabulate(size(), [&](std::size_t i) { return log_scales[i] + scale_slope(i); }), team);
      log_scales = proposal.log_scale.predict(rows);
      if (proposal.log_scale.parents.empty()) break;
    }
  }

  Numbers errors() const {
    return tabulate(size(), [&](std::size_t i) { return error(i); });
  }

  double freedom() const { return proposal.location.freedom() + proposal.log_scale.freedom(); }
};

// The weights, none negative, of two predictions of y under which held-out rows have the least
// squared error. Both are 0 unless that gains clearly.
std::array<double, 2> stack_two(const Numbers& y, const Numbers& a, const Numbers& b,
                                const Design& design) {
  double aa = 1e-9, bb = 1e-9, ab = 0, ay = 0, by = 0, yy = 1e-9, rows = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double weight = design.weights[i] / std::max(1.0, std::abs(y[i]) / boost::kHuberBend);
    aa += weight * a[i] * a[i];
    bb += weight * b[i] * b[i];
    ab += weight * a[i] * b[i];
    ay += weight * a[i] * y[i];
    by += weight * b[i] * y[i];
    yy += weight * y[i] * y[i];
    ++rows;
  }
  const double determinant = aa * bb - ab * ab;
  std::array<double, 2> best{(ay * bb - by * ab) / determinant, (by * aa - ay * ab) / determinant};
  // A learner with little weight is not worth its time in every prediction.
  if (!(best[0] > 0.05 && best[1] > 0.05)) {
    best = ay * ay / aa > by * by / bb ? std::array{ay / aa, 0.0} : std::array{0.0, by / bb};
  }
  for (double& weight : best) weight = std::clamp(weight, 0.0, 1.5);
  const double fall = 2 * (best[0] * ay + best[1] * by - best[0] * best[1] * ab) -
                      best[0] * best[0] * aa - best[1] * best[1] * bb;
  return design.worth * rows * fall / yy > 2 * kLeastGain ? best : std::array{0.0, 0.0};
}

boost::Settings regression_settings(std::size_t rows, const Effort& effort) {
  return {{effort.regression_leaves, 2, 1, effort.regression_rate},
          effort.regression_rounds,
          static_cast<std::size_t>(1 / effort.regression_rate) + 2,
          std::min<std::size_t>(255, 16 + rows / 16)};
}

// Trees and networks for what the additive location leaves, over two deals of the rows into folds.
// Returns the factor by which a new row's error is smaller than a held-out row's, since it meets
// all the learners and not two, or 0 if no learner was kept.
double refine_location(Regression& fit, const Parents& rows, Design design, const Effort& effort,
                       std::uint64_t seed, Team& team) {
  const std::size_t size = fit.size();
  Numbers residuals =
      tabulate(size, [&](std::size_t i) { return fit.middles[i] - fit.locations[i]; });
  // Weighing by the inverse scale, not its square, allows for the error in that scale.
  const double usual = weighted_mean(design.weights, fit.log_scales);
  for (std::size_t i = 0; i < size; ++i) {
    design.weights[i] *= std::clamp(std::exp(usual - fit.log_scales[i]), 0.2, 5.0);
  }
  const auto mean_size = [&](const Numbers& x) {
    return weighted_mean(design.weights,
                         tabulate(size, [&](std::size_t i) { return std::abs(x[i]); }));
  };
  const double unit = kLeastScale + mean_size(residuals);
  for (double& residual : residuals) residual /= unit;
  Forests forests;
  Networks networks;
  // By trees and by networks, in each deal.
  std::array<std::array<Numbers, 2>, 2> fitted;
  for (std::size_t deal = 0; deal < 2; ++deal) {
    Bag<Forests> trees = fit_forests(rows.view(), rows.levels(),
                                     {residuals.data(), nullptr, 0, design.weights.data(), true},
                                     design, effort.bags, regression_settings(size, effort), team);
    Bag<Networks> nets =
        fit_networks(rows, fit.proposal.regressors, residuals, design, effort, seed + deal, team);
    forests.insert(forests.end(), trees.learners.begin(), trees.learners.end());
    networks.insert(networks.end(), nets.learners.begin(), nets.learners.end());
    fitted[0][deal] = std::move(trees.fitted);
    fitted[1][deal] = std::move(nets.fitted);
    std::swap(design.folds, design.second_folds);
  }
  const auto halves = [&](std::size_t kind, double sign) {
    return tabulate(
        size, [&](std::size_t i) { return (fitted[kind][0][i] + sign * fitted[kind][1][i]) / 2; });
  };
  const std::array<Numbers, 2> means{halves(0, 1), halves(1, 1)};
  const std::array<double, 2> weights = stack_two(residuals, means[0], means[1], design);
  if (weights[0] + weights[1] == 0) return 0;
  fit.proposal.location_trees = scaled(std::move(forests), unit * weights[0]);
  fit.proposal.networks = scaled(networks, unit * weights[1]);
  Numbers noise = halves(0, -1);
  const Numbers network_noise = halves(1, -1);
  for (std::size_t i = 0; i < size; ++i) {
    const double step = weights[0] * means[0][i] + weights[1] * means[1][i];
    fit.locations[i] += unit * step;
    residuals[i] -= step;
    noise[i] = weights[0] * noise[i] + weights[1] * network_noise[i];
  }
  const double averaged = 1 - 1 / static_cast<double>(effort.bags);
  return std::sqrt(std::max(
      1 - averaged * std::pow(mean_size(noise) / (mean_size(residuals) + kLeastScale), 2), 0.5));
}

void refine_scale(Regression& fit, const Parents& rows, const Design& design, const Effort& effort,
                  Team& team) {
  const Numbers slopes = tabulate(fit.size(), [&](std::size_t i) { return fit.scale_slope(i); });
  const Numbers cells = with_location(rows, fit.locations);
  boost::Settings settings = regression_settings(fit.size(), effort);
  settings.tree.leaves = kScaleLeaves;
  settings.tree.min_leaf = 20;
  Bag<Forests> trees = fit_forests({cells.data(), rows.rows, rows.links.size() + 1}, rows.levels(1),
                                   {slopes.data(), nullptr, 0, design.weights.data(), true}, design,
                                   effort.bags, settings, team);
  if (trees.gain * design.worth < kLeastGain) return;
  fit.proposal.scale_trees = scaled(std::move(trees.learners), 1);
  for (std::size_t i = 0; i < fit.size(); ++i) fit.log_scales[i] += trees.fitted[i];
}

}  // namespace

double spread_score(const Link& link, const Axis& axis, double x, double along) {
  return axis(x + (along - 0.5) * link.grid.step);
}

double log_slope(const Link& link, const Axis& axis, double x) {
  const double step = link.grid.step;
  const double mean = step > 0 ? (axis(x + step / 2) - axis(x - step / 2)) / step : 0;
  return std::log(std::max(mean > 0 ? mean : axis.slope(x), 1e-300));
}

Placement Proposal::place(const Parents& rows, Team& team) const {
  Placement placement{location.predict(rows), log_scale.predict(rows)};
  add_forests(location_trees, rows.view(), team, placement.locations.data());
  add_networks(networks, rows, regressors, placement.locations.data());
  if (!scale_trees.empty()) {
    const Numbers cells = with_location(rows, placement.locations);
    add_forests(scale_trees, {cells.data(), rows.rows, rows.links.size() + 1}, team,
                placement.scales.data());
  }
  for (double& scale : placement.scales) {
    scale = std::exp(std::clamp(scale, least_log_scale, most_log_scale));
  }
  return placement;
}

FittedProposal fit_proposal(const Link& link, Span<double> axis_costs, const Parents& rows,
                            Span<double> values, const Design& design, const Effort& effort,
                            std::uint64_t seed, Team& team) {
  const std::size_t size = values.size();
  const std::size_t height = std::min(size, effort.additive_rows);
  const std::size_t width = std::min(rows.links.size(), effort.regressors);
  const double total = std::accumulate(design.weights.begin(), design.weights.end(), 0.0);
  const double worth = design.worth * static_cast<double>(size);
  AdditiveFitter fitter(rows, height, width, design.worth, design.weights);

  // The axis under which an additive model is likelier.
  Regression fit;
  double best = 0;
  for (std::size_t a = 0; a < link.axes.size(); ++a) {
    const Axis& axis = link.axes[a];
    Random random(seed, "spread");
    Regression next;
    next.middles =
        tabulate(size, [&](std::size_t i) { return spread_score(link, axis, values[i], 0.5); });
    next.spread = tabulate(
        size, [&](std::size_t i) { return spread_score(link, axis, values[i], random.uniform()); });
    next.proposal.axis = a;
    next.fit_location(fitter, rows, team);
    next.fit_scale(fitter, rows, design, team);
    double score = -axis_costs[a] - next.freedom() / worth;
    if (link.axes.size() > 1) {
      score += fit_errors(next.errors(), design.weights, design.worth).log_likelihood / total +
               weighted_mean(design.weights, tabulate(size, [&](std::size_t i) {
                               return log_slope(link, axis, values[i]) - next.log_scales[i];
                             }));
    }
    if (a > 0 && !(score > best)) continue;
    best = score;
    fit = std::move(next);
  }
  fit.proposal.regressors = width;

  if (width > 0) {
    // The weights of a Student t on 5 degrees of freedom, whose scale is known to a factor of 30.
    const double least = weighted_mean(design.weights, fit.log_scales) - std::log(30.0);
    AdditiveFitter precise(rows, height, width, design.worth, tabulate(height, [&](std::size_t i) {
                             return design.weights[i] *
                                    std::exp(-2 * std::max(fit.log_scales[i], least)) * 6 /
                                    (8 + fit.error(i) * fit.error(i));
                           }));
    fit.fit_location(precise, rows, team);
    fit.fit_scale(fitter, rows, design, team);
  }
  double narrowing = 0;
  if (width > 0 && effort.regression_rounds > 0) {
    const double factor = refine_location(fit, rows, design, effort, seed, team);
    if (factor > 0) {
      narrowing = std::log(factor);
      fit.fit_scale(fitter, rows, design, team);
    }
    refine_scale(fit, rows, design, effort, team);
  }

  Proposal& proposal = fit.proposal;
  FittedErrors errors = fit_errors(fit.errors(), design.weights, design.worth);
  // A new row's residual is larger than those to which the location was fitted.
  const double widening = std::min(
      (proposal.location.freedom() + 1) / (design.worth * static_cast<double>(height)), 0.5);
  proposal.errors = std::move(errors.law);
  const double shift = std::log(errors.scale) + (narrowing < 0 ? 0 : std::atanh(widening));
  proposal.log_scale.intercept += shift + narrowing;
  for (double& log_scale : fit.log_scales) log_scale += shift;
  proposal.least_log_scale =
      *std::min_element(fit.log_scales.begin(), fit.log_scales.end()) + narrowing;
  proposal.most_log_scale = *std::max_element(fit.log_scales.begin(), fit.log_scales.end());
  const double optimism = axis_costs[proposal.axis] + (fit.freedom() + 2) / worth;
  Numbers scales = tabulate(size, [&](std::size_t i) { return std::exp(fit.log_scales[i]); });
  return {std::move(proposal), {std::move(fit.locations), std::move(scales)}, optimism};
}

}  // namespace discern::chain
