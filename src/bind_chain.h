#pragma once

// The default proposal as R stores it. Each kind of number has one vector, in which the blocks and
// their members follow each other, so that even a wide proposal is read in a few steps.

#include <vector>

#include "bind.h"
#include "chain/proposal_fit.h"

namespace discern {

Rcpp::List write_blocks(const std::vector<FittedBlock>& blocks);
Rcpp::List write_trends(const std::vector<Trend>& trends);

// These point into `fit`, and check that it suits a table of `width` columns.
Coordinates read_coordinates(const Rcpp::List& fit, std::size_t width);
Proposal read_proposal(const Rcpp::List& fit, std::size_t width);

}  // namespace discern
