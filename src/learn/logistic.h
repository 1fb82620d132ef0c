#pragma once

#include "learn/features.h"
#include "learn/terms.h"
#include "runtime/team.h"

namespace discern {

// Logistic regression that picks its terms stepwise, charging each the logarithm of the number of
// terms of its kind, and then adds whole groups of faint ones (see term_groups.h).
Polynomial fit_logistic(const Labelled& data, const Features& features, RowList rows, Team& team);

}  // namespace discern
