#include "classify/boost_rows.h"

#include <array>
#include <cmath>

namespace discern::boost {

CodedRows::CodedRows(MatrixView x, const Targets& targets, RowList rows,
                     const std::vector<Feature>& features, Team& team)
    : count(rows.count),
      padded(round_up(count, kTreeTile)),
      codes(padded * features.size()),
      leaves(padded, kNoLeaf),
      weights(padded),
      scores(padded) {
  const auto weight = [&](std::size_t row) {
    return targets.weights != nullptr ? targets.weights[row] : 1.0;
  };
  double mean = 0;
  for (std::size_t i = 0; i < count; ++i) mean += weight(rows[i]);
  mean /= static_cast<double>(count);
  for (std::size_t i = 0; i < count; ++i) {
    weights[i] = static_cast<float>(weight(rows[i]) / mean * (targets.y[rows[i]] > 0 ? 1 : -1));
    if (targets.offset != nullptr) scores[i] = static_cast<float>(targets.offset[rows[i]]);
  }
  share(team, features.size(), 8 * codes.size(),
        [&](std::size_t j) { features[j].encode(x, rows, 0, count, codes.data() + j * padded); });
  return_to_root();
}

double CodedRows::log_odds() const {
  double excess = 0;
  for (const float weight : weights) excess += weight;
  const double total = static_cast<double>(count) + 1;
  return std::log(std::max(total + excess, 1.0) / std::max(total - excess, 1.0));
}

double CodedRows::loss() const {
  return simd::kernels().tree.loss(scores.data(), weights.data(), padded) /
         static_cast<double>(count);
}

void CodedRows::return_to_root() { std::fill_n(leaves.begin(), count, 0); }

void CodedRows::route(const Move* moves, std::size_t moves_count, std::size_t block) {
  const std::size_t begin = block * kBlock;
  simd::kernels().tree.route(moves, moves_count, codes.data() + begin, padded,
                             leaves.data() + begin, block_size(block));
}

void CodedRows::add(const std::vector<double>& values, Team& team) {
  std::array<float, kNoLeaf + 1> table{};
  std::copy(values.begin(), values.end(), table.begin());
  share(team, blocks(), padded, [&](std::size_t block) {
    float* score = scores.data() + block * kBlock;
    const std::uint8_t* leaf = leaves.data() + block * kBlock;
    const std::size_t size = block_size(block);
    for (std::size_t i = 0; i < size; i += 4) {
      const std::array<float, 4> step{table[leaf[i]], table[leaf[i + 1]], table[leaf[i + 2]],
                                      table[leaf[i + 3]]};
      DISCERN_UNROLL
      for (std::size_t k = 0; k < 4; ++k) score[i + k] += step[k];
    }
  });
}

}  // namespace discern::boost
