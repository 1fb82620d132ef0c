#pragma once

// A network in R is list(widths, parameters).

#include <cstddef>
#include <vector>

#include "bind.h"
#include "network/network.h"

namespace discern {

Network as_network(const Rcpp::List& network);
Rcpp::List wrap_network(const std::vector<std::size_t>& widths,
                        const std::vector<double>& parameters);

}  // namespace discern
