#pragma once

// A mixture for rows of numbers and labels. Within a class the numbers are Gaussian, and each label
// is drawn from a table of its own.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "mixture/mixture.h"
#include "runtime/aligned.h"
#include "simd/kernels.h"

namespace discern {

struct LatentClasses {
  // Its dimension may be 0.
  MixtureView numbers;
  // For every label of every column, a row of its log probabilities in each class.
  Span<double> log_table;

  std::size_t size() const { return numbers.size(); }
};

struct FittedClasses {
  Mixture numbers;
  AlignedVector<double> log_table;

  LatentClasses view() const { return {numbers, log_table}; }
  std::size_t size() const { return numbers.size(); }
};

// Up to kRows rows in the layout of the kernels. The rows past `count` are filler.
struct ClassRows {
  static constexpr std::size_t kRows = 128;

  void resize(std::size_t rows, std::size_t number_columns, std::size_t label_columns);
  simd::RowBlock number_block() const { return {numbers.data(), padded, dim}; }
  simd::LabelBlock label_block() const { return {labels.data(), count, labels.size() / count}; }

  std::size_t count = 0;
  std::size_t padded = 0;
  std::size_t dim = 0;
  AlignedVector<double> numbers;
  std::vector<std::uint32_t> labels;
  // Of the map that gave the numbers, or -Inf where a label is unknown.
  std::vector<double> log_jacobians;
};

// The classes' shares of each row, and the row's log density.
class ClassPosterior {
 public:
  explicit ClassPosterior(const LatentClasses& model) : model_(model), numbers_(model.numbers) {}

  // Enlarges the workspace if it must.
  void evaluate(const ClassRows& rows, Posterior::Workspace& workspace) const;

 private:
  LatentClasses model_;
  Posterior numbers_;
};

}  // namespace discern
