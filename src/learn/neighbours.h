#pragma once

#include <cstddef>
#include <vector>

#include "learn/features.h"
#include "learn/model.h"
#include "runtime/aligned.h"

namespace discern {

// The log of the distance to the nearest fake row over that to the nearest real one. A distance is
// the sum over features of the absolute difference, each capped at 1.
class NeighbourModel : public Model {
 public:
  // `real` and `fake` hold the rows' features. With `leave_one_out`, one exact match is passed
  // over.
  NeighbourModel(Features features, const MatrixView& real, const MatrixView& fake,
                 bool leave_one_out);

  void predict(const MatrixView& x, RowList rows, Team& team, double* out) const override;

 private:
  Features features_;
  // Row by row.
  std::vector<float> real_;
  std::vector<float> fake_;
  bool leave_one_out_;
};

}  // namespace discern
