#include "learn/boost_rows.h"

#include <array>
#include <cmath>
#include <numeric>

namespace discern::boost {
namespace {

// Fewer blocks do not repay a thread.
constexpr std::size_t kLeastShare = 4;

}  // namespace

CodedRows::CodedRows(MatrixView x, const Targets& targets, RowList rows,
                     const std::vector<Feature>& features, Team& team, std::size_t threads)
    : count(rows.count),
      padded(round_up(count, kTreeTile)),
      shares(team, threads, blocks(), kLeastShare),
      codes(padded * features.size()),
      leaves(padded, kNoLeaf),
      signs(padded),
      scores(padded),
      regression(targets.regression) {
  std::fill_n(leaves.begin(), count, 0);
  for (std::size_t i = 0; i < count; ++i) {
    const double weight = targets.weights != nullptr ? targets.weights[rows[i]] : 1;
    signs[i] = static_cast<float>(regression || targets.y[rows[i]] > 0 ? weight : -weight);
    if (regression) scores[i] = static_cast<float>(-targets.y[rows[i]]);
    mass += std::abs(signs[i]);
    if (targets.offset_count == 0) continue;
    scores[i] += static_cast<float>(targets.offset[targets.offset_count > 1 ? rows[i] : 0]);
  }
  team.for_each(count > 0 ? features.size() : 0, [&](std::size_t j, std::size_t /*worker*/) {
    features[j].encode(x, rows, 0, count, codes.data() + j * padded);
  });
}

double CodedRows::log_odds() const {
  const double excess = std::accumulate(signs.begin(), signs.end(), 0.0);
  const double total = mass + 1;
  return std::log((total + excess) / (total - excess));
}

double CodedRows::loss() {
  if (regression) {
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const float held = std::clamp(scores[i], -kHuberBend, kHuberBend);
      sum += signs[i] * held * (scores[i] - held / 2);
    }
    return sum / mass;
  }
  std::vector<double> losses(blocks());
  shares.for_items([&](std::size_t block) {
    const std::size_t i = block * kBlock;
    losses[block] = simd::kernels().tree.loss(&scores[i], &signs[i], block_size(block));
  });
  return std::accumulate(losses.begin(), losses.end(), 0.0) / mass;
}

void CodedRows::route(const Move* moves, std::size_t moves_count, std::size_t block) {
  const std::size_t begin = block * kBlock;
  simd::kernels().tree.route(moves, moves_count, codes.data() + begin, padded,
                             leaves.data() + begin, block_size(block));
}

void CodedRows::add(const std::vector<double>& values, const std::vector<Move>& moves) {
  std::array<float, kNoLeaf + 1> table{};
  std::copy(values.begin(), values.end(), table.begin());
  shares.for_items([&](std::size_t block) {
    if (!moves.empty()) route(moves.data(), moves.size(), block);
    float* score = scores.data() + block * kBlock;
    std::uint8_t* leaf = leaves.data() + block * kBlock;
    const std::size_t size = block_size(block);
    for (std::size_t i = 0; i < size; i += 4) {
      const std::array<float, 4> step{table[leaf[i]], table[leaf[i + 1]], table[leaf[i + 2]],
                                      table[leaf[i + 3]]};
      DISCERN_UNROLL
      for (std::size_t k = 0; k < 4; ++k) score[i + k] += step[k];
    }
    std::fill_n(leaf, std::min(kBlock, count - block * kBlock), 0);
  });
}

}  // namespace discern::boost
