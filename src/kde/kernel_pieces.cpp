#include "kde/kernel_pieces.h"

#include <cmath>

#include "simd/kernels.h"

namespace discern::kde {
namespace {

double centre(const double* node) {
  return node[kCorners] + (node[kCorners + 1] - node[kCorners]) / 2;
}

// From the moments of d to those of d + offset, by Pascal's triangle.
Piece shifted(const double* moments, double offset) {
  Piece result{};
  std::copy_n(moments, kPieceTerms, result.begin());
  for (std::size_t round = 1; round < kPieceTerms; ++round) {
    for (std::size_t k = kPieceTerms - 1; k >= round; --k) result[k] += offset * result[k - 1];
  }
  return result;
}

Piece leaf_moments(const simd::PointRun& run, double origin) {
  Piece moments{};
  for (std::size_t i = 0; i < run.count; ++i) {
    double term = run.weights == nullptr ? 1 : run.weights[i];
    DISCERN_UNROLL
    for (std::size_t k = 0; k < kPieceTerms; ++k) {
      moments[k] += term;
      term *= run.coordinates[i] - origin;
    }
  }
  return moments;
}

}  // namespace

Piece profile_piece(simd::Profile profile) {
  if (profile == simd::Profile::kEpanechnikov) return {0, 2, -1};
  if (profile == simd::Profile::kBiweight) return {0, 0, 4, -4, 1};
  return profile == simd::Profile::kTriangular ? Piece{0, 1} : Piece{1};
}

Piece tail_piece(simd::Profile profile) {
  const Piece height = profile_piece(profile);
  Piece tail{};
  for (std::size_t k = 1; k < kPieceTerms; ++k) tail[k] = height[k - 1] / static_cast<double>(k);
  const double mass = 2 * evaluate(tail, 1);
  for (double& coefficient : tail) coefficient /= mass;
  return tail;
}

// Children follow their parent, so a backward pass meets them first.
void add_moments(const simd::PointRun& points, Tree& tree) {
  const Index index = {points, tree.nodes.data(), tree.nodes.size() / node_size(1)};
  tree.series.resize(index.node_count * kPieceTerms);
  for (std::size_t place = index.node_count; place-- > 0;) {
    double* node = &tree.nodes[place * node_size(1)];
    node[kSeries] = static_cast<double>(place * kPieceTerms);
    const auto add = [&](const Piece& moments) {
      for (std::size_t k = 0; k < kPieceTerms; ++k)
        tree.series[place * kPieceTerms + k] += moments[k];
    };
    if (Index::is_leaf(node)) {
      add(leaf_moments(index.run(node), centre(node)));
      continue;
    }
    const Index::Children children = index.children(node);
    for (const double* child : {children.first, children.second}) {
      const double* moments = &tree.series[static_cast<std::size_t>(child[kSeries])];
      add(shifted(moments, centre(child) - centre(node)));
    }
  }
}

std::optional<double> piece_sum(const Index& index, const double* node, const Piece& piece,
                                double z, double radius) {
  if (!(node[kSeries] >= 0)) return std::nullopt;
  const double lower = *Index::lower(node) - z;
  const double upper = *index.upper(node) - z;
  const bool on_left = lower > -radius && upper <= 0;
  if (!on_left && !(lower >= 0 && upper < radius)) return std::nullopt;

  // A point's v is (radius + its gap) / radius on the left, and minus (gap - radius) / radius on
  // the right.
  const double signed_radius = on_left ? radius : -radius;
  const Piece moments =
      shifted(index.series_of(node, kPieceTerms), centre(node) - z + signed_radius);
  double sum = 0;
  for (std::size_t k = kPieceTerms; k > 0; --k) {
    sum = sum / signed_radius + piece[k - 1] * moments[k - 1];
  }
  return std::fmax(sum, 0.0);
}

}  // namespace discern::kde
