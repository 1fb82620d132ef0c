#include "correct/raking.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace discern {
namespace {

// On real tables no share is off by a tenth of its standard error after this many sweeps. The cap
// is lowered after the first few, and the others make up for it.
constexpr int kSweeps = 12;
constexpr int kSweepsBeforeCap = 4;
// In real rows. Added to both sides of a ratio, it slows the hats that hardly any row reaches.
constexpr double kPriorRows = 0.5;
// Bounds a factor where the candidates cannot supply what the real rows hold.
constexpr double kLargestFactor = 30;
constexpr std::size_t kBlockRows = 2048;

// A value lies `along` the way from knot `piece` to the next.
struct Place {
  std::uint32_t piece;
  float along;
};

Place locate(const std::vector<double>& knots, double x) {
  if (std::isnan(x)) return {static_cast<std::uint32_t>(knots.size() - 1), 1};
  if (knots.size() == 1) return {0, 0};
  const std::size_t k = find_piece(knots, x);
  const double along = std::clamp((x - knots[k]) / (knots[k + 1] - knots[k]), 0.0, 1.0);
  return {static_cast<std::uint32_t>(k), static_cast<float>(along)};
}

double factor_at(const std::vector<double>& factors, Place place) {
  return factors[place.piece] + place.along * (factors[place.piece + 1] - factors[place.piece]);
}

void add_to_hats(std::vector<double>& hats, Place place, double weight) {
  const double upper = weight * place.along;
  hats[place.piece] += weight - upper;
  hats[place.piece + 1] += upper;
}

class Raker {
 public:
  Raker(RakedColumn& column, const double* candidates, std::size_t count, const double* real,
        Span<double> real_weights)
      : factors_(&column.factors), places_(count), targets_(column.knots.size() + 1) {
    column.factors.assign(targets_.size(), 1);
    for (std::size_t i = 0; i < count; ++i) places_[i] = locate(column.knots, candidates[i]);
    const double unit = static_cast<double>(real_weights.size()) /
                        std::reduce(real_weights.begin(), real_weights.end());
    for (std::size_t i = 0; i < real_weights.size(); ++i) {
      add_to_hats(targets_, locate(column.knots, real[i]), unit * real_weights[i]);
    }
  }

  // One step of proportional fitting. The `weights` are kept uncapped, and count up to the `cap`.
  void step(std::vector<double>& weights, double cap) {
    std::vector<double> hats(targets_.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      add_to_hats(hats, places_[i], std::min(weights[i], cap));
    }
    const double unit =
        std::reduce(targets_.begin(), targets_.end()) / std::reduce(hats.begin(), hats.end());
    const std::vector<double> before = *factors_;
    for (std::size_t k = 0; k < hats.size(); ++k) {
      if (hats[k] == 0) continue;
      const double ratio = (targets_[k] + kPriorRows) / (unit * hats[k] + kPriorRows);
      (*factors_)[k] = std::clamp(before[k] * ratio, 1 / kLargestFactor, kLargestFactor);
    }
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weights[i] *= factor_at(*factors_, places_[i]) / factor_at(before, places_[i]);
    }
  }

 private:
  std::vector<double>* factors_;
  std::vector<Place> places_;
  std::vector<double> targets_;
};

double cap_for(std::vector<double> weights, const CapLimits& limits) {
  for (double& weight : weights) weight = std::log(weight);
  return std::exp(lowest_cap(std::move(weights), limits));
}

}  // namespace

Raked rake(std::vector<RakedColumn>& columns, MatrixView candidates, Span<double> log_weights,
           WeightedRows real, const CapLimits& limits, Team& team) {
  std::vector<Raker> rakers;
  rakers.reserve(columns.size());
  for (std::size_t j = 0; j < columns.size(); ++j) {
    team.poll();
    rakers.emplace_back(columns[j], candidates.column(j), candidates.rows, real.x.column(j),
                        real.weights);
  }
  Weights weights(log_weights);
  double cap = limits.most_candidates;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    if (sweep == kSweepsBeforeCap) cap = cap_for(weights.values, limits);
    for (Raker& raker : rakers) {
      team.poll();
      raker.step(weights.values, cap);
    }
  }
  double sum = 0;
  double squares = 0;
  for (const double weight : weights.values) {
    sum += std::min(weight, cap);
    squares += std::min(weight, cap) * std::min(weight, cap);
  }
  const double mean = sum / static_cast<double>(candidates.rows);
  return {weights.log_mean + std::log(cap), weights.log_mean + std::log(mean),
          squares / (sum * mean)};
}

void raking_terms(const std::vector<RakedColumn>& columns, MatrixView x, Team& team,
                  double* terms) {
  // So many factors cannot overflow.
  constexpr std::size_t kColumnsPerLog = 128;
  team.for_blocks(x.rows, kBlockRows, [&](std::size_t begin, std::size_t end, std::size_t) {
    std::fill(terms + begin, terms + end, 0.0);
    for (std::size_t first = 0; first < columns.size(); first += kColumnsPerLog) {
      std::vector<double> products(end - begin, 1);
      for (std::size_t j = first; j < std::min(first + kColumnsPerLog, columns.size()); ++j) {
        const double* values = x.column(j) + begin;
        for (std::size_t i = 0; i < products.size(); ++i) {
          products[i] *= factor_at(columns[j].factors, locate(columns[j].knots, values[i]));
        }
      }
      for (std::size_t i = 0; i < products.size(); ++i) terms[begin + i] += std::log(products[i]);
    }
  });
}

}  // namespace discern
