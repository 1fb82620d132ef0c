#pragma once

// A number's proposal: on one of its axes, location(parents) + scale(parents) * error.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "chain/additive.h"
#include "chain/bag.h"
#include "chain/errors.h"

namespace discern::chain {

// The locations and scales of some rows.
struct Placement {
  std::vector<double> locations;
  std::vector<double> scales;
};

struct Proposal {
  std::size_t axis = 0;
  // The location is the sum of these three. The networks read the first `regressors` parents.
  Additive location;
  Forests location_trees;
  Networks networks;
  std::size_t regressors = 0;
  // The log scale is the sum of these two, held within the range that it had in the fit. These
  // trees read the location too.
  Additive log_scale;
  Forests scale_trees;
  double least_log_scale = 0;
  double most_log_scale = 0;
  ErrorLaw errors;

  Placement place(const Parents& rows, Team& team) const;
};

struct FittedProposal {
  Proposal proposal;
  // At the rows of the fit, by the trees and networks that held each out.
  Placement placement;
  // The nats by which the additive parts, which saw every row, flatter a row's log density.
  double optimism;
};

// `values` are the link's, at rows in random order. `axis_costs` are the nats by which each axis
// flatters a row.
FittedProposal fit_proposal(const Link& link, Span<double> axis_costs, const Parents& rows,
                            Span<double> values, const Design& design, const Effort& effort,
                            std::uint64_t seed, Team& team);

// The scores of a value's cell of the grid at a share `along` of it, and the log of their mean
// slope there.
double spread_score(const Link& link, const Axis& axis, double x, double along);
double log_slope(const Link& link, const Axis& axis, double x);

}  // namespace discern::chain
