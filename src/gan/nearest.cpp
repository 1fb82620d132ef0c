#include "gan/nearest.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "network/rows.h"
#include "simd/kernels.h"

namespace discern::gan {
namespace {

constexpr std::size_t kBatchRows = 24;

// Indicators are stretched so that two levels are as far apart as two typical numbers.
void place(const float* cells, const Layout& layout, float* point) {
  layout.spread(cells, point);
  const std::size_t width = layout.width();
  for (std::size_t j = layout.numbers; j < width; ++j) point[j] /= kIndicator;
}

double held_out_share(const float* distances, std::size_t count, std::size_t held_out) {
  float least = std::numeric_limits<float>::infinity();
  std::size_t ties = 0;
  std::size_t held = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (distances[i] > least) continue;
    if (distances[i] < least) ties = held = 0;
    least = distances[i];
    ties += 1;
    held += i < held_out ? 1 : 0;
  }
  return static_cast<double>(held) / static_cast<double>(ties);
}

// No column adds more to a squared distance, so that any two labels are equally far apart.
constexpr float kFarthest = 9;
// A donor may be this much further than the nearest, in squared normal scores. A window of 0.05
// either side adds under 0.1% to the variance of a column that follows the matched one.
constexpr float kSlack = 0.05F * 0.05F;
constexpr float kRelativeSlack = 0.25F;

bool same_as_last(MatrixView x, std::size_t i) {
  for (std::size_t j = 0; j < x.cols; ++j) {
    if (x(i, j) != x(i - 1, j) && !(std::isnan(x(i, j)) && std::isnan(x(i - 1, j)))) return false;
  }
  return true;
}

}  // namespace

std::vector<int> match_donors(MatrixView wanted, MatrixView donors, Team& team) {
  const std::vector<float> points(donors.column(0), donors.column(0) + donors.rows * donors.cols);
  std::vector<int> matches(wanted.rows);
  std::vector<bool> taken(donors.rows);
  std::vector<float> distances(donors.rows);
  for (std::size_t i = 0; i < wanted.rows; ++i) {
    team.poll();
    if (i == 0 || !same_as_last(wanted, i)) {
      std::fill(distances.begin(), distances.end(), 0.0F);
      for (std::size_t j = 0; j < wanted.cols; ++j) {
        const float at = static_cast<float>(wanted(i, j));
        if (std::isnan(at)) continue;
        const float* own = &points[j * donors.rows];
        for (std::size_t k = 0; k < donors.rows; ++k) {
          distances[k] += std::min((own[k] - at) * (own[k] - at), kFarthest);
        }
      }
    } else if (matches[i - 1] == 0) {
      continue;
    }
    float nearest = std::numeric_limits<float>::infinity();
    float nearest_free = nearest;
    std::size_t best = 0;
    for (std::size_t k = 0; k < donors.rows; ++k) {
      if (distances[k] >= nearest_free) continue;
      nearest = std::min(nearest, distances[k]);
      if (taken[k]) continue;
      nearest_free = distances[k];
      best = k;
    }
    if (nearest_free > (1 + kRelativeSlack) * nearest + kSlack) continue;
    taken[best] = true;
    matches[i] = static_cast<int>(best) + 1;
  }
  return matches;
}

// |x - y|^2 = |x|^2 - 2 x.y + |y|^2, and the first term is the same for every y.
std::vector<double> nearest_is_held_out(const std::vector<float>& draws,
                                        const std::vector<float>& real, std::size_t held_out,
                                        const Layout& layout, Team& team) {
  const std::size_t width = layout.width();
  const std::size_t count = real.size() / layout.cells();
  Rows terms(width + 1, count);
  std::vector<float> point(width);
  for (std::size_t i = 0; i < count; ++i) {
    place(&real[i * layout.cells()], layout, point.data());
    for (std::size_t j = 0; j < width; ++j) {
      terms[j][i] = -2 * point[j];
      terms[width][i] += point[j] * point[j];
    }
  }

  std::vector<double> shares(draws.size() / layout.cells());
  std::vector<Rows> points(team.size(), Rows(kBatchRows, width));
  std::vector<Rows> distances(team.size(), Rows(kBatchRows, count));
  team.for_blocks(shares.size(), kBatchRows,
                  [&](std::size_t begin, std::size_t end, std::size_t worker) {
                    for (std::size_t i = begin; i < end; ++i) {
                      place(&draws[i * layout.cells()], layout, points[worker][i - begin]);
                    }
                    simd::Product product;
                    product.rows = end - begin;
                    product.depth = width;
                    product.cols = padded(count);
                    product.a = points[worker][0];
                    product.a_stride = points[worker].stride();
                    product.b = terms[0];
                    product.b_stride = terms.stride();
                    product.c = distances[worker][0];
                    product.c_stride = distances[worker].stride();
                    product.bias = terms[width];
                    simd::kernels().network.multiply(product);
                    for (std::size_t i = begin; i < end; ++i) {
                      shares[i] = held_out_share(distances[worker][i - begin], count, held_out);
                    }
                  });
  return shares;
}

}  // namespace discern::gan
