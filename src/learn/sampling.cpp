#include "learn/sampling.h"

#include <algorithm>

namespace discern {
namespace {

std::vector<std::size_t> stratum_sizes(const std::vector<int>& strata) {
  std::vector<std::size_t> sizes;
  for (const std::size_t stratum : strata) {
    if (stratum >= sizes.size()) sizes.resize(stratum + 1);
    ++sizes[stratum];
  }
  return sizes;
}

}  // namespace

std::vector<int> deal_folds(const std::vector<int>& strata, std::size_t folds, Random& random) {
  std::vector<std::vector<int>> decks;
  int fold = 0;
  for (const std::size_t size : stratum_sizes(strata)) {
    std::vector<int>& deck = decks.emplace_back(size);
    for (int& card : deck) card = fold = static_cast<std::size_t>(fold) == folds ? 1 : fold + 1;
    random.shuffle(deck);
  }
  std::vector<int> dealt(strata.size());
  for (std::size_t i = 0; i < strata.size(); ++i) {
    dealt[i] = decks[strata[i]].back();
    decks[strata[i]].pop_back();
  }
  return dealt;
}

// Each item in turn is taken with the chance that the rest of its stratum leaves it.
std::vector<int> pick_places(const std::vector<int>& strata, std::vector<std::size_t> wanted,
                             Random& random) {
  std::vector<std::size_t> left = stratum_sizes(strata);
  wanted.resize(std::max(wanted.size(), left.size()));
  std::vector<int> places;
  for (std::size_t i = 0; i < strata.size(); ++i) {
    if (random.below(left[strata[i]]--) >= wanted[strata[i]]) continue;
    --wanted[strata[i]];
    places.push_back(static_cast<int>(i + 1));
  }
  return places;
}

}  // namespace discern
