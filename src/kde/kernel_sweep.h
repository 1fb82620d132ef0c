#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "kde/kernel_adder.h"

namespace discern::kde {

// The most queries that are summed together.
constexpr std::size_t kBatch = 64;

// Some rows in whitened units, and their sums.
struct Queries {
  Queries(const Estimate& estimate, const MatrixView& x, std::size_t begin, std::size_t end)
      : dimension(x.cols),
        stride(round_up(end - begin, simd::kMostLanes)),
        columns(stride * x.cols),
        rows((end - begin) * x.cols),
        sums(end - begin, {estimate.is_gaussian() ? kFar : 0, 0,
                           ErrorBudget(kSeriesShare * estimate.tolerance)}) {
    estimate.whitening.apply(x, begin, size(), columns.data(), stride);
    for (std::size_t i = 0; i < size(); ++i) {
      for (std::size_t j = 0; j < dimension; ++j) rows[i * dimension + j] = columns[j * stride + i];
    }
  }

  std::size_t size() const { return sums.size(); }
  const double* row(std::size_t i) const { return &rows[i * dimension]; }

  std::size_t dimension;
  std::size_t stride;
  std::vector<double> columns;
  std::vector<double> rows;
  std::vector<Sum> sums;
};

// A leaf that is about the nearest to `z`.
inline const double* near_leaf(const Index& index, const double* z) {
  const double* node = index.root();
  while (!Index::is_leaf(node)) {
    const Index::Children children = index.children(node);
    const bool first = index.distance(children.first, z) <= index.distance(children.second, z);
    node = first ? children.first : children.second;
  }
  return node;
}

// Above two dimensions a query needs much of the tree, so the queries of a batch go through it
// together, and each leaf serves them from the first cache. The leaves come in a fixed order and
// each query has its own limits, so none affects another.
class Sweep {
 public:
  Sweep(const Estimate& estimate, Adder& adder, Queries& queries, double share)
      : index_(estimate.index),
        adder_(adder),
        queries_(queries),
        cutoffs_(queries.size(), {estimate, share}) {
    summed_.fill(-1);
    limits_.fill(-1);
  }

  // The nearest leaves hold much of a sum, which then says how far the rest can matter.
  void add() {
    for (std::size_t i = 0; i < queries_.size(); ++i) {
      const double* z = queries_.row(i);
      limits_[i] =
          std::min(index_.distance(near_leaf(index_, z), z) + 2, cutoffs_[i](queries_.sums[i]));
    }
    add_within_limits();
    summed_ = limits_;
    for (std::size_t i = 0; i < queries_.size(); ++i) {
      limits_[i] = cutoffs_[i](queries_.sums[i]);
    }
    add_within_limits();
  }

 private:
  void add_within_limits() {
    const simd::PointRun batch = {queries_.columns.data(), nullptr, queries_.stride,
                                  queries_.dimension, queries_.size()};
    std::array<double, kBatch> squares{};
    std::vector<const double*> stack = {index_.root()};
    while (!stack.empty()) {
      const double* node = stack.back();
      stack.pop_back();
      std::uint64_t near = simd::kernels().kde.near_box(
          batch, Index::lower(node), index_.upper(node), limits_.data(), squares.data());
      if (near == 0) continue;
      if (!Index::is_leaf(node)) {
        const Index::Children children = index_.children(node);
        stack.push_back(children.second);
        stack.push_back(children.first);
        continue;
      }
      const simd::PointRun run = adder_.stage(index_.run(node), __builtin_popcountll(near));
      for (; near != 0; near &= near - 1) {
        const std::size_t i = __builtin_ctzll(near);
        if (squares[i] <= summed_[i]) continue;
        Sum& sum = queries_.sums[i];
        adder_.add_leaf(node, run, queries_.row(i), cutoffs_[i](sum), sum);
        limits_[i] = std::min(limits_[i], cutoffs_[i](sum));
      }
    }
  }

  const Index& index_;
  Adder& adder_;
  Queries& queries_;
  std::vector<Cutoff> cutoffs_;
  // For each query, leaves within the first squared distance are done, and the second is due.
  std::array<double, kBatch> summed_;
  std::array<double, kBatch> limits_;
};

}  // namespace discern::kde
