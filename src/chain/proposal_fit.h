#pragma once

// Fits the blocks of the default proposal, in its coordinates.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "chain/proposal.h"

namespace discern {

struct Fold {
  MatrixView train;
  MatrixView valid;
  // See fit_margin().
  Span<double> normal_scores;
};

struct FittedMember {
  std::vector<FittedMargin> margins;
  FittedClasses classes;
};

using Members = std::vector<FittedMember>;

struct FittedBlock {
  BlockColumns columns;
  Members members;
};

struct ProposalFit {
  // Fitted to the training rows of the first fold alone.
  std::vector<FittedBlock> trial;
  // Averaged over the folds, and fitted to all rows.
  std::vector<FittedBlock> final;
  // The mean log density of the rows that the folds held out.
  double score = 0;
};

// `z` holds all the rows.
ProposalFit fit_proposal(MatrixView z, const std::vector<BlockColumns>& blocks,
                         const std::vector<Fold>& folds, std::uint64_t seed, Team& team);

}  // namespace discern
