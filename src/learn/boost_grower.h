#pragma once

// Grows one tree at a time, always splitting the leaf that gains most.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "learn/boost_splits.h"

namespace discern::boost {

struct TreeSettings {
  std::size_t leaves;
  // The least curvature of a leaf, in rows of its parent's mean curvature.
  double min_leaf;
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
         const TreeSettings& settings, Team& team, std::size_t threads);

  // The rows start at the root, and are left in their leaves.
  Tree grow(PairSearch& pairs);

 private:
  struct Leaf {
    Moments total = 0;
    std::size_t rows = 0;
    AlignedVector<Moments> histogram;
    // The best split in each share of the groups, and the best of those.
    std::vector<Split> candidates;
    Split best;
  };

  // The rows of a block that are to enter a histogram.
  struct alignas(kCacheLine) Selection {
    std::size_t count = 0;
    std::vector<std::uint16_t> rows;
    std::vector<Moments> moments;
  };

  void fill_group(std::size_t group);
  SplitRule rule_for(const Leaf& leaf) const;
  Leaf& prepare_leaf(std::size_t index);
  void start_root();
  void open_with(const CutPair& pair, Tree& tree);
  bool split_by(std::size_t leaf, Cut cut, Tree& tree);
  void split(std::size_t from, Split split, Tree& tree);
  std::size_t select(std::size_t leaf, const Move* moves, std::size_t count);
  template <typename Then>
  void tabulate(bool all_rows, Leaf& leaf, const Then& then);
  void tabulate_share(std::size_t share, std::size_t group, bool all_rows, Leaf& leaf);
  void search_group(Leaf& leaf, std::size_t group, std::size_t share) const;
  void choose_best(Leaf& leaf) const;

  CodedRows& rows_;
  const Residuals& residuals_;
  const std::vector<Feature>& features_;
  TreeSettings settings_;

  std::vector<Group> groups_;
  Shares group_shares_;
  std::size_t histogram_size_ = 0;
  // For each share of the rows but the first, the histogram of its own.
  std::vector<AlignedVector<Moments>> share_histograms_;
  // For each group, its codes row by row.
  std::vector<std::vector<std::uint8_t>> group_codes_;
  std::vector<std::uint16_t> every_row_;
  std::vector<Selection> selections_;
  std::vector<Leaf> leaves_;
  std::size_t leaf_count_ = 0;
};

}  // namespace discern::boost
