#include "learn/lookup.h"

#include <algorithm>

#include "table/equal_rows.h"

namespace discern {

void LookupModel::predict(const MatrixView& x, RowList rows, Team& /*team*/, double* out) const {
  find_row_keys(x, rows, columns_, out);
  for (std::size_t i = 0; i < rows.count; ++i) {
    const std::size_t place = std::lower_bound(keys_.begin(), keys_.end(), out[i]) - keys_.begin();
    const bool known = place < keys_.size() && keys_[place] == out[i];
    out[i] = known ? log_ratios_[place] : log_ratios_.back();
  }
}

}  // namespace discern
