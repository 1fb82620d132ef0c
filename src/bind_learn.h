#pragma once

// The classifiers' tables, rows, features and models, from R and back.

#include <cstddef>
#include <memory>
#include <vector>

#include "bind.h"
#include "learn/boost.h"
#include "learn/features.h"
#include "learn/model.h"
#include "runtime/rows.h"

namespace discern {

// Points into its arguments.
Labelled as_labelled(const Rcpp::NumericMatrix& x, const Rcpp::IntegerVector& y);

// See R/learn-features.R.
Features as_features(const Rcpp::List& stored, std::size_t width);

Rcpp::List write_forest(const boost::Forest& forest);
// Checks stored trees, which are to read a table of `width` columns.
boost::Forest as_forest(const Rcpp::List& model, std::size_t width);

// See R/learn-learners.R.
std::unique_ptr<Model> as_model(const Rcpp::RObject& stored, std::size_t width);

}  // namespace discern
