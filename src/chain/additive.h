#pragma once

// Sparse additive regression: a linear spline in each number and an effect for each label, chosen
// by forward selection in groups, under a ridge.

#include <cstddef>
#include <vector>

#include "chain/link.h"
#include "runtime/aligned.h"
#include "runtime/team.h"

namespace discern::chain {

// How many terms a parent has.
std::size_t term_count(const Link& parent);
// The term that is 1 for a label, or kNone. Beyond 64 labels, neighbours share one.
std::size_t label_term(const Link& parent, double label);

struct Additive {
  double intercept = 0;
  // Places among the parents, and the coefficients of all their terms, one parent after another.
  std::vector<std::size_t> parents;
  std::vector<double> coefficients;

  // How many coefficients were fitted.
  double freedom() const;
  std::vector<double> predict(const Parents& rows) const;
};

// Regressions of several responses on the first rows and parents, under one set of weights. A
// weight is the inverse of the variance that the response is thought to have. A row is `worth` so
// many independent ones.
class AdditiveFitter {
 public:
  AdditiveFitter(const Parents& rows, std::size_t height, std::size_t width, double worth,
                 Span<double> weights);

  Additive fit(Span<double> response, Team& team);

 private:
  // Terms that are chosen together.
  struct Group {
    std::size_t parent;
    std::vector<std::size_t> columns;
    // The cross products of its columns with each other and, once needed, with all columns.
    std::vector<double> own;
    std::vector<double> with_all;
  };

  void add_group(std::size_t parent, std::vector<std::size_t> columns);
  std::vector<const double*> pointers(const std::vector<std::size_t>& columns) const;

  std::size_t height_;
  double worth_;
  std::size_t padded_;
  std::vector<double> roots_;
  // A column of ones and then each parent's terms, all times the roots of the weights.
  AlignedVector<double> design_;
  std::vector<const double*> columns_;
  std::vector<std::size_t> starts_;
  std::vector<double> ridges_;
  std::vector<Group> groups_;
};

}  // namespace discern::chain
