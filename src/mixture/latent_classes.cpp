#include "mixture/latent_classes.h"

#include <algorithm>

namespace discern {
namespace {

void enlarge(AlignedVector<double>& values, std::size_t size) {
  if (values.size() < size) values.resize(size);
}

}  // namespace

void ClassRows::resize(std::size_t rows, std::size_t number_columns, std::size_t label_columns) {
  count = rows;
  padded = round_up(rows, simd::kMixtureRowStep);
  dim = number_columns;
  numbers.assign(padded * dim, 0);
  labels.resize(rows * label_columns);
  log_jacobians.assign(rows, 0);
}

void ClassPosterior::evaluate(const ClassRows& rows, Posterior::Workspace& workspace) const {
  const std::size_t classes = model_.size();
  enlarge(workspace.shares, table_width(classes) * rows.padded);
  enlarge(workspace.log_densities, rows.padded);
  enlarge(workspace.scratch, simd::kMixtureRowStep * rows.dim);
  numbers_.terms({rows.number_block()}, workspace);
  if (!rows.labels.empty()) {
    simd::kernels().mixture.add_label_terms(rows.label_block(), model_.log_table.data(), classes,
                                            rows.padded, workspace.shares.data());
  }
  simd::kernels().mixture.normalise(workspace.shares.data(), rows.padded, classes,
                                    workspace.log_densities.data());
  for (std::size_t i = 0; i < rows.count; ++i) workspace.log_densities[i] += rows.log_jacobians[i];
}

}  // namespace discern
