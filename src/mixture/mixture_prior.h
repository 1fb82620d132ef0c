#pragma once

// The M step under a prior whose strength the caller sets, as by held-out rows. Without one, the
// data choose it (see mixture_shrinkage.h).

#include <vector>

#include "mixture/mixture_model.h"
#include "mixture/mixture_moments.h"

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

// From moments with full covariances. Classes with next to no rows are dropped.
Mixture shrunken_classes(const std::vector<Moments>& moments, const Shrinkage& shrinkage,
                         const std::vector<double>& frequencies);

}  // namespace discern
