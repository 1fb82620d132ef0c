#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "learn/boost.h"
#include "learn/model.h"

namespace discern {

// The mean of some fits of boosted trees.
class TreeModel : public Model {
 public:
  explicit TreeModel(std::vector<boost::Forest> bag) : bag_(std::move(bag)) {}

  void predict(const MatrixView& x, RowList rows, Team& team, double* out) const override;
  // The trees that split on the column, if they are under half of all.
  std::unique_ptr<Model> part_reading(std::size_t column) const override;

 private:
  std::vector<boost::Forest> bag_;
};

}  // namespace discern
