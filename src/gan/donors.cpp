#include "gan/donors.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace discern::gan {
namespace {

// No column adds more to a squared distance, so that any two labels are equally far apart.
constexpr float kFarthest = 9;
// A donor may be this much further than the nearest, in squared normal scores. A window of 0.05
// either side adds under 0.1% to the variance of a column that follows the matched one.
constexpr float kSlack = 0.05F * 0.05F;
constexpr float kRelativeSlack = 0.25F;
// With several numbers fixed, that window holds a donor or two however many there are. So equal
// rows may always take the nearest 1 in this many of the donors that have their labels.
constexpr std::size_t kPeersPerMatch = 500;
// Two numbers are closer than this, and two labels further.
constexpr double kLabelGap = 8;

bool has_labels(MatrixView donors, std::size_t k, MatrixView wanted, std::size_t i) {
  for (std::size_t j = 0; j < wanted.cols; ++j) {
    if (std::abs(donors(k, j) - wanted(i, j)) > kLabelGap) return false;
  }
  return true;
}

std::size_t count_peers(MatrixView donors, MatrixView wanted, std::size_t i) {
  std::size_t peers = 0;
  for (std::size_t k = 0; k < donors.rows; ++k) peers += has_labels(donors, k, wanted, i) ? 1 : 0;
  return peers;
}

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
  std::size_t first_equal = 0;
  std::size_t peers = 0;
  for (std::size_t i = 0; i < wanted.rows; ++i) {
    team.poll();
    if (i == 0 || !same_as_last(wanted, i)) {
      first_equal = i;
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
    } else if (i == first_equal + 1) {
      peers = count_peers(donors, wanted, i);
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
    const bool near = nearest_free <= (1 + kRelativeSlack) * nearest + kSlack;
    const bool due = i > first_equal && i - first_equal < peers / kPeersPerMatch && !taken[best] &&
                     has_labels(donors, best, wanted, i);
    if (!near && !due) continue;
    taken[best] = true;
    matches[i] = static_cast<int>(best) + 1;
  }
  return matches;
}

}  // namespace discern::gan
