#pragma once

// Features that are curves in one quantity. Each is designed from that quantity's values, `sorted`
// and without NA, and has a mean near 0 and a standard deviation near 1 over them.

#include <optional>
#include <vector>

#include "learn/features.h"

namespace discern {

// The values themselves, held within six robust standard deviations of their median.
std::optional<Feature> line_feature(const std::vector<double>& sorted);

// Their normal scores, if these are far from following the `line`.
std::optional<Feature> score_feature(const std::vector<double>& sorted, const Feature& line);

// For differences in skew, tails and modes, which a line and its square cannot express:
// u^k exp(-u^2 / 2) for the normal scores u and the orders k from 1 to 4, made orthogonal to each
// other and to that quadratic. Values with many ties get none.
Features shape_features(const std::vector<double>& sorted, const Feature& line);

}  // namespace discern
