#include "compare/permutation.h"

#include <algorithm>
#include <utility>

#include "learn/columns.h"
#include "runtime/random.h"

namespace discern {

std::vector<double> permuted_sums(const MatrixView& x, const int* y, std::size_t shuffles,
                                  std::uint64_t seed, Team& team) {
  std::vector<Column> columns(x.cols, zero_column(x.rows));
  for (std::size_t j = 0; j < x.cols; ++j) std::copy_n(x.column(j), x.rows, columns[j].begin());
  std::vector<double> sums((shuffles + 1) * x.cols);
  team.for_blocks(shuffles + 1, 16, [&](std::size_t begin, std::size_t end, std::size_t) {
    Random random(seed, "permutations", begin);
    std::vector<Column> labellings(end - begin, zero_column(x.rows));
    for (std::size_t k = begin; k < end; ++k) {
      Column& labels = labellings[k - begin];
      std::copy_n(y, x.rows, labels.begin());
      for (std::size_t n = k == 0 ? 0 : x.rows; n > 1; --n) {
        std::swap(labels[n - 1], labels[random.below(n)]);
      }
    }
    const std::vector<double> block = cross(labellings, columns);
    std::copy(block.begin(), block.end(), sums.begin() + begin * x.cols);
  });
  return sums;
}

}  // namespace discern
