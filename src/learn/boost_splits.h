#pragma once

// The best way to split a leaf, from its histogram. A group's histogram holds the sums of
// kTreeGroup features side by side: that of code c for its k-th feature is at c * kTreeGroup + k.

#include <bitset>
#include <cstddef>

#include "learn/boost_pairs.h"

namespace discern::boost {

struct Split {
  std::size_t feature = 0;
  // The codes whose rows go to a new leaf. The rest stay, with any value that was never seen.
  std::bitset<256> codes;
  Moments moved = 0;
  // Twice the fall in loss, in fixed point, less what the search over labels finds by chance.
  double gain = 0;
};

struct Group {
  std::size_t first_feature = 0;
  std::size_t width = 0;
  // The most codes of any of its features, and of any that holds numbers.
  std::size_t codes = 0;
  std::size_t number_codes = 0;
  bool has_missing = false;
  // Where its sums start in the histogram of a leaf.
  std::size_t offset = 0;
};

// A leaf that is to be split.
struct SplitRule {
  Moments total;
  double least_curvature;
  double ridge;
  double noise;

  bool allows(Moments moved) const;
  // gradient^2 / (curvature + ridge).
  double merit(Moments sums) const;
  double gain(Moments moved) const;
};

// Replaces `best` if a feature of the group gains more.
void improve_split(const Group& group, const Moments* histogram,
                   const std::vector<Feature>& features, const SplitRule& rule, Split& best);

Split split_at(Cut cut, const Group& group, const Moments* histogram, const SplitRule& rule);

}  // namespace discern::boost
