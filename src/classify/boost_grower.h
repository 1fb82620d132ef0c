#pragma once

// Grows one tree at a time, always splitting the leaf that gains most.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "classify/boost_splits.h"

namespace discern::boost {

struct TreeSettings {
  std::size_t leaves;
  // The least curvature of a leaf, in rows of its parent's mean curvature.
  double min_leaf;
  // The least gain of a split, in units of what a blind split gains.
  double min_gain;
  double ridge;
  double rate;
};

struct Tree {
  std::vector<Move> moves;
  // For each move, the fall in loss that is credited to it.
  std::vector<double> gains;
  std::vector<double> values;
};

class Grower {
 public:
  Grower(CodedRows& rows, const Residuals& residuals, const std::vector<Feature>& features,
         const TreeSettings& settings, Team& team);

  // Leaves each row in its leaf.
  Tree grow(PairSearch& pairs);

 private:
  struct Leaf {
    Moments total = 0;
    std::size_t rows = 0;
    AlignedVector<Moments> histogram;
    // The best split by each group, and the best of those.
    std::vector<Split> candidates;
    Split best;
  };

  // The rows of a block that are to enter a histogram.
  struct Selection {
    std::size_t count = 0;
    std::vector<std::uint16_t> rows;
    std::vector<Moments> moments;
  };

  void add_group(std::size_t first_feature);
  SplitRule rule_for(const Leaf& leaf) const;
  Leaf& prepare_leaf(std::size_t index);
  void start_root();
  void open_with(const CutPair& pair, Tree& tree);
  bool split_by(std::size_t leaf, Cut cut, Tree& tree);
  void split(std::size_t from, Split split, Tree& tree);
  std::size_t select(std::size_t leaf, const Move* moves, std::size_t count);
  void tabulate(std::size_t group, bool all_rows, Moments* histogram) const;
  void find_candidate(Leaf& leaf, std::size_t group) const;
  void choose_best(Leaf& leaf) const;

  CodedRows& rows_;
  const Residuals& residuals_;
  const std::vector<Feature>& features_;
  TreeSettings settings_;
  Team& team_;

  std::vector<Group> groups_;
  std::size_t histogram_size_ = 0;
  // For each group, its codes row by row.
  std::vector<std::vector<std::uint8_t>> group_codes_;
  std::vector<std::uint16_t> every_row_;
  std::vector<Selection> selections_;
  std::vector<Leaf> leaves_;
  std::size_t leaf_count_ = 0;
};

}  // namespace discern::boost
