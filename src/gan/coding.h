#pragma once

// From a generator's cells to a table's values. R/gan-coding.R fits a coding, and names its parts.

#include <cstddef>
#include <optional>
#include <vector>

#include "gan/generator.h"
#include "gan/margins.h"
#include "network/pass.h"
#include "runtime/random.h"

namespace discern::gan {

struct Factor {
  std::size_t column = 0;
  // Not empty for a mask, whose values count these from 1, with 0 for the number itself.
  std::vector<double> spikes;
  std::vector<double> values;
  // Level k stands for the values from starts[k] to starts[k + 1]. Empty if each is a level.
  std::vector<std::size_t> starts;
  // The cumulative chances of the values within their levels, for each level of the `guide` in
  // turn, or just once.
  std::vector<double> within;
  std::optional<std::size_t> guide;
  // A row for each value and a column for each number, or empty.
  std::vector<double> effects;
};

struct Number {
  std::size_t column = 0;
  std::optional<std::size_t> mask;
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

  explicit Batch(const Model& model);

  // Draws the cells, and finds the factors' values and the numbers' scores.
  void draw(Random& random);
  std::size_t level(std::size_t row, std::size_t factor) const;
  const double* scores(std::size_t number) const { return &scores_[number * kRows]; }
  bool is_absent(std::size_t row, std::size_t number) const;

  // Writes the first `rows` rows into the coding's columns of a table, which are `stride` apart.
  void decode(std::size_t rows, double* table, std::size_t stride) const;

 private:
  void find_scores();
  void pick_values(std::size_t f, Random& random);

  const Coding* coding_;
  const Layout* layout_;
  Generator generator_;
  std::optional<Pass> colour_;
  std::vector<double> scores_;
  // For each factor, each row's place among its values.
  std::vector<std::size_t> places_;
};

}  // namespace discern::gan
