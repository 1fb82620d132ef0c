#include "learn/tree_model.h"

#include <algorithm>
#include <cstdint>
#include <map>

namespace discern {
namespace {

boost::Forest trees_reading(const boost::Forest& forest, std::size_t column) {
  const auto reads = [&](const boost::Move& move) {
    return forest.features[move.feature].column == column;
  };
  boost::Forest part;
  std::map<std::uint32_t, std::uint32_t> places;
  for (std::size_t t = 0; t < forest.trees(); ++t) {
    const boost::Move* first = forest.moves.data() + forest.move_starts[t];
    const boost::Move* last = forest.moves.data() + forest.move_starts[t + 1];
    if (std::none_of(first, last, reads)) continue;
    for (; first != last; ++first) {
      const auto [place, fresh] = places.emplace(first->feature, places.size());
      if (fresh) part.features.push_back(forest.features[first->feature]);
      part.moves.emplace_back(*first).feature = place->second;
    }
    part.values.insert(part.values.end(), forest.values.data() + forest.value_starts[t],
                       forest.values.data() + forest.value_starts[t + 1]);
    part.move_starts.push_back(part.moves.size());
    part.value_starts.push_back(part.values.size());
  }
  return part;
}

}  // namespace

void TreeModel::predict(const MatrixView& x, RowList rows, Team& team, double* out) const {
  std::fill_n(out, rows.count, 0.0);
  std::vector<double> own(rows.count);
  const double share = 1 / static_cast<double>(bag_.size());
  for (const boost::Forest& forest : bag_) {
    forest.predict(x, rows, team, own.data());
    for (std::size_t i = 0; i < rows.count; ++i) out[i] += share * own[i];
  }
}

std::unique_ptr<Model> TreeModel::part_reading(std::size_t column) const {
  std::vector<boost::Forest> parts;
  std::size_t kept = 0;
  std::size_t all = 0;
  for (const boost::Forest& forest : bag_) {
    kept += parts.emplace_back(trees_reading(forest, column)).trees();
    all += forest.trees();
  }
  return 2 * kept < all ? std::make_unique<TreeModel>(std::move(parts)) : nullptr;
}

}  // namespace discern
