#include "kde/kernel_strips.h"

#include <algorithm>
#include <utility>

#include "runtime/aligned.h"
#include "runtime/sort.h"
#include "simd/kernels.h"

namespace discern::kde {

void arrange_strips(const std::vector<double*>& columns, std::size_t dimension, std::size_t begin,
                    std::size_t end, double* boxes) {
  const std::size_t count = end - begin;
  std::size_t axis = 0;
  double widest = 0;
  for (std::size_t j = 0; j < dimension; ++j) {
    double* const lower = boxes + 2 * j * simd::kMostStrips;
    double* const upper = lower + simd::kMostStrips;
    simd::kernels().kde.range(columns[j] + begin, count, lower, upper);
    if (*upper - *lower > widest) axis = j;
    widest = std::max(widest, *upper - *lower);
  }
  if (count <= simd::kPointPadding) return;

  using Entry = std::pair<double, std::size_t>;
  std::vector<Entry> order(count);
  for (std::size_t i = 0; i < count; ++i) order[i] = {columns[axis][begin + i], begin + i};
  sort_by(order.data(), count, [](const Entry& entry) { return entry.first; });
  std::vector<double> moved(count);
  for (double* column : columns) {
    for (std::size_t i = 0; i < count; ++i) moved[i] = column[order[i].second];
    std::copy(moved.begin(), moved.end(), column + begin);
  }
  const std::size_t strips = ceil_div(count, simd::kPointPadding) / 2;
  const std::size_t middle = begin + strips * simd::kPointPadding;
  arrange_strips(columns, dimension, begin, middle, boxes);
  arrange_strips(columns, dimension, middle, end, boxes + strips);
}

}  // namespace discern::kde
