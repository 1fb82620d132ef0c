#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "learn/model.h"

namespace discern {

// A log ratio for each of some cells, and then one for any other row. A row of `cells` holds a
// cell's values in the `columns`.
class LookupModel : public Model {
 public:
  LookupModel(std::vector<std::size_t> columns, const MatrixView& cells,
              const std::vector<double>& log_ratios);

  void predict(const MatrixView& x, RowList rows, Team& team, double* out) const override;

 private:
  std::vector<std::size_t> columns_;
  // By the key of each cell; see find_row_keys().
  std::unordered_map<double, double> log_ratios_;
  double otherwise_;
};

}  // namespace discern
