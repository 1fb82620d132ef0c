#pragma once

// A kernel estimate's rows, in coordinates where the kernel has unit covariance, sorted into a
// binary tree of boxes so that a sum can skip or summarise whole boxes.

#include <algorithm>
#include <cstddef>
#include <vector>

#include "runtime/error.h"
#include "runtime/matrix_view.h"
#include "runtime/team.h"
#include "simd/kde_kernels.h"

namespace discern::kde {

// z = ((x - centre) / bandwidth) * unmix, for a row x.
struct Whitening {
  const double* centre = nullptr;
  const double* bandwidth = nullptr;
  const double* unmix = nullptr;  // Upper triangular; null for a diagonal kernel.

  // Writes rows [begin, begin + count) of `x` as the columns of `z`, `stride` apart.
  void apply(const MatrixView& x, std::size_t begin, std::size_t count, double* z,
             std::size_t stride) const;
};

// A node is a record of doubles, so that a fit can hold the tree as one plain vector. Its first
// child is the next record. These fields come first, then the box's lower and upper corners.
enum NodeField : std::size_t {
  kBegin,
  kEnd,
  kSecondChild,  // 0 for a leaf.
  kSeries,       // Where the node's series starts, or -1.
  kWeight,
  kCorners,
};

constexpr std::size_t node_size(std::size_t dimension) { return kCorners + 2 * dimension; }

// A view of a stored index. Each number that leads elsewhere is checked as it is followed, so a
// single row costs no pass over the whole tree.
struct Index {
  simd::PointRun points{};
  const double* nodes = nullptr;
  std::size_t node_count = 0;
  const double* series = nullptr;
  std::size_t series_size = 0;

  const double* root() const { return nodes; }
  static bool is_leaf(const double* node) { return node[kSecondChild] == 0; }
  static const double* lower(const double* node) { return node + kCorners; }
  const double* upper(const double* node) const { return node + kCorners + points.dimension; }

  struct Children {
    const double* first;
    const double* second;
  };

  // Children split their parent's points, which bounds the work on a damaged tree too.
  Children children(const double* node) const {
    const std::size_t size = node_size(points.dimension);
    const double place = node[kSecondChild];
    require_intact(place > 0 && place < static_cast<double>(node_count), "nodes");
    const double* first = node + size;
    const double* second = nodes + static_cast<std::size_t>(place) * size;
    require_intact(first < second && first[kBegin] == node[kBegin] && second[kEnd] == node[kEnd] &&
                       first[kEnd] == second[kBegin] && first[kBegin] < first[kEnd] &&
                       second[kBegin] < second[kEnd],
                   "nodes");
    return {first, second};
  }

  const double* series_of(const double* node, std::size_t size) const {
    require_intact(node[kSeries] + static_cast<double>(size) <= static_cast<double>(series_size),
                   "series");
    return series + static_cast<std::size_t>(node[kSeries]);
  }

  simd::PointRun run(const double* node) const {
    return points.slice(static_cast<std::size_t>(node[kBegin]),
                        static_cast<std::size_t>(node[kEnd]));
  }

  // The squared distance from `z` to the node's box.
  double distance(const double* node, const double* z) const {
    const auto along = [&](std::size_t j) {
      const double gap = z[j] - std::min(std::max(z[j], lower(node)[j]), upper(node)[j]);
      return gap * gap;
    };
    if (points.dimension == 2) return along(0) + along(1);
    double square = 0;
    for (std::size_t j = 0; j < points.dimension; ++j) square += along(j);
    return square;
  }
};

enum class Layout {
  kFlat,    // One leaf: every sum visits every point.
  kTree,    // Small leaves. In one dimension, each node has moments as its series.
  kSeries,  // Crowded cells are leaves with a power series. For one or two dimensions.
  kStrips,  // Large leaves, with the boxes of their strips as their series. For more dimensions.
};

struct Tree {
  std::vector<double> nodes;
  std::vector<double> series;
};

// Writes the whitened rows of `x` to `points`, and any `weights` to `sorted_weights`, in the order
// of the tree that it returns.
Tree build_index(const MatrixView& x, const double* weights, const Whitening& whitening,
                 Layout layout, double* points, double* sorted_weights, Team& team);

}  // namespace discern::kde
