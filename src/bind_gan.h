#pragma once

// Readers of a stored GAN's parts. Each checks what the core will index by.

#include <cstddef>
#include <optional>
#include <vector>

#include "bind_network.h"
#include "gan/coding.h"

namespace discern {

gan::Layout as_layout(const Rcpp::List& design);
// Also checks that the network fits the design.
gan::Design as_design(const Rcpp::List& list, const Network& generator);

// The field `column`, counted from 0.
std::size_t as_column(const Rcpp::List& list, std::size_t width);

// R counts from 1, with 0 for none.
inline std::optional<std::size_t> as_optional(std::size_t place) {
  return place > 0 ? std::optional(place - 1) : std::nullopt;
}

// From the result of R's grid_numbers().
inline gan::Grid as_grid(const double* numbers) { return {numbers[0], numbers[1], numbers[2]}; }

// The `count` margins of a coding, which they point into.
std::vector<gan::Margin> as_margins(const Rcpp::List& coding, std::size_t count);
std::vector<gan::Relation> as_relations(const Rcpp::List& list, std::size_t width);

}  // namespace discern
