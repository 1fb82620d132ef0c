#pragma once

// Scans of all pairs of columns for what might be a rule. R/table-rule-*.R judges what they find.

#include <cstddef>
#include <vector>

#include "runtime/matrix_view.h"
#include "runtime/team.h"

namespace discern::table {

// Columns of whole numbers from 0, which someone else owns.
class Codes {
 public:
  Codes(const int* data, std::size_t rows, std::size_t cols);

  const int* column(std::size_t j) const { return data_ + j * rows; }
  std::size_t cols() const { return counts.size(); }

  std::size_t rows;
  // For each column, how many rows have each code.
  std::vector<std::vector<double>> counts;

 private:
  const int* data_;
};

// One column, or two.
struct Key {
  std::size_t first;
  std::size_t second;
};

// For each key, those of the `children` that are nearly constant where it is, or that change in
// few steps along it. Codes are ranks, with 0 for NA, which is passed over.
std::vector<std::vector<std::size_t>> find_followers(const Codes& ranks,
                                                     const std::vector<Key>& keys,
                                                     const std::vector<std::size_t>& children,
                                                     Team& team);

// Two classes that all but never meet. The `evidence` against chance is in nats.
struct EmptyCell {
  std::size_t columns[2];
  std::size_t classes[2];
  double evidence;
};

// A cell may hold `allowed` rows, or a few more where many were due.
std::vector<EmptyCell> find_empty_cells(const Codes& classes, double allowed, double least_evidence,
                                        Team& team);

// A class, or all classes but one, that never occurs at one end of a number, and sets in abruptly.
struct Edge {
  std::size_t number;
  std::size_t column;
  std::size_t level;
  bool others;
  // The first value with which it occurs, and the one next to that with which it does not.
  double inside;
  double outside;
  // How many rows hold it at `inside`.
  double holders;
  double evidence;
};

std::vector<Edge> find_edges(MatrixView numbers, const Codes& classes, double least_evidence,
                             Team& team);

}  // namespace discern::table
