#include "table/grid.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>

namespace discern::table {
namespace {

// Thirteen digits hold a date-time to the millisecond, and leave three for rounding error.
constexpr double kMostDigits = 13;
constexpr std::size_t kValuesPerStray = 200;

// The step is 0 unless multiples of 1 / scale write the values.
Grid decimal_grid(const std::vector<double>& values, const std::vector<bool>& common, double size,
                  double scale) {
  const double slack = std::min(4 * std::numeric_limits<double>::epsilon() * size * scale, 0.01);
  std::size_t strays = 0;
  std::int64_t divisor = 0;
  double first = std::numeric_limits<double>::quiet_NaN();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double whole = std::rint(values[i] * scale);
    if (std::abs(values[i] * scale - whole) > slack) {
      if (common[i] || ++strays > std::min<std::size_t>(values.size() / kValuesPerStray, 50)) {
        return {};
      }
    } else if (std::isnan(first)) {
      first = whole;
    } else if (divisor != 1) {
      divisor = std::gcd(divisor, static_cast<std::int64_t>(whole - first));
    }
  }
  if (divisor == 0) return {};
  // The origin is the point nearest to 0, which is no row's value.
  const double step = static_cast<double>(divisor);
  return {(first - step * std::floor(first / step)) / scale, step / scale, scale};
}

// A change of units leaves a grid that is no longer decimal.
Grid even_grid(const std::vector<double>& values, double size) {
  const double span = values.back() - values.front();
  double least = span;
  for (std::size_t i = 1; i < values.size(); ++i)
    least = std::min(least, values[i] - values[i - 1]);
  const double step = span / std::rint(span / least);
  if (values.size() < 4 || !(step >= std::max(1e-6 * span, 1e-13 * size))) return {};
  for (const double value : values) {
    const double place = (value - values.front()) / step;
    if (std::abs(place - std::rint(place)) > 1e-6) return {};
  }
  return {values[values.size() / 2], step, 0};
}

}  // namespace

Grid find_grid(const std::vector<double>& values, const std::vector<bool>& common) {
  if (values.size() < 2) return {};
  const double size = std::max(-values.front(), values.back());
  // From 2^53 on, every double is whole.
  if (size < 0x1p53) {
    const int most =
        static_cast<int>(std::clamp(kMostDigits - std::ceil(std::log10(size)), 0., 22.));
    double scale = 1;
    for (int digits = 0; digits <= most; ++digits, scale *= 10) {
      const Grid grid = decimal_grid(values, common, size, scale);
      if (grid.step > 0) return grid;
    }
  }
  return even_grid(values, size);
}

}  // namespace discern::table
