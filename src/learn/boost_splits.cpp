#include "learn/boost_splits.h"

#include <algorithm>
#include <array>

namespace discern::boost {
namespace {

// Each moved label costs a step of every prediction.
constexpr std::size_t kMostMovedLabels = 32;
// Added to a label's curvature, in units of noise, so that rare labels sort near the middle.
constexpr double kLabelShrinkage = 5;
// Ordering k labels by their residuals gains about this much a label from noise alone.
constexpr double kChanceGainPerLabel = 0.5;

// One feature's sums in the histogram of its group.
struct Sums {
  const Moments* first;
  std::size_t codes;

  Moments operator[](std::size_t code) const { return first[code * kTreeGroup]; }
  Moments over(std::size_t begin, std::size_t end) const {
    Moments sum = 0;
    for (std::size_t code = begin; code < std::min(end, codes); ++code) sum += (*this)[code];
    return sum;
  }
};

// Whether a split of at most this merit can be ruled out, with a margin for rounding.
bool falls_short(double merit, const Split& rival, const SplitRule& rule) {
  return merit * (1 + 1e-9) < rival.gain + rule.merit(rule.total);
}

Split range_split(std::size_t feature, Sums sums, std::size_t begin, std::size_t end,
                  const SplitRule& rule) {
  const Moments moved = sums.over(begin, end);
  const std::bitset<256> codes = ~std::bitset<256>() >> (256 - (end - begin)) << begin;
  return {feature, codes, moved, rule.gain(moved)};
}

// The side without NA moves. Where the leaf has no NA, the lighter side does.
Split number_split(std::size_t feature, Sums sums, std::size_t cut, bool missing_is_low,
                   const SplitRule& rule) {
  std::size_t next = cut + 1;
  while (next < sums.codes && sums[next] == 0) ++next;
  if (cut == 0 || next == sums.codes) return range_split(feature, sums, 1, 256, rule);
  const std::size_t middle = (cut + next + 1) / 2;
  const Split low = range_split(feature, sums, 1, middle, rule);
  if (sums[0] == 0) missing_is_low = 2 * curvature_of(low.moved) > curvature_of(rule.total);
  return missing_is_low ? range_split(feature, sums, middle, 256, rule) : low;
}

Split best_number_split(const Group& group, const Moments* histogram,
                        const std::vector<Feature>& features, const SplitRule& rule,
                        const Split& rival) {
  const simd::CutRule cut_rule{gradient_of(rule.total), curvature_of(rule.total),
                               rule.least_curvature, rule.ridge};
  double best = 0;
  std::size_t lane = 0;
  std::size_t cut = 0;
  bool missing_is_low = true;
  // Starting from code 1 leaves NA with the high values.
  for (std::size_t first = 0; first <= std::size_t{group.has_missing}; ++first) {
    std::array<double, kTreeGroup> merits;
    std::array<double, kTreeGroup> cuts;
    simd::kernels().tree.best_cuts(histogram, first, group.number_codes, cut_rule, merits.data(),
                                   cuts.data());
    for (std::size_t k = 0; k < group.width; ++k) {
      if (merits[k] <= best || features[group.first_feature + k].is_label()) continue;
      best = merits[k];
      lane = k;
      cut = static_cast<std::size_t>(cuts[k]);
      missing_is_low = first == 0;
    }
  }
  if (best == 0 || falls_short(best, rival, rule)) return {};
  const std::size_t feature = group.first_feature + lane;
  return number_split(feature, {histogram + lane, features[feature].codes()}, cut, missing_is_low,
                      rule);
}

// No split of the labels has more merit than a leaf for each would.
double most_merit(Sums sums) {
  double merit = 0;
  for (std::size_t code = 0; code < sums.codes; ++code) {
    const double gradient = gradient_of(sums[code]);
    merit += gradient * gradient / (curvature_of(sums[code]) + 1e-9);
  }
  return merit;
}

struct Label {
  double step;
  std::size_t code;
};

// The best set of labels is a run from one end of their order by Newton step.
Split best_label_split(std::size_t feature, Sums sums, const SplitRule& rule) {
  const double mean = gradient_of(rule.total) / (curvature_of(rule.total) + rule.ridge);
  std::array<Label, 256> order;
  std::size_t present = 0;
  for (std::size_t code = 0; code < sums.codes; ++code) {
    if (sums[code] == 0) continue;
    const double curvature = curvature_of(sums[code]);
    const double excess = gradient_of(sums[code]) - mean * curvature;
    order[present++] = {excess / (curvature + kLabelShrinkage * rule.noise), code};
  }
  if (present < 2) return {};
  std::sort(order.begin(), order.begin() + present,
            [](Label a, Label b) { return a.step < b.step; });
  Split best{feature, {}, 0, 0};
  std::size_t begin = 0;
  std::size_t end = 0;
  Moments low = 0;
  for (std::size_t cut = 1; cut < present; ++cut) {
    low += sums[order[cut - 1].code];
    const bool low_can_move = cut <= kMostMovedLabels;
    const bool high_can_move = present - cut <= kMostMovedLabels;
    if (!(low_can_move || high_can_move) || !rule.allows(low)) continue;
    const double gain = rule.gain(low);
    if (gain <= best.gain) continue;
    // Where either side can move, the lighter does, so that unseen labels stay with most rows.
    const bool low_moves =
        low_can_move && (!high_can_move || 2 * curvature_of(low) <= curvature_of(rule.total));
    best.gain = gain;
    best.moved = low_moves ? low : rule.total - low;
    begin = low_moves ? 0 : cut;
    end = low_moves ? cut : present;
  }
  for (std::size_t k = begin; k < end; ++k) best.codes.set(order[k].code);
  const double chance = kChanceGainPerLabel * static_cast<double>(present - 2) * rule.noise;
  best.gain = std::max(best.gain - chance, best.gain / static_cast<double>(present));
  return best;
}

}  // namespace

bool SplitRule::allows(Moments moved) const {
  return std::min(curvature_of(moved), curvature_of(total - moved)) >= least_curvature;
}

double SplitRule::merit(Moments sums) const {
  return gradient_of(sums) * gradient_of(sums) / (curvature_of(sums) + ridge);
}

double SplitRule::gain(Moments moved) const {
  return merit(moved) + merit(total - moved) - merit(total);
}

void improve_split(const Group& group, const Moments* histogram,
                   const std::vector<Feature>& features, const SplitRule& rule, Split& best) {
  const auto offer = [&](const Split& split) {
    if (split.gain > best.gain) best = split;
  };
  if (group.number_codes > 0) offer(best_number_split(group, histogram, features, rule, best));
  for (std::size_t k = 0; k < group.width; ++k) {
    const std::size_t j = group.first_feature + k;
    const Sums sums{histogram + k, features[j].codes()};
    if (!features[j].is_label() || falls_short(most_merit(sums), best, rule)) continue;
    offer(best_label_split(j, sums, rule));
  }
}

Split split_at(Cut cut, const Group& group, const Moments* histogram, const SplitRule& rule) {
  const Sums sums{histogram + (cut.feature - group.first_feature), group.codes};
  return range_split(cut.feature, sums, cut.code + 1, 256, rule);
}

}  // namespace discern::boost
