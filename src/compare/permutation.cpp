#include "compare/permutation.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "learn/columns.h"
#include "runtime/random.h"

namespace discern {
namespace {

// Labellings that share one pass over the columns.
constexpr std::size_t kBatch = 16;

std::vector<Column> padded_columns(const MatrixView& x) {
  std::vector<Column> columns(x.cols, zero_column(x.rows));
  for (std::size_t j = 0; j < x.cols; ++j) std::copy_n(x.column(j), x.rows, columns[j].begin());
  return columns;
}

// The products of the columns of `x` with `count` labellings, each made by label(k, random, zeros).
template <typename Label>
std::vector<double> labelled_sums(const MatrixView& x, std::size_t count, std::uint64_t seed,
                                  Team& team, const Label& label) {
  const std::vector<Column> columns = padded_columns(x);
  std::vector<double> sums(count * x.cols);
  team.for_blocks(count, kBatch, [&](std::size_t begin, std::size_t end, std::size_t) {
    Random random(seed, "permutations", begin);
    std::vector<Column> labellings(end - begin, zero_column(x.rows));
    for (std::size_t k = begin; k < end; ++k) label(k, random, labellings[k - begin]);
    const std::vector<double> block = cross(labellings, columns);
    std::copy(block.begin(), block.end(), sums.begin() + begin * x.cols);
  });
  return sums;
}

}  // namespace

std::vector<double> permuted_sums(const MatrixView& x, const int* y, std::size_t shuffles,
                                  std::uint64_t seed, Team& team) {
  const std::size_t real = std::count(y, y + x.rows, 1);
  const double rarer = 2 * real <= x.rows ? 1 : 0;
  const auto label = [&](std::size_t k, Random& random, Column& labels) {
    if (k == 0) {
      std::copy_n(y, x.rows, labels.begin());
      return;
    }
    // Floyd's algorithm picks the rows of the rarer label.
    std::fill_n(labels.begin(), x.rows, 1 - rarer);
    for (std::size_t n = std::max(real, x.rows - real); n < x.rows; ++n) {
      const std::size_t row = random.below(n + 1);
      labels[n] = labels[row];
      labels[row] = rarer;
    }
  };
  return labelled_sums(x, shuffles + 1, seed, team, label);
}

std::vector<double> flipped_sums(const MatrixView& x, std::size_t flips, std::uint64_t seed,
                                 Team& team) {
  return labelled_sums(x, flips, seed, team, [&](std::size_t, Random& random, Column& signs) {
    for (std::size_t i = 0; i < x.rows; ++i) {
      signs[i] = 2 * static_cast<double>(static_cast<int>(random.bits() >> 63U)) - 1;
    }
  });
}

std::vector<double> permuted_products(const MatrixView& x, const MatrixView& y,
                                      std::size_t shuffles, std::uint64_t seed, Team& team) {
  const std::vector<Column> columns = padded_columns(x);
  std::vector<double> products((shuffles + 1) * x.cols * y.cols);
  team.for_blocks(shuffles + 1, kBatch, [&](std::size_t begin, std::size_t end, std::size_t) {
    Random random(seed, "permutations", begin);
    std::vector<std::size_t> order(y.rows);
    std::iota(order.begin(), order.end(), 0);
    std::vector<Column> moved(y.cols, zero_column(y.rows));
    for (std::size_t k = begin; k < end; ++k) {
      if (k > 0) random.shuffle(order);
      for (std::size_t j = 0; j < y.cols; ++j) {
        for (std::size_t i = 0; i < y.rows; ++i) moved[j][i] = y(order[i], j);
      }
      const std::vector<double> block = cross(moved, columns);
      std::copy(block.begin(), block.end(), products.begin() + k * block.size());
    }
  });
  return products;
}

}  // namespace discern
