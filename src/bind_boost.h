#pragma once

#include "bind.h"
#include "classify/boost.h"

namespace discern {

// Checks a stored model, which is to read a table of `width` columns.
boost::Forest as_forest(const Rcpp::List& model, std::size_t width);

}  // namespace discern
