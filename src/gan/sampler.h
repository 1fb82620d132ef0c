#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gan/coding.h"
#include "learn/boost.h"
#include "runtime/team.h"

namespace discern::gan {

// See R/gan-refine.R. Without stages it passes every row.
struct Refiner {
  struct Stage {
    boost::Forest trees;
    double knee;
    double steepen;
    double ceiling;
  };

  // These fill the columns that the trees read past the table's own.
  std::vector<Relation> pairs;
  std::vector<Stage> stages;
  double acceptance = 1;

  // Leaves those of the `rows` that pass.
  void thin(Table table, std::size_t width, std::vector<int>& rows, Random& random,
            Team& team) const;
};

// The values, NA perhaps among them, to which a column is held.
struct Condition {
  std::size_t column;
  std::vector<double> allowed;
};

struct Tally {
  std::size_t tried = 0;
  std::size_t eligible = 0;  // Those that kept the rules and met the conditions.
  std::size_t filled = 0;
};

// Fills `out` with draws that keep the rules, meet the conditions and pass the refiner. It stops
// short if under 1 in 10,000 meet the conditions, before or after refinement.
Tally draw_rows(const Model& model, const Refiner& refiner, const std::vector<Condition>& given,
                std::uint64_t seed, Team& team, Table out);

struct Survey {
  std::size_t tried = 0;
  std::size_t kept = 0;
  std::vector<double> level_counts;  // One for each indicator.
  std::vector<double> map;           // The score at each knot of each margin.
};

// Counts the levels of at least `rows` draws and, if `match`, matches their scores to the margins.
// If `lawful`, only the draws that keep the rules count.
Survey survey(const Model& model, std::size_t rows, bool lawful, bool match, std::uint64_t seed,
              Team& team);

}  // namespace discern::gan
