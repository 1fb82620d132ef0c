#pragma once

// Columns that follow from others. R/gan-relations.R finds them, and says what the kinds are.

#include <cmath>
#include <cstddef>
#include <vector>

#include "runtime/span.h"
#include "table/margins.h"

namespace discern::gan {

// A column-major matrix that someone else owns. NaN stands for NA.
struct Table {
  double* data;
  std::size_t rows;

  double* column(std::size_t j) const { return data + j * rows; }
};

// NA lies past every break.
inline std::size_t count_passed(const std::vector<double>& breaks, double x) {
  return std::isnan(x) ? breaks.size() : count_up_to(breaks, x);
}

struct Range {
  double low;
  double high;

  bool excludes(double x) const { return x < low || x > high; }
};

struct Relation {
  enum class Kind { kLookup, kLinear, kWhereKnown, kShares };

  Kind kind = Kind::kLookup;
  std::size_t column = 0;
  std::vector<std::size_t> parents;

  // A lookup has one more value than breaks.
  std::vector<double> breaks;
  std::vector<double> values;

  // The others have a term for each parent: the indicator of its level or, if that is NaN, itself.
  std::vector<double> levels;
  std::vector<double> slopes;
  double intercept = 0;
  bool log = false;
  bool exact = true;
  bool na_follows = false;
  Grid grid{};
  // That of the column and, for shares, those of the parents after it.
  std::vector<Range> ranges;
};

// Puts the residual of a linear relation in its column's place.
void remove(const Relation& relation, Table table);

// Rebuilds the column. A row for which that fails gets a value out of range, and so is drawn
// again, unless values are to be pulled into range by `clamp`.
void restore(const Relation& relation, bool clamp, Table table);

}  // namespace discern::gan
