#pragma once

// The classifiers' tables, rows, features and models, from R and back.

#include <cstddef>
#include <memory>
#include <vector>

#include "bind.h"
#include "classify/features.h"
#include "classify/model.h"
#include "classify/rows.h"

namespace discern {

// These point into their arguments.
RowList as_rows(const Rcpp::RObject& rows, const MatrixView& x);
Labelled as_labelled(const Rcpp::NumericMatrix& x, const Rcpp::IntegerVector& y);

// See R/features.R.
Features as_features(const Rcpp::List& stored, std::size_t width);

// See R/learners.R.
std::unique_ptr<Model> as_model(const Rcpp::RObject& stored, std::size_t width);

}  // namespace discern
