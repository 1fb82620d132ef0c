#pragma once

// A mixture for rows of numbers and labels. Within a class the numbers are Gaussian, and each label
// is drawn from a table of its own.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "density/mixture.h"
#include "runtime/aligned.h"
#include "runtime/random.h"

namespace discern {

struct LatentClasses {
  // Never diagonal. Its dimension may be 0.
  Mixture numbers;
  // For each class, the log probability of every label of every column.
  std::vector<double> log_tables;

  std::size_t size() const { return numbers.size(); }
  std::size_t labels() const { return log_tables.size() / size(); }
};

// Up to kRows rows in the layout of the kernels. The rows past `count` are filler.
struct ClassRows {
  static constexpr std::size_t kRows = 128;

  ClassRows(std::size_t rows, std::size_t dim, std::size_t label_columns)
      : count(rows),
        padded(round_up(rows, simd::kMixtureRowStep)),
        dim(dim),
        label_columns(label_columns),
        numbers(padded * dim),
        labels(count * label_columns) {}

  simd::RowBlock block() const { return {numbers.data(), padded, dim}; }

  std::size_t count;
  std::size_t padded;
  std::size_t dim;
  std::size_t label_columns;
  // Column by column.
  AlignedVector<double> numbers;
  // Row by row, each as its place among the labels of all columns.
  std::vector<std::uint32_t> labels;
};

// Label tables are laid out in runs of this many classes, which are summed side by side.
constexpr std::size_t kClassRun = 8;

// The classes' shares of each row, and the row's log density.
class ClassPosterior {
 public:
  struct Workspace {
    // A column of ClassRows::padded for each class.
    AlignedVector<double> shares;
    AlignedVector<double> log_densities;
    AlignedVector<double> scratch;
  };

  // The model must outlive this.
  explicit ClassPosterior(const LatentClasses& model);
  void evaluate(const ClassRows& rows, Workspace& workspace) const;

 private:
  void add_label_terms(const ClassRows& rows, double* terms) const;

  const LatentClasses& model_;
  std::vector<double> inverse_pivots_;
  std::vector<double> constants_;
  std::vector<double> runs_;
};

// Pseudo-rows by which each estimate is drawn towards a simpler one.
struct Shrinkage {
  // A class's correlations towards their mean over classes, and that mean towards 0.
  double correlations;
  double pooled;
  // A class's label frequencies towards those of all rows.
  double labels;
  // A class of n rows has its covariance widened by 1 + widening / (n + 1).
  double widening;
  // A class's log variances towards their mean over classes.
  double variances;
  // Its covariance towards the pooled one, by a share that falls as 1 / n^2.
  double sliver;
};

// Runs EM from a random start under the first of `shrinkages`, and returns its last step under
// each of them. `levels` counts the labels of each column.
std::vector<LatentClasses> fit_latent_classes(const std::vector<ClassRows>& rows,
                                              std::size_t classes,
                                              const std::vector<Shrinkage>& shrinkages,
                                              const std::vector<std::size_t>& levels,
                                              Random& random, Team& team);

}  // namespace discern
