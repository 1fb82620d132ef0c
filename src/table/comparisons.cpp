#include "table/comparisons.h"

#include <cstring>

namespace discern::table {
namespace {

using Pair = double __attribute__((vector_size(16)));
using Counts = decltype(Pair{} < Pair{});

Pair load(const double* from) {
  Pair pair;
  std::memcpy(&pair, from, sizeof pair);
  return pair;
}

}  // namespace

void compare_columns(MatrixView a, MatrixView b, Team& team, double* below, double* equal) {
  team.for_each(b.cols, [&](std::size_t j, std::size_t /*worker*/) {
    const double* y = b.column(j);
    for (std::size_t i = 0; i < a.cols; ++i) {
      const double* x = a.column(i);
      Counts less{};
      Counts same{};
      std::size_t row = 0;
      // A comparison of vectors gives -1 where it holds.
      for (; row + 2 <= a.rows; row += 2) {
        less -= load(x + row) < load(y + row);
        same -= load(x + row) == load(y + row);
      }
      if (row < a.rows) {
        less[0] += static_cast<int>(x[row] < y[row]);
        same[0] += static_cast<int>(x[row] == y[row]);
      }
      below[i + j * a.cols] = static_cast<double>(less[0] + less[1]);
      equal[i + j * a.cols] = static_cast<double>(same[0] + same[1]);
    }
  });
}

}  // namespace discern::table
