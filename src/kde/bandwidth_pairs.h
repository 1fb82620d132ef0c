#pragma once

// The sums over pairs of rows from which bandwidths are chosen, in coordinates where the kernel is
// the standard normal density.

#include <cstddef>
#include <vector>

#include "kde/kernel_index.h"
#include "runtime/matrix_view.h"
#include "runtime/team.h"

namespace discern::kde {

// Each scored point is held against all the points. A point may stand for several rows, and may be
// the mirror image of another; a point and its images have the same owner.
struct Pairs {
  MatrixView points;  // In order of the first column.
  Whitening whitening;
  const double* weights = nullptr;
  const int* owners = nullptr;  // From 0, and below the number of points.
  std::size_t scored_count = 0;
  const int* scored = nullptr;  // Places among the points, from 0.
  const double* score_weights = nullptr;
  // For each scored point, its weight and that of all points once one of its rows is left out.
  const double* own_weights = nullptr;
  const double* other_weights = nullptr;
  double reach = 0;  // Pairs farther apart than this in the first column are skipped.
};

struct Score {
  double value = 0;
  double active = 0;  // For the likelihood, the weight of the rows that are above the floor.
  // With d the difference between two points, the sum over pairs of slope * d d', or its diagonal
  // for a diagonal kernel. Empty unless it was asked for.
  std::vector<double> moment;
};

// The mean of log(exp(log_floor) + the mean of exp(-|d|^2 / 2) over the other rows).
Score likelihood_score(const Pairs& pairs, double log_floor, bool with_moment, Team& team);

// The mean over pairs of distinct rows of wide * exp(-|d|^2 / 4) - 2 exp(-|d|^2 / 2).
Score squared_error_score(const Pairs& pairs, double wide, bool with_moment, Team& team);

// The sums of PairKernels::moments over all pairs, each row with itself included.
std::vector<double> pair_moments(const Pairs& pairs, Team& team);

}  // namespace discern::kde
