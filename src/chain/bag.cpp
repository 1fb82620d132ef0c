#include "chain/bag.h"

#include <numeric>
#include <utility>

#include "chain/additive.h"
#include "network/optimizer.h"
#include "network/pass.h"

namespace discern::chain {
namespace {

// A network's settings, chosen on the regression benchmarks' training rows.
constexpr std::size_t kBatch = 64;
constexpr double kLearningRate = 0.01;
constexpr double kWeightDecay = 0.02;
// Its held-out loss is checked so many times, and it stops after kPatience that gain nothing.
constexpr std::size_t kChecks = 20;
constexpr std::size_t kPatience = 4;

// Rows numbered from 1.
struct Split {
  Split(const Design& design, std::size_t fold) {
    for (std::size_t i = 0; i < design.folds.size(); ++i) {
      (design.folds[i] == fold ? valid : train).push_back(static_cast<int>(i + 1));
    }
  }

  std::vector<int> train;
  std::vector<int> valid;
};

RowList list_of(const std::vector<int>& rows) { return {rows.data(), rows.size()}; }

std::size_t inputs_of(const Link& parent) {
  return parent.is_label() ? term_count(parent) : parent.axes.size();
}

// Row by row.
struct Inputs {
  Inputs(const Parents& rows, std::size_t parents)
      : width(input_count(rows.links, parents)), cells(rows.rows * width) {
    constexpr double kLargest = 6;
    float* first = cells.data();
    for (std::size_t j = 0; j < parents; first += inputs_of(*rows.links[j++])) {
      const Link& link = *rows.links[j];
      for (std::size_t i = 0; i < rows.rows; ++i) {
        if (link.is_label()) {
          const std::size_t term = label_term(link, rows.value(i, j));
          if (term != kNone) first[i * width + term] = 1;
        }
        for (std::size_t a = 0; !link.is_label() && a < inputs_of(link); ++a) {
          const double score = a == 0 ? rows.score(i, j) : link.predictor(a, rows.value(i, j));
          first[i * width + a] = static_cast<float>(std::clamp(score, -kLargest, kLargest));
        }
      }
    }
  }

  void forward(RowList rows, Pass& pass) const {
    for (std::size_t i = 0; i < rows.count; ++i) {
      std::copy_n(&cells[rows[i] * width], width, pass.input()[i]);
    }
    pass.forward(rows.count);
  }

  std::vector<double> predict(const Network& network, RowList rows) const {
    Pass pass(network, std::min(kBatch, rows.count));
    std::vector<double> values;
    for (std::size_t begin = 0; begin < rows.count; begin += kBatch) {
      const RowList batch = rows.slice(begin, std::min(begin + kBatch, rows.count));
      forward(batch, pass);
      for (std::size_t i = 0; i < batch.count; ++i) values.push_back(*pass.output()[i]);
    }
    return values;
  }

  std::size_t width;
  std::vector<float> cells;
};

double held_in(double residual) {
  return std::clamp<double>(residual, -boost::kHuberBend, boost::kHuberBend);
}

// Adam, at a rate that falls linearly to 0. The running average of the parameters is kept.
Network train_network(const Inputs& inputs, Span<double> response, const Design& design,
                      Split split, const Effort& effort, Random& random, Team& team) {
  const std::vector<std::size_t> widths{inputs.width, effort.network_width, effort.network_width,
                                        1};
  Network network(widths, random, 0);
  Network best = network;
  if (split.train.empty() || split.valid.empty()) return best;
  const auto loss_of = [&](const Network& candidate) {
    const RowList valid = list_of(split.valid);
    const std::vector<double> values = inputs.predict(candidate, valid);
    double loss = 0;
    for (std::size_t i = 0; i < valid.count; ++i) {
      const double error = values[i] - response[valid[i]];
      loss += design.weights[valid[i]] * held_in(error) * (error - held_in(error) / 2);
    }
    return loss;
  };
  const std::size_t check_every = ceil_div(effort.network_steps, kChecks);
  Optimizer optimizer(network,
                      {true, 0.9, 0.99, kWeightDecay, 2 / static_cast<double>(check_every)});
  const std::size_t size = std::min(kBatch, split.train.size());
  Pass pass(network, size);
  double least = loss_of(best);
  std::size_t next = split.train.size();
  std::size_t stalled = 0;
  for (std::size_t step = 1; step <= kChecks * check_every && stalled < kPatience; ++step) {
    if (next + size > split.train.size()) {
      random.shuffle(split.train);
      next = 0;
    }
    const RowList batch = list_of(split.train).slice(next, next + size);
    next += size;
    inputs.forward(batch, pass);
    for (std::size_t i = 0; i < size; ++i) {
      const double slope =
          design.weights[batch[i]] * held_in(*pass.output()[i] - response[batch[i]]);
      *pass.output_slopes()[i] = static_cast<float>(slope / static_cast<double>(size));
    }
    pass.backward();
    pass.find_gradient();
    const double left = 1 - static_cast<double>(step) / static_cast<double>(kChecks * check_every);
    optimizer.step({pass.gradient().data()}, kLearningRate * left, team);
    if (step % check_every != 0) continue;
    team.poll();
    Network average(widths, optimizer.save_average());
    const double loss = loss_of(average);
    stalled = loss < least ? 0 : stalled + 1;
    if (loss < least) best = std::move(average);
    least = std::min(least, loss);
  }
  return best;
}

}  // namespace

Bag<Forests> fit_forests(MatrixView x, const std::vector<int>& levels,
                         const boost::Targets& targets, const Design& design, std::size_t bags,
                         const boost::Settings& settings, Team& team) {
  std::vector<int> columns(x.cols);
  std::iota(columns.begin(), columns.end(), 1);
  Bag<Forests> bag{Forests(bags), std::vector<double>(x.rows)};
  std::vector<double> gains(bags);
  team.for_each(bags, [&](std::size_t fold, std::size_t /*worker*/) {
    const Split split(design, fold);
    if (split.train.empty() || split.valid.empty()) return;
    boost::Fit fit = boost::fit_alone(
        {x, targets, list_of(split.train), list_of(split.valid), columns, levels, settings}, team);
    if (fit.forest.trees() == 0 || fit.losses.empty()) return;
    std::vector<double> values(split.valid.size());
    fit.forest.predict(x, list_of(split.valid), team, values.data());
    for (std::size_t k = 0; k < values.size(); ++k) {
      bag.fitted[split.valid[k] - 1] = values[k];
      gains[fold] += design.weights[split.valid[k] - 1];
    }
    gains[fold] *= fit.losses.front() - fit.losses[fit.forest.trees()];
    bag.learners[fold] = std::move(fit.forest);
  });
  bag.gain = std::accumulate(gains.begin(), gains.end(), 0.0);
  return bag;
}

void add_forests(const Forests& forests, MatrixView x, Team& team, double* out) {
  std::vector<double> values(forests.empty() ? 0 : x.rows);
  for (const boost::Forest& forest : forests) {
    forest.predict(x, {nullptr, x.rows}, team, values.data());
    for (std::size_t i = 0; i < x.rows; ++i) out[i] += values[i];
  }
}

std::size_t input_count(const std::vector<const Link*>& parents, std::size_t width) {
  std::size_t count = 0;
  for (std::size_t j = 0; j < width; ++j) count += inputs_of(*parents[j]);
  return count;
}

Bag<Networks> fit_networks(const Parents& rows, std::size_t width, Span<double> response,
                           const Design& design, const Effort& effort, std::uint64_t seed,
                           Team& team) {
  const Inputs inputs(rows, width);
  std::vector<Networks> networks(effort.bags);
  team.for_each(effort.bags, [&](std::size_t fold, std::size_t /*worker*/) {
    Random random(seed, "location network", fold);
    networks[fold].push_back(
        train_network(inputs, response, design, {design, fold}, effort, random, team));
  });
  Bag<Networks> bag{{}, std::vector<double>(rows.rows)};
  for (std::size_t fold = 0; fold < effort.bags; ++fold) {
    const Network& network = bag.learners.emplace_back(std::move(networks[fold].front()));
    const std::vector<int> rows_held = Split(design, fold).valid;
    const std::vector<double> values = inputs.predict(network, list_of(rows_held));
    for (std::size_t k = 0; k < values.size(); ++k) bag.fitted[rows_held[k] - 1] = values[k];
  }
  return bag;
}

void add_networks(const Networks& networks, const Parents& rows, std::size_t width, double* out) {
  if (networks.empty()) return;
  const Inputs inputs(rows, width);
  for (const Network& network : networks) {
    const std::vector<double> values = inputs.predict(network, {nullptr, rows.rows});
    for (std::size_t i = 0; i < rows.rows; ++i) out[i] += values[i];
  }
}

Forests scaled(Forests forests, double factor) {
  Forests result;
  for (boost::Forest& forest : forests) {
    for (double& value : forest.values) value *= factor / static_cast<double>(forests.size());
    if (factor != 0 && forest.trees() > 0) result.push_back(std::move(forest));
  }
  return result;
}

Networks scaled(const Networks& networks, double factor) {
  Networks result;
  for (std::size_t k = 0; k < networks.size() && factor != 0; ++k) {
    // The last layer is linear, and its parameters come last.
    std::vector<double> parameters = networks[k].save();
    const std::size_t first = parameters.size() - networks[k].layers().back().inputs - 1;
    for (std::size_t i = first; i < parameters.size(); ++i) {
      parameters[i] *= factor / static_cast<double>(networks.size());
    }
    result.emplace_back(networks[k].widths(), parameters);
  }
  return result;
}

}  // namespace discern::chain
