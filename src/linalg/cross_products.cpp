#include "linalg/cross_products.h"

#include <algorithm>
#include <vector>

#include "runtime/aligned.h"
#include "simd/kernels.h"

namespace discern {

void cross_products(MatrixView x, Span<double> row_weights, Team& team, double* out) {
  constexpr std::size_t kRows = 4 * simd::kMixtureRowStep;
  AlignedVector<double> block(kRows * x.cols);
  AlignedVector<double> weights(kRows);
  AlignedVector<double> scratch(kRows * (x.cols + 4));
  const std::vector<double> origin(x.cols);
  std::vector<double> sums(x.cols);
  for (std::size_t begin = 0; begin < x.rows; begin += kRows) {
    team.poll();
    const std::size_t count = std::min(kRows, x.rows - begin);
    for (std::size_t i = 0; i < kRows; ++i) weights[i] = i < count ? 1 : 0;
    if (row_weights.size() > 0) std::copy_n(&row_weights[begin], count, weights.begin());
    for (std::size_t a = 0; a < x.cols; ++a) {
      std::copy_n(x.column(a) + begin, count, &block[a * kRows]);
    }
    simd::kernels().mixture.add_full_moments({block.data(), kRows, x.cols}, weights.data(),
                                             origin.data(), scratch.data(), sums.data(), out);
  }
  for (std::size_t a = 0; a < x.cols; ++a) {
    for (std::size_t b = 0; b < a; ++b) out[b * x.cols + a] = out[a * x.cols + b];
  }
}

}  // namespace discern
