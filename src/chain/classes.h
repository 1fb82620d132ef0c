#pragma once

// A latent class model of some links, written as a chain: within a class the numbers' scores are
// jointly normal and the labels independent, so each link given the earlier ones is a mixture whose
// weights are the classes' posterior so far.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "chain/link.h"
#include "runtime/random.h"
#include "runtime/team.h"

namespace discern::chain {

struct Classes {
  // The axis on which it reads numbers, or their last.
  std::size_t axis = 0;
  // In the order of the chain.
  std::vector<std::size_t> links;
  std::vector<double> weights;
  // For each link, class by class: a label's probabilities, or a number's standard deviation,
  // intercept, and slope in each earlier number.
  std::vector<std::vector<double>> parameters;
};

inline const Axis& axis_of(const Link& link, std::size_t axis) {
  return link.axes[std::min(axis, link.axes.size() - 1)];
}

// One row's way through the classes, link by link.
class ClassWalk {
 public:
  explicit ClassWalk(const Classes& classes);

  // Moves on to the next link. The three calls below then answer for it.
  void enter(const Link& link, bool open);
  // As those of a Factor. A label is drawn from the first `levels`.
  double log_density(double x) const;
  double cdf(double x) const;
  double draw(std::size_t levels, Random& random) const;
  // Takes in the link's value.
  void leave(double x);

 private:
  const double* parameters(std::size_t k) const { return parameters_ + live_[k] * width_; }
  double mass_inside(std::size_t k) const;

  const Classes* classes_;
  const Link* link_ = nullptr;
  bool open_ = true;
  std::size_t place_ = 0;
  // The present link's, and how many each class has.
  const double* parameters_ = nullptr;
  std::size_t width_ = 0;
  std::vector<double> scores_;
  // The classes that are still in play, with their posterior and their means for this link.
  std::vector<std::size_t> live_;
  std::vector<double> posterior_;
  std::vector<double> means_;
  // The scores of the link's bounds.
  double low_ = 0;
  double high_ = 0;
};

struct FittedClassModel {
  Classes all_rows;
  // For each bag, the model that held out its fold.
  std::vector<Classes> held_out;
};

// Averages of latent class models for a block of links, one for each axis that earns a weight.
std::vector<FittedClassModel> fit_classes(const Links& links, const std::vector<std::size_t>& block,
                                          const Table& table, const Design& design,
                                          const Effort& effort, std::uint64_t seed, Team& team);

// The rows, each repeated in proportion to its weight, by systematic resampling.
std::vector<std::size_t> by_weight(const std::vector<std::size_t>& rows, const Design& design);

}  // namespace discern::chain
