#pragma once

// A greedy tree is blind to two features that matter only together, since neither cut gains
// anything alone. This searches pairs of cuts, for trees to open with.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "learn/boost_residuals.h"

namespace discern::boost {

// The codes of `feature` above `code`.
struct Cut {
  std::size_t feature;
  std::uint8_t code;
};

struct CutPair {
  Cut first;
  Cut second;
  // The squared z score of the interaction, when it was last measured.
  double strength;
};

class PairSearch {
 public:
  PairSearch(CodedRows& rows, const Residuals& residuals, std::size_t features)
      : rows_(rows), residuals_(residuals), features_(features) {}

  // Replaces the known pairs with those that now stand out from chance.
  void search(Team& team);
  // The strongest known pair, if it gains more than `gain`.
  std::optional<CutPair> better_than(double gain);

 private:
  double measure(const CutPair& pair);

  CodedRows& rows_;
  const Residuals& residuals_;
  std::size_t features_;
  std::size_t searches_ = 0;
  std::vector<CutPair> pairs_;
};

}  // namespace discern::boost
