#pragma once

#include <vector>

#include "classify/features.h"
#include "classify/terms.h"
#include "runtime/team.h"

namespace discern {

// A log ratio that is a weighted sum of terms.
struct Polynomial {
  std::vector<Term> terms;
  std::vector<double> coefficients;
};

// Logistic regression that picks its terms stepwise, charging each the logarithm of the number of
// terms of its kind. Where the features, their squares or their pairs differ too faintly to be
// picked but clearly as a group, the whole group joins under a ridge penalty.
Polynomial fit_logistic(const Labelled& data, const Features& features, const RowList& rows,
                        Team& team);

void predict_logistic(const Polynomial& model, const Features& features, const MatrixView& x,
                      const RowList& rows, Team& team, double* out);

}  // namespace discern
