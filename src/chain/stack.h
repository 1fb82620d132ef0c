#pragma once

#include <vector>

#include "runtime/span.h"

namespace discern {

struct DensityStack {
  std::vector<double> weights;
  // Of the weighted mixture, at each row and on average.
  std::vector<double> log_densities;
  double score = 0;
};

// The mixture of candidates under which held-out rows are likeliest, given each candidate's log
// densities at them. Slight weights become 0.
DensityStack stack_densities(const std::vector<Span<double>>& candidates);

}  // namespace discern
