#pragma once

// Estimates pulled towards what the components have in common, as far as the differences between
// them look like noise.

#include <algorithm>
#include <cstddef>
#include <vector>

#include "mixture/mixture_moments.h"
#include "runtime/team.h"

namespace discern {

inline double freedom(double rows) { return std::max(rows - 1, 0.01); }

// Shrinks estimates, whose errors have the variances `noise`, towards their common mean. The
// variance between them is DerSimonian and Laird's, less what the luckiest of `rivals` such sets
// would show by chance. `limits` cap the trust in estimates below the mean. Returns each one's
// share of the parameters.
std::vector<double> pool(std::vector<double>& estimates, const std::vector<double>& noise,
                         const std::vector<double>& limits, double rivals);

// pool() for the components' variances, on the log scale, each an average over `columns` columns.
class VariancePool {
 public:
  VariancePool(const std::vector<Moments>& moments, double columns);
  std::vector<double> operator()(std::vector<double>& variances, double rivals) const;

 private:
  std::vector<double> noise_;
  std::vector<double> limits_;
};

// How far a covariance matrix is pulled towards a simpler one.
struct Pull {
  // The weight of the target over that of the data; negative until it has been chosen.
  double strength = -1;
  bool to_pooled = false;
  // A typical row's squared distance over the number of columns, up to 1. It is less where the rows
  // fill only some directions, and the target supplies the rest.
  double coverage = 1;
  // How much a typical row shortens its own squared distance, and the loss on rows left out.
  double leverage = 0;
  double loss = 0;
};

std::vector<double> blend(const std::vector<double>& sample, const std::vector<double>& target,
                          double strength);

// Chooses how far to pull the sample covariance of `rows` rows towards `target`, which itself
// spent `borrowed` parameters on those rows.
Pull best_pull(const std::vector<double>& sample, const std::vector<double>& target,
               std::size_t dim, double rows, double borrowed, Team& team);

}  // namespace discern
