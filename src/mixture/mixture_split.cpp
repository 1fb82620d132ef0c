#include "mixture/mixture_split.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <numeric>

namespace discern {
namespace {

using Values = std::vector<double>;

// Gives the values mean 0 and variance 1, or makes them all 0, and returns their variance.
double standardise(Values& values) {
  const double n = static_cast<double>(values.size());
  const double first = values[0];
  for (double& value : values) value -= first;
  const double mean = std::reduce(values.begin(), values.end()) / n;
  for (double& value : values) value -= mean;
  const double variance = std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0);
  const double scale = variance > 1e-18 * n ? std::sqrt(n / variance) : 0;
  for (double& value : values) value *= scale;
  return variance / n;
}

// The scores on the first principal component, by power iteration from the rows' distances.
Values principal_scores(const std::vector<Values>& columns, const Values& distances,
                        double& variance) {
  const std::size_t far = std::max_element(distances.begin(), distances.end()) - distances.begin();
  Values loadings(columns.size());
  for (std::size_t a = 0; a < columns.size(); ++a) loadings[a] = columns[a][far];
  Values scores(distances.size());
  for (int iteration = 0; iteration < 6; ++iteration) {
    std::fill(scores.begin(), scores.end(), 0.0);
    const double length = std::sqrt(
        std::transform_reduce(loadings.begin(), loadings.end(), loadings.begin(), 1e-300));
    for (std::size_t a = 0; a < columns.size(); ++a) {
      const double loading = loadings[a] / length;
      for (std::size_t i = 0; i < scores.size(); ++i) scores[i] += loading * columns[a][i];
    }
    for (std::size_t a = 0; a < columns.size(); ++a) {
      loadings[a] = std::transform_reduce(scores.begin(), scores.end(), columns[a].begin(), 0.0);
    }
  }
  variance = standardise(scores);
  return scores;
}

// Proposes two cuts of standardised values: left from right, and inner from outer. The promises
// are Edgeworth approximations of the distance from normality, raised near the bound
// kurtosis >= skewness^2 + 1, which two separate clumps attain.
void propose_cuts(const Values& values, std::size_t component, double bonus,
                  std::vector<Split>& splits) {
  const double n = static_cast<double>(values.size());
  double skewness = 0;
  double kurtosis = 0;
  for (const double value : values) {
    skewness += value * value * value;
    kurtosis += value * value * value * value;
  }
  skewness /= n;
  kurtosis /= n;
  const double slack = std::clamp((kurtosis - skewness * skewness - 1) / 2, 1e-3, 1.0);
  const double excess = std::max(kurtosis - 3, 0.0);
  const std::array<double, 2> promises = {
      (slack - 1 - std::log(slack)) / 2 + std::log1p(skewness * skewness / 12) + bonus + 0.005,
      std::log1p(excess * excess / 48) / 2};
  for (std::size_t kind = 0; kind < 2; ++kind) {
    Split split{component, n * promises[kind], std::vector<std::uint8_t>(values.size())};
    // The thresholds are off the round values that tied, symmetric data would fall on.
    std::transform(values.begin(), values.end(), split.sides.begin(), [kind](double value) {
      return kind == 0 ? value > 1e-6 : std::abs(value) > 0.999;
    });
    const std::size_t count = std::count(split.sides.begin(), split.sides.end(), 1);
    if (count > 0 && count < values.size()) splits.push_back(std::move(split));
  }
}

void propose_for(const MixtureData& data, const std::vector<std::uint32_t>& rows,
                 std::size_t component, Covariance covariance, std::vector<Split>& splits) {
  std::vector<Values> columns(data.dim(), Values(rows.size()));
  Values distances(rows.size());
  for (std::size_t a = 0; a < data.dim(); ++a) {
    for (std::size_t i = 0; i < rows.size(); ++i) columns[a][i] = data.at(rows[i], a);
    standardise(columns[a]);
    for (std::size_t i = 0; i < rows.size(); ++i) distances[i] += columns[a][i] * columns[a][i];
    propose_cuts(columns[a], component, 0, splits);
  }
  if (data.dim() == 1) return;

  double variance = 0;
  const Values scores = principal_scores(columns, distances, variance);
  // Correlation is a gain in itself where the components cannot express it. Noise alone gives the
  // first principal component a variance of about (1 + sqrt(p / n))^2.
  const double noise =
      1 + std::sqrt(static_cast<double>(data.dim()) / static_cast<double>(rows.size()));
  const double correlation = std::log(std::max(variance / (noise * noise), 1.0));
  propose_cuts(scores, component, correlation * (covariance == Covariance::kDiagonal ? 0.3 : 0.03),
               splits);

  // The cube root of a chi-squared variable is nearly normal.
  for (double& distance : distances) distance = std::cbrt(distance);
  standardise(distances);
  propose_cuts(distances, component, 0, splits);
}

// Takes the spread between two halves of a component out of the covariance within components. As
// their rows weigh what they did in the whole, what is left is still a covariance.
void remove_gap(const std::array<Moments, 2>& halves, double total_weight, Values& within) {
  Values gap = halves[0].mean;
  for (std::size_t a = 0; a < gap.size(); ++a) gap[a] -= halves[1].mean[a];
  const double weight = halves[0].count * halves[1].count / (halves[0].count + halves[1].count);
  remove_spread(within, weight / total_weight, gap);
}

}  // namespace

std::vector<Split> propose_splits(const MixtureData& data, const Membership& members,
                                  Covariance covariance, Team& team) {
  std::vector<std::vector<Split>> by_component(members.rows.size());
  team.for_each(by_component.size(), [&](std::size_t j, std::size_t /*worker*/) {
    if (members.rows[j].size() > 1)
      propose_for(data, members.rows[j], j, covariance, by_component[j]);
  });
  std::vector<Split> splits;
  for (std::vector<Split>& own : by_component) {
    std::move(own.begin(), own.end(), std::back_inserter(splits));
  }
  const auto by_promise = [](const Split& a, const Split& b) { return a.promise > b.promise; };
  std::stable_sort(splits.begin(), splits.end(), by_promise);
  // A component's lesser cuts give way to other components' best.
  Values discounts(members.rows.size(), 1);
  for (Split& split : splits) {
    split.promise *= discounts[split.component];
    discounts[split.component] *= 0.5;
  }
  std::stable_sort(splits.begin(), splits.end(), by_promise);
  return splits;
}

void apply_split(const MixtureData& data, const Membership& members, const Split& split, Team& team,
                 MixtureState& state) {
  const std::size_t j = split.component;
  const bool pooled = !state.within.empty();
  std::array<Moments, 2> halves;
  for (const std::uint8_t side : {0, 1}) {
    std::vector<std::uint32_t> rows;
    Values shares;
    for (std::size_t i = 0; i < split.sides.size(); ++i) {
      if (split.sides[i] != side) continue;
      rows.push_back(members.rows[j][i]);
      if (pooled) shares.push_back(members.shares[j][i]);
    }
    halves[side] = data.measure(rows, pooled || state.mixture.diagonal, team, shares);
  }
  if (pooled) remove_gap(halves, data.total_weight(), state.within);
  const double scale = state.moments[j].count / (halves[0].count + halves[1].count);
  for (Moments& half : halves) half.count *= scale;
  state.moments[j] = std::move(halves[0]);
  state.moments.push_back(std::move(halves[1]));
  state.pulls[j] = {};
  state.pulls.emplace_back();
}

}  // namespace discern
