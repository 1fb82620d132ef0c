#pragma once

// The joint model of a block: an average of latent class models.
//
// Models with ever more classes are fitted to each fold's training rows, under each view of the
// margins. Stacking on the held-out rows weighs these candidates. Those that have weight then take
// in the held-out rows too, and the folds count equally.

#include <vector>

#include "chain/proposal_fit.h"
#include "mixture/latent_em.h"

namespace discern {

// The rows of one fold, as scores under one set of margins.
struct ScoredFold {
  ScoredFold() = default;
  ScoredFold(const BlockColumns& columns, std::vector<FittedMargin> fitted, const Fold& fold);

  // Appends the model's log density at each held-out row.
  void hold_out(const FittedClasses& model, std::vector<double>& log_densities) const;

  std::vector<FittedMargin> margins;
  TrainingRows train;
  std::vector<ClassRows> valid;
};

// The folds under bent margins, or under straight ones.
using View = std::vector<ScoredFold>;

struct BlockModel {
  // Fitted to the training rows of the first fold alone, and to all rows.
  Members trial;
  Members final;
  // At the held-out rows of all folds.
  std::vector<double> log_densities;
};

// Appends the members with their weights multiplied by `factor`.
void append_weighted(Members members, double factor, Members& all);

// `z` holds all the rows.
BlockModel fit_ensemble(MatrixView z, const BlockColumns& columns, const std::vector<View>& views,
                        std::uint64_t seed, Team& team);

}  // namespace discern
