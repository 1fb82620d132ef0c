#pragma once

// From a generator's cells to a table's values. R/gan-coding.R fits a coding, and names its parts.

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "gan/generator.h"
#include "gan/relations.h"
#include "network/pass.h"
#include "runtime/random.h"
#include "table/margins.h"

namespace discern::gan {

struct Factor {
  std::size_t column = 0;
  bool is_mask = false;
  // In order of level. The last level stands for all the values from its own on.
  std::vector<double> values;
  // The cumulative shares of those values within it, without the final 1.
  std::vector<double> pool_breaks;
  // A row for each level and a column for each number, or empty.
  std::vector<double> effects;
};

struct Number {
  std::size_t column = 0;
  // The factor whose level 1 means NA.
  std::optional<std::size_t> mask;
};

// The stretches of a column from break 0 to 1, from 2 to 3, and so on, hold no values.
struct Gaps {
  std::size_t column;
  std::vector<double> breaks;
  // If so, a value in a gap goes to a random point of the grid in the nearer stretch beside it.
  // Otherwise its row breaks the rule.
  bool moved;
  Grid grid;
  Range range;

  double move_out(double x, Random& random) const;
};

struct Level {
  std::size_t factor;
  std::size_t level;
};

struct Coding {
  std::size_t width = 0;
  std::vector<Number> numbers;
  std::vector<Factor> factors;
  // Without these the numbers are the generator's own.
  std::optional<Network> colour;
  std::vector<Margin> margins;
  // For each margin, from scores to values.
  std::vector<Knots> maps;
  std::vector<Relation> relations;
  std::vector<std::pair<std::size_t, std::size_t>> orderings;
  std::vector<Gaps> gaps;
  std::vector<std::pair<Level, Level>> exclusions;
  bool clamp = false;
};

struct Model {
  Network generator;
  Design design;
  Coding coding;
};

// One thread's working space for turning noise into rows.
class Batch {
 public:
  static constexpr std::size_t kRows = 240;

  // The table has room for `spare` more columns.
  explicit Batch(const Model& model, std::size_t spare = 0);

  // Draws the cells, and finds the numbers' scores.
  void draw(Random& random);
  std::size_t level(std::size_t row, std::size_t factor) const;
  const double* scores(std::size_t number) const { return &scores_[number * kRows]; }
  bool is_absent(std::size_t row, std::size_t number) const;

  // Fills the table, and returns the rows that keep the coding's rules.
  std::vector<int> decode(Random& random);
  Table table() { return {values_.data(), kRows}; }

 private:
  void decode_number(std::size_t j);
  void decode_factor(std::size_t f, Random& random);
  std::vector<int> lawful_rows();

  const Coding* coding_;
  const Layout* layout_;
  Generator generator_;
  std::optional<Pass> colour_;
  std::vector<double> scores_;
  std::vector<double> values_;
};

}  // namespace discern::gan
