#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "learn/model.h"

namespace discern {

// A log ratio for each of some rows, known by their sorted `keys` (see find_row_keys()), and then
// one for any other row.
class LookupModel : public Model {
 public:
  LookupModel(std::vector<std::size_t> columns, std::vector<double> keys,
              std::vector<double> log_ratios)
      : columns_(std::move(columns)), keys_(std::move(keys)), log_ratios_(std::move(log_ratios)) {}

  void predict(const MatrixView& x, RowList rows, Team& team, double* out) const override;

 private:
  std::vector<std::size_t> columns_;
  std::vector<double> keys_;
  std::vector<double> log_ratios_;
};

}  // namespace discern
