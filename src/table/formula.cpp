#include "table/formula.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "simd/kernels.h"

namespace discern::table {
namespace {

constexpr std::size_t kBlock = 2048;
constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
// The vectorised exp() is exact within this range.
constexpr double kMostExponent = 700;

void add_term(const Formula::Term& term, bool log, const double* x, std::size_t size, double* sum) {
  std::array<double, kBlock> own;
  std::copy_n(x, size, own.data());
  if (!std::isnan(term.level)) {
    for (std::size_t i = 0; i < size; ++i) own[i] = static_cast<double>(x[i] == term.level);
  } else if (log) {
    for (std::size_t i = 0; i < size; ++i) own[i] = x[i] > 0 ? x[i] : 1;
    simd::kernels().math.log(own.data(), size);
  }
  if (log && std::isnan(term.level)) {
    // A factor of 0 makes a product 0, and leaves no quotient.
    const double at_zero = term.slope > 0 ? -std::numeric_limits<double>::infinity() : kMissing;
    for (std::size_t i = 0; i < size; ++i) {
      sum[i] += x[i] > 0 ? term.slope * own[i] : x[i] == 0 ? at_zero : kMissing;
    }
  } else {
    for (std::size_t i = 0; i < size; ++i) sum[i] += std::isnan(x[i]) ? x[i] : term.slope * own[i];
  }
  for (const double code : term.codes) {
    for (std::size_t i = 0; i < size; ++i) sum[i] = x[i] == code ? kMissing : sum[i];
  }
}

}  // namespace

void evaluate(const Formula& formula, MatrixView x, Span<double> rest, const Grid* grid, Team& team,
              double* out) {
  team.for_blocks(x.rows, kBlock, [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    const std::size_t size = end - begin;
    double* sum = out + begin;
    std::fill_n(sum, size, 0.0);
    for (const Formula::Term& term : formula.terms) {
      add_term(term, formula.log, x.column(term.column) + begin, size, sum);
    }
    for (std::size_t i = 0; i < size; ++i) sum[i] += rest[rest.size() > 1 ? begin + i : 0];
    if (grid == nullptr) return;
    if (formula.log) {
      std::array<double, kBlock> powers;
      for (std::size_t i = 0; i < size; ++i) {
        powers[i] = std::isnan(sum[i]) ? 0 : std::clamp(sum[i], -kMostExponent, kMostExponent);
      }
      simd::kernels().math.exp(powers.data(), size);
      for (std::size_t i = 0; i < size; ++i)
        sum[i] = std::isfinite(sum[i]) ? powers[i] : std::exp(sum[i]);
    }
    std::transform(sum, sum + size, sum, *grid);
  });
}

}  // namespace discern::table
