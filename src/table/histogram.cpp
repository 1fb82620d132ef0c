#include "table/histogram.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace discern::table {
namespace {

// A cut must raise the log likelihood by this many nats, unless its bin is large.
constexpr double kLeastGain = 5;
// A gap this many times the spacing beside it is empty space, as between two clusters. Less will do
// where a point mass lies across it, as -9 does from the ages.
constexpr double kEmptyGap = 80;
constexpr double kGapToMass = 6;
// A long column is cut only at about this many places, and more finely towards its ends.
constexpr std::size_t kMostBreaks = 500;
// A cell of a grid stops just short of half a step, so that rounding returns to its point.
constexpr double kHalfCell = 0.499;

// A place where a bin may end, and the first value above it.
struct Break {
  double at;
  std::size_t next;
};

class Histogram {
 public:
  Histogram(const Tally& tally, const std::vector<bool>& masses, std::size_t min_count,
            Random& random)
      : tally_(tally), masses_(masses), min_count_(min_count), below_(tally.size() + 1) {
    for (std::size_t i = 0; i < tally.size(); ++i) {
      below_[i + 1] = below_[i] + (masses[i] ? 0 : tally.holders[i]);
    }
    most_rows_ = std::min(2 * std::pow(below_.back(), 0.6), std::max(below_.back() / 5, 4.0));
    place_edges(random);
  }

  std::vector<Break> breaks() const {
    std::vector<Break> breaks{edges_[0]};
    std::size_t from = 0;
    // The upper ends of the bins still to be looked at, with the lowest last.
    std::vector<std::size_t> open{edges_.size() - 1};
    while (!open.empty()) {
      const std::size_t inner = cut(from, open.back());
      if (inner == from) {
        from = open.back();
        breaks.push_back(edges_[from]);
        open.pop_back();
      } else {
        open.push_back(inner);
      }
    }
    if (min_count_ > 1 && breaks.size() > 2) {
      draw_in(breaks.front(), breaks[1]);
      draw_in(breaks.back(), breaks[breaks.size() - 2]);
    }
    return breaks;
  }

 private:
  // Off a grid the edges fall at random in their gaps, or the values could be worked out from them.
  void place_edges(Random& random) {
    const std::vector<double>& x = tally_.values;
    const std::size_t last = x.size() - 1;
    const double step = tally_.grid.step;
    const auto between = [&](double low, double high) {
      return low + (high - low) * random.uniform();
    };
    const auto on_cell = [&](double reach) {
      return step > 0 ? step * (std::floor(reach / step) + 0.5) : reach;
    };
    // How far the edge of value i lies towards a gap. `far` is a value behind it.
    const auto shore = [&](std::size_t i, std::size_t far, std::size_t across) {
      const double gap = std::abs(x[across] - x[i]);
      const double spacing = std::abs(x[i] - x[far]) / 4;
      if (step > 0 && gap > 1.5 * step && tally_.holders[i] >= 3) return step / 2;
      const double empty = masses_[across] ? kGapToMass : kEmptyGap;
      return spacing > 0 && gap > empty * spacing ? on_cell(spacing * between(0.5, 1)) : 0.0;
    };
    const auto inset = [&](double gap) {
      return step > 0 ? -kHalfCell * step : gap * between(0.05, 0.3);
    };
    edges_.push_back({x[0] + inset(x[1] - x[0]), 0});
    for (std::size_t i = 1; i <= last; ++i) {
      const double gap = x[i] - x[i - 1];
      const double after = shore(i - 1, i - std::min<std::size_t>(i, 5), i);
      const double before = shore(i, std::min(i + 4, last), i - 1);
      if (after > 0) edges_.push_back({x[i - 1] + after, i});
      const std::size_t stride = std::min(last / kMostBreaks, std::min(i, last - i) / 16);
      const bool due = i > edges_.back().next + stride || masses_[i] || masses_[i - 1];
      if (after == 0 && before == 0 && due) {
        const double share = step > 0 ? 0.4999 : between(0.35, 0.65);
        edges_.push_back({x[i - 1] + on_cell(gap * share), i});
      }
      if (before > 0) edges_.push_back({x[i] - before, i});
    }
    edges_.push_back({x[last] - inset(x[last] - x[last - 1]), last + 1});
  }

  double rows(std::size_t from, std::size_t to) const {
    return below_[edges_[to].next] - below_[edges_[from].next];
  }

  double fit(std::size_t from, std::size_t to) const {
    const double width = std::max(edges_[to].at - edges_[from].at, 1e-300);
    return rows(from, to) * (std::log(std::max(rows(from, to), 1.0)) - std::log(width));
  }

  // A bin is cut where that raises the log likelihood clearly, which finds gaps and tails, and else
  // in half while it is large. Returns `from` for no cut.
  std::size_t cut(std::size_t from, std::size_t to) const {
    if (rows(from, to) == 0) return from;
    const std::size_t lowest = tally_.reach(edges_[from].next, 1, min_count_, masses_);
    const std::size_t highest = tally_.reach(edges_[to].next - 1, -1, min_count_, masses_);
    std::size_t best = from;
    std::size_t middle = from;
    double most = fit(from, to) + kLeastGain;
    double imbalance = std::numeric_limits<double>::infinity();
    for (std::size_t inner = from + 1; inner < to; ++inner) {
      const bool splits = rows(from, inner) > 0 && rows(inner, to) > 0;
      if (splits && (edges_[inner].next <= lowest || edges_[inner].next > highest)) continue;
      const double both = fit(from, inner) + fit(inner, to);
      // Empty space is cut off even if few rows show it.
      if (!splits && best == from && is_shore(inner, from)) best = inner;
      if (both > most) best = inner;
      most = std::max(most, both);
      const double off = std::abs(rows(from, inner) - rows(inner, to));
      if (splits && off < imbalance) {
        middle = inner;
        imbalance = off;
      }
    }
    return best == from && is_large(from, to) ? middle : best;
  }

  // Whether an edge with no rows on one side has a row next to it on the other.
  bool is_shore(std::size_t edge, std::size_t from) const {
    return rows(from, edge) == 0 ? rows(edge, edge + 1) > 0 : rows(edge - 1, edge) > 0;
  }

  // Bins shrink towards the tails, where the density changes fastest.
  bool is_large(std::size_t from, std::size_t to) const {
    const double outside = std::min(rows(0, from), rows(to, edges_.size() - 1));
    return rows(from, to) > std::min(most_rows_, 12 + outside / 2);
  }

  // Moves the outer end of a bin in, to where the bin has the mean of its rows. It then tells of
  // all of them, and not of the most extreme.
  void draw_in(Break& outer, const Break& inner) const {
    double weight = 0;
    double distance = 0;
    for (std::size_t i = std::min(outer.next, inner.next); i < std::max(outer.next, inner.next);
         ++i) {
      if (masses_[i]) continue;
      weight += tally_.weights[i];
      distance += tally_.weights[i] * (tally_.values[i] - inner.at);
    }
    const std::size_t extreme = outer.next == 0 ? 0 : outer.next - 1;
    if (weight == 0 || tally_.holders[extreme] >= static_cast<double>(min_count_)) return;
    const double width = 2 * distance / weight;
    if (std::abs(width) < std::abs(outer.at - inner.at)) outer.at = inner.at + width;
  }

  const Tally& tally_;
  const std::vector<bool>& masses_;
  std::size_t min_count_;
  std::vector<double> below_;
  std::vector<Break> edges_;
  double most_rows_;
};

// The counts on a bin's grid points are taken as Poisson, with gamma-distributed rates around the
// bin's mean. This fits the gamma's shape by maximum likelihood; the posterior mean of a rate then
// weighs its count by mean / (mean + shape).
double fit_lumpiness(const Tally& tally, const std::vector<bool>& masses,
                     const std::vector<Break>& breaks, std::vector<double>& means) {
  std::vector<double> points;
  std::vector<double> totals;
  // How many values more than k units hold, for each k.
  std::vector<double> over;
  for (std::size_t b = 1; b < breaks.size(); ++b) {
    double total = 0;
    for (std::size_t i = breaks[b - 1].next; i < breaks[b].next; ++i) {
      if (masses[i]) continue;
      const std::size_t count = static_cast<std::size_t>(tally.holders[i]);
      if (count > over.size()) over.resize(count);
      for (std::size_t k = 0; k < count; ++k) ++over[k];
      total += tally.holders[i];
    }
    points.push_back(std::max((breaks[b].at - breaks[b - 1].at) / tally.grid.step, 1.0));
    totals.push_back(total);
    means.push_back(total / points.back());
  }
  double best = 0;
  double most = -std::numeric_limits<double>::infinity();
  for (int power = -40; power <= 16; ++power) {
    const double shape = std::exp(power / 2.0);
    double likelihood = 0;
    for (std::size_t k = 0; k < over.size(); ++k) {
      likelihood += over[k] * std::log1p(static_cast<double>(k) / shape);
    }
    for (std::size_t b = 0; b < means.size(); ++b) {
      likelihood -= (points[b] * shape + totals[b]) * std::log1p(means[b] / shape);
    }
    if (likelihood > most) best = shape;
    most = std::max(most, likelihood);
  }
  return best;
}

// Appends a bin's knots, each with the weight since the knot before. Of each value a share is
// `kept` as a point mass. The rest is spread evenly or, if `bent`, in two pieces that keep its
// mean.
void add_bin(const Tally& tally, const std::vector<double>& kept, Break low, Break high, bool bent,
             Quantiles& margin) {
  double weight = 0;
  double moment = 0;
  // Places, and the point mass at each.
  std::vector<std::pair<double, double>> stops;
  for (std::size_t i = low.next; i < high.next; ++i) {
    const double part = tally.weights[i] * (1 - kept[i]);
    weight += part;
    moment += part * ((tally.values[i] - low.at) / (high.at - low.at));
    if (kept[i] > 0) stops.emplace_back(tally.values[i], tally.weights[i] * kept[i]);
  }
  const double bend = bent && weight > 0 ? std::clamp(moment / weight, 0.1, 0.9) : 0.5;
  if (weight > 0) {
    stops.insert(stops.end(), {{low.at, 0}, {high.at, 0}});
    if (bent) stops.emplace_back(low.at + bend * (high.at - low.at), 0);
    std::sort(stops.begin(), stops.end());
  }
  double passed = 0;
  for (const auto& [at, mass] : stops) {
    const double t = weight > 0 ? std::clamp((at - low.at) / (high.at - low.at), 0.0, 1.0) : 0;
    const double share = t < bend ? t * (1 - bend) / bend : 1 - (1 - t) * bend / (1 - bend);
    margin.value.push_back(at);
    margin.prob.push_back(weight * std::max(share - passed, 0.0));
    passed = share;
    if (mass == 0) continue;
    margin.value.push_back(at);
    margin.prob.push_back(mass);
  }
}

}  // namespace

Quantiles fit_margin(const Tally& tally, const std::vector<bool>& masses, std::size_t min_count,
                     Random& random) {
  const std::vector<double>& x = tally.values;
  std::vector<double> kept(masses.begin(), masses.end());
  std::vector<Break> breaks{{x.front(), 0}, {x.back(), x.size()}};
  if (x.size() == 1) {
    kept[0] = 1;
  } else if (std::count(masses.begin(), masses.end(), false) > 0) {
    breaks = Histogram(tally, masses, min_count, random).breaks();
    std::vector<double> means;
    const double shape = tally.grid.step > 0 ? fit_lumpiness(tally, masses, breaks, means) : 0;
    for (std::size_t b = 0; b < means.size(); ++b) {
      const double trust = means[b] / (means[b] + shape);
      for (std::size_t i = breaks[b].next; i < breaks[b + 1].next && trust > 0.05; ++i) {
        if (tally.holders[i] >= std::max(2.0, static_cast<double>(min_count))) {
          kept[i] = std::max(kept[i], trust);
        }
      }
    }
  }

  Quantiles margin;
  for (std::size_t b = 1; b < breaks.size(); ++b) {
    add_bin(tally, kept, breaks[b - 1], breaks[b], b == 1 || b + 1 == breaks.size(), margin);
  }
  std::partial_sum(margin.prob.begin(), margin.prob.end(), margin.prob.begin());
  const double total = margin.prob.back();
  for (double& prob : margin.prob) prob /= total;
  return margin;
}

}  // namespace discern::table
