#pragma once

// Columns of doubles, padded with zeros for the kernels, and arithmetic on them.

#include <cstddef>
#include <vector>

#include "runtime/aligned.h"
#include "simd/kernels.h"

namespace discern {

using Column = AlignedVector<double>;

inline Column zero_column(std::size_t rows) { return Column(round_up(rows, simd::kDoublePadding)); }

inline void multiply(const Column& a, const Column& b, Column& out) {
  simd::kernels().regression.multiply(a.data(), b.data(), a.size(), out.data());
}

inline void add_scaled(double factor, const Column& a, Column& out) {
  simd::kernels().regression.add_scaled(factor, a.data(), a.size(), out.data());
}

// A run of columns of one length that someone else owns.
class ColumnSpan {
 public:
  ColumnSpan(const Column* first, std::size_t count) : rows_(count > 0 ? first->size() : 0) {
    for (std::size_t j = 0; j < count; ++j) starts_.push_back(first[j].data());
  }
  ColumnSpan(const Column& column) : ColumnSpan(&column, 1) {}
  ColumnSpan(const std::vector<Column>& columns) : ColumnSpan(columns.data(), columns.size()) {}

  // The dot product of a's column i and b's column j, at i * (b's count) + j.
  friend std::vector<double> cross(const ColumnSpan& a, const ColumnSpan& b);

 private:
  std::size_t rows_;
  std::vector<const double*> starts_;
};

inline std::vector<double> cross(const ColumnSpan& a, const ColumnSpan& b) {
  std::vector<double> products(a.starts_.size() * b.starts_.size());
  simd::kernels().regression.cross(a.starts_.data(), a.starts_.size(), b.starts_.data(),
                                   b.starts_.size(), a.rows_, products.data());
  return products;
}

inline double dot(const Column& a, const Column& b) { return cross(a, b).front(); }

}  // namespace discern
