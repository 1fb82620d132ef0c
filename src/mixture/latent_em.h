#pragma once

// EM for latent classes. Unlike that of mixture_em.h, it leaves the strength of its shrinkage to be
// judged on held-out rows.

#include <cstddef>
#include <vector>

#include "mixture/latent_classes.h"
#include "mixture/mixture_moments.h"
#include "runtime/random.h"

namespace discern {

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

// The rows to be fitted, in blocks for the E step and one by one for the sums.
struct TrainingRows {
  TrainingRows() = default;
  // `levels` counts the labels of each column.
  TrainingRows(std::vector<ClassRows> parts, const std::vector<std::size_t>& levels);

  std::vector<ClassRows> blocks;
  std::size_t count = 0;
  std::size_t dim = 0;
  std::size_t label_columns = 0;
  std::vector<double> numbers;
  std::vector<std::uint32_t> labels;
  // Of each label within its column, with half a row added.
  std::vector<double> frequencies;
};

// The rows of each class, as an E step weighs them.
struct ClassMoments {
  std::vector<Moments> numbers;
  // Class by class.
  std::vector<double> label_counts;
};

// Runs EM from a random start, and returns its last E step.
ClassMoments run_latent_em(const TrainingRows& rows, std::size_t classes,
                           const Shrinkage& shrinkage, Random& random, Team& team);

// Takes a few more steps from `model`, which was fitted to some of these rows.
FittedClasses refit_classes(FittedClasses model, const TrainingRows& rows,
                            const Shrinkage& shrinkage, Team& team);

// The M step.// The M step. Classes with next to no rows are dropped.
FittedClasses shrunken_classes(const ClassMoments& moments, const Shrinkage& shrinkage,
                               const std::vector<double>& frequencies);

}  // namespace discern
