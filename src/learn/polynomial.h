#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "learn/features.h"
#include "learn/model.h"
#include "learn/terms.h"

namespace discern {

class PolynomialModel : public Model {
 public:
  PolynomialModel(Polynomial polynomial, std::shared_ptr<const Features> features)
      : polynomial_(std::move(polynomial)), features_(std::move(features)) {}

  void predict(const MatrixView& x, RowList rows, Team& team, double* out) const override;
  // The terms that read the column. A wide table has thousands that do not.
  std::unique_ptr<Model> part_reading(std::size_t column) const override;

 private:
  Polynomial polynomial_;
  std::shared_ptr<const Features> features_;
};

}  // namespace discern
