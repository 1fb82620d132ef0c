#include "chain/coordinates.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/aligned.h"
#include "simd/kernels.h"

namespace discern {
namespace {

void rotate(const std::vector<std::size_t>& columns, Span<double> matrix, double* block,
            std::size_t stride, std::size_t count) {
  constexpr std::size_t kStep = simd::kMixtureRowStep;
  // Sums of values this large are still finite.
  constexpr double kLargest = 1e200;
  const std::size_t dim = columns.size();
  const std::vector<double> zeros(dim);
  AlignedVector<double> from(kStep * dim);
  AlignedVector<double> to(kStep * dim);
  for (std::size_t first = 0; dim > 0 && first < count; first += kStep) {
    const std::size_t size = std::min(kStep, count - first);
    for (std::size_t a = 0; a < dim; ++a) {
      const double* const column = block + columns[a] * stride + first;
      std::transform(column, column + size, &from[a * kStep],
                     [&](double x) { return std::clamp(x, -kLargest, kLargest); });
    }
    simd::kernels().mixture.linear_terms({from.data(), kStep, dim}, {matrix.data(), dim, dim},
                                         zeros.data(), to.data());
    for (std::size_t a = 0; a < dim; ++a) {
      std::copy_n(&to[a * kStep], size, block + columns[a] * stride + first);
    }
  }
}

}  // namespace

void Coordinates::enter(MatrixView x, std::size_t begin, std::size_t count, double* block,
                        std::size_t stride, double* log_jacobians) const {
  double log_jacobian = rotation.log_determinant;
  for (std::size_t j = 0; j < x.cols; ++j) {
    const double centre = centres[j];
    const double scale = scales[j];
    std::transform(x.column(j) + begin, x.column(j) + begin + count, block + j * stride,
                   [&](double value) { return (value - centre) / scale; });
    log_jacobian -= std::log(scale);
  }
  std::fill_n(log_jacobians, count, log_jacobian);
  rotate(rotation.columns, rotation.forward, block, stride, count);
  for (const Trend& trend : trends) trend.remove(block, stride, count, log_jacobians);
}

void Coordinates::leave(double* block, std::size_t stride, std::size_t count) const {
  for (std::size_t t = trends.size(); t-- > 0;) trends[t].restore(block, stride, count);
  rotate(rotation.columns, rotation.backward, block, stride, count);
  for (std::size_t j = 0; j < centres.size(); ++j) {
    const double centre = centres[j];
    const double scale = scales[j];
    double* const column = block + j * stride;
    std::transform(column, column + count, column, [&](double z) { return z * scale + centre; });
  }
}

void to_coordinates(const Coordinates& coordinates, MatrixView x, Team& team, double* out) {
  const auto enter = [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    std::array<double, Coordinates::kRows> log_jacobians;
    coordinates.enter(x, begin, end - begin, out + begin, x.rows, log_jacobians.data());
  };
  team.for_blocks(x.rows, Coordinates::kRows, enter);
}

}  // namespace discern
