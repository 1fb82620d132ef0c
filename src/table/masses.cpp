#include "table/masses.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace discern::table {
namespace {

// The share of rows with a value of their own estimates the chance of a new one (Good-Turing).
constexpr double kMostNewCodes = 0.03;
constexpr std::size_t kFewCodes = 12;
// A value's count is compared with those of this many values on each side.
constexpr std::size_t kNeighbours = 4;
// A gap is wide if it is this many times the span of the next kTailValues values. In an
// exponential tail that is 5 times the scale, which one largest value in 150 passes.
constexpr double kWideGap = 2;
constexpr std::size_t kTailValues = 8;

// Whether a Poisson count with this mean reaches `count` with a chance under 1 in 1,000. The tail
// is bounded by a geometric series from its first term.
bool is_excess(double count, double mean) {
  if (count <= mean) return false;
  const double log_factorial = count * std::log(count) - count + 0.5 * std::log(6.2832 * count);
  return count * std::log(mean) - mean - log_factorial - std::log1p(-mean / (count + 1)) < -6.9;
}

// How far past value i its neighbours on the side of `direction` make a value plausible.
double plausible_gap(const Tally& tally, std::size_t i, int direction) {
  const std::size_t far =
      direction > 0 ? std::min(i + kTailValues, tally.size() - 1) : i - std::min(i, kTailValues);
  const double known = static_cast<double>(direction > 0 ? far - i : i - far);
  if (known == 0) return std::numeric_limits<double>::max();
  return kWideGap * kTailValues / known * std::abs(tally.values[far] - tally.values[i]);
}

// Rare codes become the nearest common one. A tail of rare values that enough units hold between
// them is left to the histogram, since a column of round sums would lose much of its mean.
void merge_rare_codes(const Tally& tally, std::size_t min_count, std::vector<double>& result) {
  std::vector<double> common;
  for (std::size_t i = 0; i < tally.size(); ++i) {
    if (tally.holders[i] >= static_cast<double>(min_count)) common.push_back(tally.values[i]);
  }
  if (common.empty()) return;
  const bool low_tail = tally.values[tally.reach(0, 1, min_count)] < common.front();
  const bool high_tail = tally.values[tally.reach(tally.size() - 1, -1, min_count)] > common.back();
  for (std::size_t i = 0; i < tally.size(); ++i) {
    const double x = tally.values[i];
    if ((low_tail && x < common.front()) || (high_tail && x > common.back())) continue;
    const std::size_t above = std::min(count_up_to(common, x), common.size() - 1);
    const double below = common[above - std::min<std::size_t>(above, 1)];
    result[i] = std::abs(x - below) <= std::abs(common[above] - x) ? below : common[above];
  }
}

}  // namespace

bool holds_codes(const Tally& tally) {
  double total = 0;
  double singles = 0;
  double after_holes = 0;
  for (std::size_t i = 0; i < tally.size(); ++i) {
    total += tally.holders[i];
    singles += static_cast<double>(tally.holders[i] == 1);
    if (i > 0 && tally.values[i] - tally.values[i - 1] > 1.5 * tally.grid.step) {
      after_holes += tally.holders[i];
    }
  }
  if (tally.size() == 1 || (tally.size() == 2 && total > 3)) return true;
  return (tally.size() <= kFewCodes || after_holes > 0.1 * total) &&
         singles < kMostNewCodes * total && total >= 3 * static_cast<double>(tally.size());
}

std::vector<bool> find_masses(const Tally& tally, std::size_t min_count) {
  const bool coded = holds_codes(tally);
  std::vector<bool> masses(tally.size());
  for (std::size_t i = 0; i < tally.size(); ++i) {
    const double count = tally.holders[i];
    if (count < static_cast<double>(min_count)) continue;
    if (coded || count < 3 || tally.grid.step == 0) {
      masses[i] = coded || count >= 3;
      continue;
    }
    const std::size_t first = i - std::min(i, kNeighbours);
    const std::size_t last = std::min(i + kNeighbours, tally.size() - 1);
    const double others = std::accumulate(&tally.holders[first], &tally.holders[last] + 1, -count);
    const double step = tally.grid.step;
    double mean = others * step / (tally.values[last] - tally.values[first]);
    bool apart = true;
    // The mode of a coarse column, or the end of a falling one, is above its neighbours' mean.
    for (const std::size_t k : {std::max(i, first + 1) - 1, std::min(i + 1, last)}) {
      if (k != i && std::abs(tally.values[k] - tally.values[i]) < 1.5 * step) {
        mean = std::max(mean, tally.holders[k]);
        apart = false;
      }
    }
    // One holder is the reason why the value was looked at. Empty points beside a value, where
    // several rows were due, are as telling as an excess.
    masses[i] = is_excess(count - 1, mean) || (apart && mean >= 3);
  }
  return masses;
}

std::vector<double> replace_lone_values(const Tally& tally, std::size_t min_count, Random& random) {
  const double least = static_cast<double>(min_count);
  const std::vector<double>& values = tally.values;
  std::vector<double> result = values;
  const std::size_t size = tally.size();
  constexpr double kNever = std::numeric_limits<double>::infinity();
  for (std::size_t first = 0; first < size && size > 2; ++first) {
    if (tally.holders[first] >= least) continue;
    const double below = first > 0 ? values[first] - values[first - 1] : kNever;
    if (first > 0 && below <= plausible_gap(tally, first - 1, -1)) continue;
    // The values from `first` to `last` are an island, if too few hold them and the next is far.
    const std::size_t end = tally.reach(first, 1, min_count);
    const bool to_top = end + 1 == size && first > 0 && tally.reach(end, -1, min_count) < first;
    for (std::size_t last = end + static_cast<std::size_t>(to_top); last-- > first;) {
      const double above = last + 1 < size ? values[last + 1] - values[last] : kNever;
      if (last + 1 < size && above <= plausible_gap(tally, last + 1, 1)) continue;
      const int towards = below <= above ? -1 : 1;
      const std::size_t shore = towards < 0 ? first - 1 : last + 1;
      // Landing on a value that few hold would make a point mass of it.
      const double room = tally.holders[shore] >= least ? 0 : plausible_gap(tally, shore, towards);
      for (std::size_t i = first; i <= last; ++i) {
        const double x = values[shore] - towards * room * random.uniform() / (2 * kWideGap);
        // A column that is never negative stays so.
        result[i] = x * values[shore] > 0 ? tally.grid(x) : values[shore];
      }
      first = last;
      break;
    }
  }
  if (holds_codes(tally)) merge_rare_codes(tally, min_count, result);
  return result;
}

}  // namespace discern::table
