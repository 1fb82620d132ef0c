#pragma once

#include <vector>

#include "runtime/matrix_view.h"

namespace discern::kde {

// Rows of one or two columns, rounded to whole numbers and pooled.
struct Pooled {
  std::vector<double> first;
  std::vector<double> second;
  std::vector<double> weights;
  std::vector<double> squared_weights;
};

// Pools the rows of x * transform, for an upper triangular `transform`.
Pooled pool_on_lattice(const MatrixView& x, const double* weights, const MatrixView& transform);

}  // namespace discern::kde
