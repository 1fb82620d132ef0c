#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "bind_classify.h"
#include "classify/feature_design.h"

using namespace discern;

namespace {

Rcpp::List wrap_features(const Features& features) {
  const int count = static_cast<int>(features.size());
  Rcpp::IntegerMatrix columns(Feature::kMaxParts, count);
  Rcpp::NumericMatrix weights(Feature::kMaxParts, count);
  Rcpp::NumericMatrix knots(Feature::kMaxKnots, count);
  Rcpp::NumericMatrix values(Feature::kMaxKnots, count);
  Rcpp::IntegerMatrix shape(1, count);
  for (int j = 0; j < count; ++j) {
    const Feature& feature = features[j];
    for (std::size_t k = 0; k < feature.part_count; ++k) {
      columns(k, j) = static_cast<int>(feature.columns[k]) + 1;
      weights(k, j) = feature.weights[k];
    }
    for (std::size_t k = 0; k < Feature::kMaxKnots; ++k) {
      knots(k, j) = k < feature.knot_count ? feature.knots[k] : NA_REAL;
      values(k, j) = feature.values[k];
    }
    shape[j] = feature.shape_order;
  }
  return Rcpp::List::create(Rcpp::Named("columns") = columns, Rcpp::Named("weights") = weights,
                            Rcpp::Named("knots") = knots, Rcpp::Named("values") = values,
                            Rcpp::Named("shape") = shape);
}

}  // namespace

Features discern::as_features(const Rcpp::List& stored, std::size_t width) {
  const Rcpp::IntegerVector columns = field<Rcpp::IntegerVector>(stored, "columns");
  const Rcpp::NumericVector weights = field<Rcpp::NumericVector>(stored, "weights");
  const Rcpp::NumericVector knots = field<Rcpp::NumericVector>(stored, "knots");
  const Rcpp::NumericVector values = field<Rcpp::NumericVector>(stored, "values");
  const Rcpp::IntegerVector shape = field<Rcpp::IntegerVector>(stored, "shape");
  const R_xlen_t count = shape.size();
  require_intact(columns.size() == count * R_xlen_t{Feature::kMaxParts} &&
                     knots.size() == count * R_xlen_t{Feature::kMaxKnots} &&
                     weights.size() == columns.size() && values.size() == knots.size(),
                 "features");
  Features features(count);
  for (R_xlen_t j = 0; j < count; ++j) {
    Feature& feature = features[j];
    std::copy_n(weights.begin() + j * Feature::kMaxParts, Feature::kMaxParts,
                feature.weights.begin());
    std::copy_n(knots.begin() + j * Feature::kMaxKnots, Feature::kMaxKnots, feature.knots.begin());
    std::copy_n(values.begin() + j * Feature::kMaxKnots, Feature::kMaxKnots,
                feature.values.begin());
    const int* numbers = columns.begin() + j * Feature::kMaxParts;
    feature.part_count = std::find(numbers, numbers + Feature::kMaxParts, 0) - numbers;
    for (std::size_t k = 0; k < feature.part_count; ++k) {
      feature.columns[k] = static_cast<std::size_t>(numbers[k]) - 1;
      require_intact(feature.columns[k] < width, "features");
    }
    const auto absent = [](double knot) { return std::isnan(knot); };
    feature.knot_count = std::find_if(feature.knots.begin() + 1, feature.knots.end(), absent) -
                         feature.knots.begin();
    feature.shape_order = shape.begin()[j];
  }
  return features;
}

// `kinds` says of each column whether it is `labelled`, and whether it is `ordered`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_design_features(const Rcpp::NumericMatrix& x, const Rcpp::RObject& rows,
                                const Rcpp::List& kinds, const Rcpp::List& job) {
  const std::vector<double> labelled = finite_field(kinds, "labelled", x.ncol());
  const std::vector<double> ordered = finite_field(kinds, "ordered", x.ncol());
  std::vector<ColumnKind> columns(x.ncol());
  for (int j = 0; j < x.ncol(); ++j) columns[j] = {labelled[j] != 0, ordered[j] != 0};
  Team team = start(job);
  return wrap_features(design_features(view(x), as_rows(rows, view(x)), columns, team));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_feature_matrix(const Rcpp::List& features, const Rcpp::NumericMatrix& x,
                                        const Rcpp::RObject& rows) {
  const Features read = as_features(features, x.ncol());
  const RowList list = as_rows(rows, view(x));
  Rcpp::NumericMatrix result(static_cast<int>(list.count), static_cast<int>(read.size()));
  for (std::size_t j = 0; j < read.size(); ++j) {
    read[j].evaluate(view(x), list, result.begin() + j * list.count);
  }
  return result;
}
