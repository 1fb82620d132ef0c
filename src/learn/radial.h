#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "learn/features.h"
#include "learn/model.h"

namespace discern {

// Gives the length of each row's features after they are multiplied by the column-major
// matrix `whitening`, or with an `inner` model, what that makes of the length. Along a single
// axis, the length keeps its sign.
class RadialModel : public Model {
 public:
  RadialModel(Features features, std::vector<double> whitening, std::unique_ptr<Model> inner)
      : features_(std::move(features)),
        whitening_(std::move(whitening)),
        inner_(std::move(inner)) {}

  void predict(const MatrixView& x, RowList rows, Team& team, double* out) const override;

 private:
  Features features_;
  std::vector<double> whitening_;
  std::unique_ptr<Model> inner_;
};

}  // namespace discern
