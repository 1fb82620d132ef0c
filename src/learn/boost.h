#pragma once

// Gradient-boosted trees for the log loss.

#include <cstddef>
#include <vector>

#include "learn/boost_grower.h"

namespace discern::boost {

struct Settings {
  TreeSettings tree;
  std::size_t rounds;
  // Training stops after this many rounds without a better validation loss.
  std::size_t patience;
  std::size_t bins;
};

// Tree t has moves [move_starts[t], move_starts[t + 1]), and its values likewise.
struct Forest {
  double intercept = 0;
  std::vector<Feature> features;
  std::vector<Move> moves;
  std::vector<double> values;
  std::vector<std::size_t> move_starts{0};
  std::vector<std::size_t> value_starts{0};

  std::size_t trees() const { return move_starts.size() - 1; }
  // Safe inside a task. It reports no progress.
  void predict(MatrixView x, RowList rows, Team& team, double* log_odds) const;
};

struct Problem {
  MatrixView x;
  Targets targets;
  RowList train;
  RowList valid;
  // Numbered from 1.
  std::vector<int> columns;
  std::vector<int> levels;
  Settings settings;
};

struct Fit {
  Forest forest;
  // By column of x, the fall in mean training loss that full steps would have brought.
  std::vector<double> gains;
  // The validation loss before any tree and after each, those past the best included.
  std::vector<double> losses;
};

// Safe inside a task. It reports no progress.
Fit fit_alone(const Problem& problem, Team& team);
// Several problems take a thread each, and a lone one takes them all.
std::vector<Fit> fit(const std::vector<Problem>& problems, Team& team);

}  // namespace discern::boost
