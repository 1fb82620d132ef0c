#pragma once

#include <cstddef>
#include <cstdint>

namespace discern::simd {

// A table has a row for each label, with an entry for each class, padded to a multiple of this.
constexpr std::size_t kClassStep = 8;

// Rows of labels, one after another. Each label is its place among those of all columns.
struct LabelBlock {
  const std::uint32_t* data;
  std::size_t rows;
  std::size_t cols;
};

struct LatentKernels {
  // Adds to each row's term for a class the entries of its labels. `terms` has a column of
  // `stride` for each class, padded as the table is.
  void (*add_label_terms)(LabelBlock labels, const double* table, std::size_t classes,
                          std::size_t stride, double* terms);
  // Lists and counts the rows whose share is above `least`.
  // They are numbered from `first`, and come in multiples of kClassStep.
  std::size_t (*rows_above)(const double* shares, std::size_t rows, double least,
                            std::uint32_t first, std::uint32_t* listed, double* listed_shares);
};

}  // namespace discern::simd
