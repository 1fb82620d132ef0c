#include "learn/lookup.h"

#include <numeric>
#include <utility>

#include "table/equal_rows.h"

namespace discern {

LookupModel::LookupModel(std::vector<std::size_t> columns, const MatrixView& cells,
                         const std::vector<double>& log_ratios)
    : columns_(std::move(columns)), otherwise_(log_ratios.back()) {
  std::vector<std::size_t> all(cells.cols);
  std::iota(all.begin(), all.end(), 0);
  std::vector<double> keys(cells.rows);
  find_row_keys(cells, {nullptr, cells.rows}, all, keys.data());
  for (std::size_t k = 0; k < keys.size(); ++k) log_ratios_.emplace(keys[k], log_ratios[k]);
}

void LookupModel::predict(const MatrixView& x, RowList rows, Team& /*team*/, double* out) const {
  find_row_keys(x, rows, columns_, out);
  for (std::size_t i = 0; i < rows.count; ++i) {
    const auto cell = log_ratios_.find(out[i]);
    out[i] = cell != log_ratios_.end() ? cell->second : otherwise_;
  }
}

}  // namespace discern
