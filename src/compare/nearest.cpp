#include "compare/nearest.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "network/rows.h"
#include "simd/kernels.h"

namespace discern {
namespace {

// Queries and points are met in blocks of these sizes, which stay in the cache together.
constexpr std::size_t kQueries = 48;
constexpr std::size_t kPoints = 1024;

// The least scores so far, in order, with their points.
using Shortlist = std::vector<std::pair<float, std::size_t>>;

void offer(const float* scores, std::size_t count, std::size_t first, Shortlist& best) {
  float worst = best.back().first;
  for (std::size_t i = 0; i < count; ++i) {
    if (scores[i] >= worst) continue;
    best.back() = {scores[i], first + i};
    std::sort(best.begin(), best.end());
    worst = best.back().first;
  }
}

}  // namespace

// |x - y|^2 = |x|^2 - 2 x.y + |y|^2, and the first term is the same for every y.
std::vector<Neighbour> find_neighbours(MatrixView queries, MatrixView points, std::size_t rank,
                                       Team& team) {
  const std::size_t width = points.cols;
  std::vector<Rows> blocks(ceil_div(points.rows, kPoints), Rows(width + 1, kPoints));
  for (std::size_t j = 0; j < width; ++j) {
    for (std::size_t i = 0; i < points.rows; ++i) {
      const float y = static_cast<float>(points(i, j));
      blocks[i / kPoints][j][i % kPoints] = -2 * y;
      blocks[i / kPoints][width][i % kPoints] += y * y;
    }
  }
  std::vector<Neighbour> found(queries.rows);
  team.for_blocks(queries.rows, kQueries, [&](std::size_t begin, std::size_t end, std::size_t) {
    Rows own(kQueries, width);
    Rows scores(kQueries, kPoints);
    for (std::size_t i = begin; i < end; ++i) {
      for (std::size_t j = 0; j < width; ++j) own[i - begin][j] = static_cast<float>(queries(i, j));
    }
    std::vector<Shortlist> best(end - begin,
                                Shortlist(rank, {std::numeric_limits<float>::max(), 0}));
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      const std::size_t count = std::min(kPoints, points.rows - b * kPoints);
      simd::Product product;
      product.rows = end - begin;
      product.depth = width;
      product.cols = padded(count);
      product.a = own[0];
      product.a_stride = own.stride();
      product.b = blocks[b][0];
      product.b_stride = blocks[b].stride();
      product.c = scores[0];
      product.c_stride = scores.stride();
      product.bias = blocks[b][width];
      simd::kernels().network.multiply(product);
      for (std::size_t i = 0; i < best.size(); ++i) offer(scores[i], count, b * kPoints, best[i]);
      team.poll();
    }
    for (std::size_t i = begin; i < end; ++i) {
      found[i] = {best[i - begin].back().second, 0};
      for (std::size_t j = 0; j < width; ++j) {
        const double gap = queries(i, j) - points(found[i].row, j);
        found[i].square_distance += gap * gap;
      }
    }
  });
  return found;
}

}  // namespace discern
