#include "learn/boost_grower.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace discern::boost {
namespace {

// A Newton step is far too long where the curvature is near 0.
constexpr double kLongestStep = 4;
// Fewer groups of features do not repay a thread.
constexpr std::size_t kLeastShare = 3;

template <std::size_t width>
void accumulate(const std::uint8_t* codes, const std::uint16_t* rows, const Moments* moments,
                std::size_t count, Moments* histogram) {
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint8_t* row = codes + rows[i] * width;
    const Moments value = moments[i];
    DISCERN_UNROLL
    for (std::size_t k = 0; k < width; ++k) histogram[row[k] * kTreeGroup + k] += value;
  }
}

constexpr std::array kAccumulate = {accumulate<1>, accumulate<2>, accumulate<3>, accumulate<4>,
                                    accumulate<5>, accumulate<6>, accumulate<7>, accumulate<8>};

// Adds `part` to `whole`, or takes it away if `sign` is -1.
template <int sign>
void combine(const Moments* __restrict part, std::size_t codes, Moments* __restrict whole) {
  for (std::size_t i = 0; i < codes * kTreeGroup; i += kTreeGroup) {
    DISCERN_UNROLL
    for (std::size_t k = 0; k < kTreeGroup; ++k) whole[i + k] += sign * part[i + k];
  }
}

// A move for each run of consecutive codes.
void append_moves(const Split& split, std::size_t from, std::size_t to, std::vector<Move>& moves) {
  for (std::size_t code = 0; code < split.codes.size(); ++code) {
    if (!split.codes[code]) continue;
    const std::size_t low = code;
    while (code + 1 < split.codes.size() && split.codes[code + 1]) ++code;
    moves.push_back({static_cast<std::uint32_t>(split.feature), static_cast<std::uint8_t>(from),
                     static_cast<std::uint8_t>(to), static_cast<std::uint8_t>(low),
                     static_cast<std::uint8_t>(code - low)});
  }
}

}  // namespace

Grower::Grower(CodedRows& rows, const Residuals& residuals, const std::vector<Feature>& features,
               const TreeSettings& settings, Team& team, std::size_t threads)
    : rows_(rows),
      residuals_(residuals),
      features_(features),
      settings_(settings),
      groups_(ceil_div(features.size(), kTreeGroup)),
      group_shares_(team, threads, groups_.size(), kLeastShare),
      group_codes_(groups_.size()),
      every_row_(rows.block_size(0)),
      selections_(rows.blocks()),
      leaves_(settings.leaves) {
  std::iota(every_row_.begin(), every_row_.end(), 0);
  for (std::size_t block = 0; block < rows.blocks(); ++block) {
    selections_[block].rows.resize(rows.block_size(block) + kTreeGroup);
    selections_[block].moments.resize(rows.block_size(block));
  }
  team.for_each(groups_.size(), [&](std::size_t g, std::size_t /*worker*/) { fill_group(g); });
  for (Group& group : groups_) {
    group.offset = histogram_size_;
    histogram_size_ += group.codes * kTreeGroup;
  }
  share_histograms_.assign(rows.shares.size() - 1, AlignedVector<Moments>(histogram_size_));
}

void Grower::fill_group(std::size_t g) {
  Group& group = groups_[g];
  const std::size_t first_feature = g * kTreeGroup;
  group.first_feature = first_feature;
  group.width = std::min(kTreeGroup, features_.size() - first_feature);
  std::vector<std::uint8_t>& codes = group_codes_[g];
  codes.resize(rows_.padded * group.width);
  for (std::size_t k = 0; k < group.width; ++k) {
    const Feature& feature = features_[first_feature + k];
    const std::uint8_t* column = rows_.feature(first_feature + k);
    const std::uint8_t* end = column + rows_.count;
    std::uint8_t* out = codes.data() + k;
    for (const std::uint8_t* code = column; code != end; ++code, out += group.width) *out = *code;
    group.codes = std::max(group.codes, feature.codes());
    if (feature.is_label()) continue;
    group.number_codes = std::max(group.number_codes, feature.codes());
    group.has_missing = group.has_missing || std::find(column, end, 0) != end;
  }
}

Tree Grower::grow(PairSearch& pairs) {
  Tree tree;
  start_root();
  if (settings_.leaves >= 4) {
    if (const std::optional<CutPair> pair = pairs.better_than(leaves_[0].best.gain)) {
      open_with(*pair, tree);
    }
  }
  while (leaf_count_ < settings_.leaves) {
    std::size_t best = 0;
    for (std::size_t i = 1; i < leaf_count_; ++i) {
      if (leaves_[i].best.gain > leaves_[best].best.gain) best = i;
    }
    if (leaves_[best].best.gain <= 0) break;
    split(best, leaves_[best].best, tree);
  }
  for (std::size_t i = 0; i < leaf_count_; ++i) {
    const SplitRule rule = rule_for(leaves_[i]);
    const double step = gradient_of(rule.total) / (curvature_of(rule.total) + rule.ridge);
    tree.values.push_back(settings_.rate * std::clamp(step, -kLongestStep, kLongestStep));
  }
  return tree;
}

SplitRule Grower::rule_for(const Leaf& leaf) const {
  const double per_row = curvature_of(leaf.total) / static_cast<double>(leaf.rows);
  return {leaf.total, std::max(1.0, (settings_.min_leaf - 0.5) * per_row),
          std::max(1.0, settings_.ridge * residuals_.scale), residuals_.noise};
}

Grower::Leaf& Grower::prepare_leaf(std::size_t index) {
  Leaf& leaf = leaves_[index];
  leaf.histogram.resize(histogram_size_);
  leaf.candidates.resize(group_shares_.size());
  leaf_count_ = index + 1;
  return leaf;
}

// Fills the leaf's histogram, and calls then(group, share) as each group's part of it is complete.
// A long table is shared by rows, and a short one by groups.
template <typename Then>
void Grower::tabulate(bool all_rows, Leaf& leaf, const Then& then) {
  const bool by_rows = rows_.shares.size() > 1;
  if (by_rows) {
    rows_.shares.for_shares([&](std::size_t share) {
      for (std::size_t g = 0; g < groups_.size(); ++g) tabulate_share(share, g, all_rows, leaf);
    });
  }
  group_shares_.for_shares([&](std::size_t share) {
    for (std::size_t g = group_shares_.begin(share); g < group_shares_.end(share); ++g) {
      const Group& group = groups_[g];
      if (!by_rows) tabulate_share(0, g, all_rows, leaf);
      for (const AlignedVector<Moments>& part : share_histograms_) {
        combine<1>(&part[group.offset], group.codes, &leaf.histogram[group.offset]);
      }
      then(g, share);
    }
  });
}

void Grower::start_root() {
  Leaf& root = prepare_leaf(0);
  root.rows = rows_.count;
  root.total = residuals_.total;
  tabulate(true, root, [&](std::size_t g, std::size_t share) { search_group(root, g, share); });
  choose_best(root);
}

void Grower::open_with(const CutPair& pair, Tree& tree) {
  if (!split_by(0, pair.first, tree)) return;
  split_by(0, pair.second, tree);
  split_by(1, pair.second, tree);
  // The gain shows only at the second cut, but both features earned it.
  const double total = std::accumulate(tree.gains.begin(), tree.gains.end(), 0.0);
  std::fill(tree.gains.begin(), tree.gains.end(), 0.0);
  tree.gains.front() += total / 2;
  tree.gains.back() += total / 2;
}

bool Grower::split_by(std::size_t leaf, Cut cut, Tree& tree) {
  const Group& group = groups_[cut.feature / kTreeGroup];
  const SplitRule rule = rule_for(leaves_[leaf]);
  const Split forced = split_at(cut, group, leaves_[leaf].histogram.data() + group.offset, rule);
  if (!rule.allows(forced.moved)) return false;
  split(leaf, forced, tree);
  return true;
}

// Only the child with fewer rows is tabulated; the other's histogram is what remains.
void Grower::split(std::size_t from, Split split, Tree& tree) {
  const std::size_t to = leaf_count_;
  const std::size_t first_move = tree.moves.size();
  append_moves(split, from, to, tree.moves);
  tree.gains.resize(tree.moves.size());
  tree.gains[first_move] = std::max(0.0, split.gain) / (2 * residuals_.scale);

  prepare_leaf(to).total = split.moved;
  leaves_[from].total -= split.moved;
  const std::size_t rows = leaves_[from].rows;
  std::size_t few = to;
  std::size_t many = from;
  if (curvature_of(leaves_[few].total) > curvature_of(leaves_[many].total)) std::swap(few, many);
  std::size_t count = select(few, &tree.moves[first_move], tree.moves.size() - first_move);
  if (3 * count > 2 * rows) {
    std::swap(few, many);
    count = select(few, nullptr, 0);
  }
  Leaf& small = leaves_[few];
  Leaf& large = leaves_[many];
  small.rows = count;
  large.rows = rows - count;
  if (leaf_count_ == settings_.leaves) return;

  if (few == from) std::swap(small.histogram, large.histogram);
  tabulate(false, small, [&](std::size_t g, std::size_t share) {
    const Group& group = groups_[g];
    combine<-1>(&small.histogram[group.offset], group.codes, &large.histogram[group.offset]);
    search_group(small, g, share);
    search_group(large, g, share);
  });
  choose_best(small);
  choose_best(large);
}

// Applies the moves, then lists the rows of `leaf` with their moments.
std::size_t Grower::select(std::size_t leaf, const Move* moves, std::size_t count) {
  rows_.shares.for_items([&](std::size_t block) {
    rows_.route(moves, count, block);
    Selection& selection = selections_[block];
    const std::size_t size =
        simd::kernels().tree.select(&rows_.leaves[block * kBlock], rows_.block_size(block),
                                    static_cast<std::uint8_t>(leaf), selection.rows.data());
    const Moments* moments = &residuals_.moments[block * kBlock];
    for (std::size_t i = 0; i < size; ++i) selection.moments[i] = moments[selection.rows[i]];
    selection.count = size;
  });
  std::size_t total = 0;
  for (const Selection& selection : selections_) total += selection.count;
  return total;
}

void Grower::tabulate_share(std::size_t share, std::size_t group, bool all_rows, Leaf& leaf) {
  const std::size_t width = groups_[group].width;
  Moments* histogram =
      (share == 0 ? leaf.histogram : share_histograms_[share - 1]).data() + groups_[group].offset;
  std::fill_n(histogram, groups_[group].codes * kTreeGroup, 0);
  for (std::size_t block = rows_.shares.begin(share); block < rows_.shares.end(share); ++block) {
    const std::uint8_t* codes = &group_codes_[group][block * kBlock * width];
    const Selection& selection = selections_[block];
    if (all_rows) {
      kAccumulate[width - 1](codes, every_row_.data(), &residuals_.moments[block * kBlock],
                             rows_.block_size(block), histogram);
    } else {
      kAccumulate[width - 1](codes, selection.rows.data(), selection.moments.data(),
                             selection.count, histogram);
    }
  }
}

void Grower::search_group(Leaf& leaf, std::size_t group, std::size_t share) const {
  if (group == group_shares_.begin(share)) leaf.candidates[share] = {};
  const SplitRule rule = rule_for(leaf);
  if (curvature_of(leaf.total) < 2 * rule.least_curvature) return;
  improve_split(groups_[group], &leaf.histogram[groups_[group].offset], features_, rule,
                leaf.candidates[share]);
}

void Grower::choose_best(Leaf& leaf) const {
  leaf.best = *std::max_element(leaf.candidates.begin(), leaf.candidates.end(),
                                [](const Split& a, const Split& b) { return a.gain < b.gain; });
}

}  // namespace discern::boost
