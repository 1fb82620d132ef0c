// The chain as R stores it. R/chain-links.R describes the links, and R/chain-fit.R the rest.

#include <algorithm>
#include <functional>
#include <vector>

#include "bind_learn.h"
#include "bind_network.h"
#include "chain/chain.h"
#include "chain/dependence.h"

namespace discern::chain {
namespace {

using Rcpp::List;
using Rcpp::Named;

Span<double> span_of(const List& list, const char* name) {
  const Rcpp::NumericVector values = stored_doubles(list, name);
  return {values.begin(), static_cast<std::size_t>(values.size())};
}

bool rises(Span<double> x) {
  return x.size() >= 2 &&
         std::adjacent_find(x.begin(), x.end(), std::not_fn(std::less_equal<>())) == x.end();
}

bool all_positive(const std::vector<double>& x) {
  return std::all_of(x.begin(), x.end(), [](double value) { return value > 0; });
}

Rcpp::IntegerVector from_one(const std::vector<std::size_t>& places) {
  Rcpp::IntegerVector numbers(places.size());
  std::transform(places.begin(), places.end(), numbers.begin(),
                 [](std::size_t place) { return static_cast<int>(place + 1); });
  return numbers;
}

template <typename Items, typename Write>
List write_each(const Items& items, const Write& write) {
  List list(items.size());
  for (std::size_t k = 0; k < items.size(); ++k) list[k] = write(items[k]);
  return list;
}

// The links point into `stored`.
Links read_links(const List& stored) {
  Links links;
  for (const List own : stored) {
    Link link;
    link.edges = span_of(own, "edges");
    link.shares = span_of(own, "shares");
    require_intact(
        rises(link.edges) && rises(link.shares) && link.shares.size() == link.edges.size(),
        "edges");
    link.modelled = field<bool>(own, "modelled");
    if (field<bool>(own, "is_label")) {
      link.levels = link.cells();
      link.has_missing = field<bool>(own, "has_missing");
      links.push_back(link);
      continue;
    }
    link.states = span_of(own, "states");
    if (link.states.size() > 0) {
      require_intact(!links.empty() && links.back().levels == link.states.size(), "states");
      link.gate = links.size() - 1;
    }
    const std::vector<double> grid = finite_field(own, "grid", 3);
    link.grid = {grid[0], grid[1], grid[2]};
    for (const List map : field<List>(own, "axes")) {
      const Axis& axis =
          link.axes.emplace_back(Axis{span_of(map, "knots"), span_of(map, "scores")});
      require_intact(
          rises(axis.knots) && rises(axis.scores) && axis.knots.size() == axis.scores.size(),
          "axes");
      std::vector<double>& scores = link.edge_scores.emplace_back(link.edges.size());
      std::transform(link.edges.begin(), link.edges.end(), scores.begin(), axis);
    }
    require_intact(!link.axes.empty(), "axes");
    links.push_back(std::move(link));
  }
  return links;
}

List write_additive(const Additive& model) {
  return List::create(Named("intercept") = model.intercept,
                      Named("parents") = from_one(model.parents),
                      Named("coefficients") = model.coefficients);
}

Additive read_additive(const List& stored, const std::vector<const Link*>& parents) {
  Additive model{
      finite_field(stored, "intercept", 1)[0], as_columns(stored, "parents", parents.size()), {}};
  std::size_t terms = 0;
  for (const std::size_t j : model.parents) terms += term_count(*parents[j]);
  model.coefficients = finite_field(stored, "coefficients", terms);
  return model;
}

Forests read_forests(const List& stored, const char* name, std::size_t width) {
  Forests forests;
  for (const List forest : field<List>(stored, name)) forests.push_back(as_forest(forest, width));
  return forests;
}

List write_proposal(const Proposal& proposal) {
  const auto write_network = [](const Network& network) {
    return wrap_network(network.widths(), network.save());
  };
  return List::create(
      Named("axis") = static_cast<int>(proposal.axis + 1),
      Named("location") = write_additive(proposal.location),
      Named("location_trees") = write_each(proposal.location_trees, write_forest),
      Named("networks") = write_each(proposal.networks, write_network),
      Named("regressors") = static_cast<int>(proposal.regressors),
      Named("log_scale") = write_additive(proposal.log_scale),
      Named("scale_trees") = write_each(proposal.scale_trees, write_forest),
      Named("log_scale_range") = std::vector{proposal.least_log_scale, proposal.most_log_scale},
      Named("errors") = proposal.errors.heights());
}

Proposal read_proposal(const List& stored, const Link& link,
                       const std::vector<const Link*>& parents) {
  Proposal proposal;
  proposal.axis = field<std::size_t>(stored, "axis") - 1;
  require_intact(proposal.axis < link.axes.size(), "axis");
  proposal.location = read_additive(field<List>(stored, "location"), parents);
  proposal.location_trees = read_forests(stored, "location_trees", parents.size());
  proposal.regressors = field<std::size_t>(stored, "regressors");
  require_intact(proposal.regressors <= parents.size(), "regressors");
  for (const List network : field<List>(stored, "networks")) {
    const std::size_t inputs = proposal.networks.emplace_back(as_network(network)).inputs();
    require_intact(inputs == input_count(parents, proposal.regressors), "networks");
  }
  proposal.log_scale = read_additive(field<List>(stored, "log_scale"), parents);
  proposal.scale_trees = read_forests(stored, "scale_trees", parents.size() + 1);
  const std::vector<double> range = finite_field(stored, "log_scale_range", 2);
  require_intact(rises(range), "log_scale_range");
  proposal.least_log_scale = range[0];
  proposal.most_log_scale = range[1];
  const std::vector<double> heights = finite_field(stored, "errors");
  require_intact(heights.size() > 2 && all_positive(heights), "errors");
  proposal.errors = ErrorLaw(heights);
  return proposal;
}

List write_classes(const Classes& classes) {
  return List::create(Named("axis") = static_cast<int>(classes.axis + 1),
                      Named("links") = from_one(classes.links), Named("weights") = classes.weights,
                      Named("parameters") = classes.parameters);
}

Classes read_classes(const List& stored, const Links& links) {
  Classes classes{field<std::size_t>(stored, "axis") - 1, as_columns(stored, "links", links.size()),
                  finite_field(stored, "weights"),
                  field<std::vector<std::vector<double>>>(stored, "parameters")};
  const std::size_t size = classes.weights.size();
  require_intact(size > 0 && all_positive(classes.weights) &&
                     classes.parameters.size() == classes.links.size(),
                 "classes");
  std::size_t numbers = 0;
  for (std::size_t place = 0; place < classes.links.size(); ++place) {
    const Link& link = links[classes.links[place]];
    require_intact(classes.parameters[place].size() ==
                           size * (link.is_label() ? link.levels : 2 + numbers++) &&
                       (place == 0 || classes.links[place - 1] < classes.links[place]),
                   "classes");
  }
  return classes;
}

// The links, with their parents.
Chain read_outline(const List& links) {
  Chain chain{read_links(links), std::vector<LinkModel>(links.size()), {}};
  for (std::size_t j = 0; j < chain.links.size(); ++j) {
    chain.models[j].parents = as_columns(links[j], "parents", j);
  }
  return chain;
}

// `factors` has each link's `weights` and `classifier`.
Chain read_chain(const List& stored, const List& factors) {
  Chain chain = read_outline(field<List>(stored, "links"));
  const std::size_t size = chain.links.size();
  std::vector<std::size_t> members(size, 1);
  for (const List classes : field<List>(stored, "classes")) {
    for (const std::size_t j : chain.classes.emplace_back(read_classes(classes, chain.links)).links)
      ++members[j];
  }
  const List proposals = field<List>(stored, "regressions");
  require_intact(
      static_cast<std::size_t>(proposals.size()) == size && factors.size() == proposals.size(),
      "factors");
  for (std::size_t j = 0; j < size; ++j) {
    const Link& link = chain.links[j];
    LinkModel& model = chain.models[j];
    if (!link.modelled) continue;
    std::vector<const Link*> parents;
    for (const std::size_t parent : model.parents) parents.push_back(&chain.links[parent]);
    if (!link.is_label()) model.proposal = read_proposal(proposals[j], link, parents);
    model.weights = finite_field(factors[j], "weights", members[j]);
    model.classifier =
        read_forests(factors[j], "classifier", parents.size() + question_width(link));
  }
  return chain;
}

Effort read_effort(const List& effort) {
  const auto count = [&](const char* name) { return Rcpp::as<std::size_t>(effort[name]); };
  const auto number = [&](const char* name) { return Rcpp::as<double>(effort[name]); };
  return {count("bags"),
          count("regressors"),
          count("additive_rows"),
          count("network_steps"),
          count("network_width"),
          count("regression_rounds"),
          count("regression_leaves"),
          number("regression_rate"),
          count("rounds"),
          count("leaves"),
          number("rate"),
          number("ridge"),
          count("class_work"),
          count("trial_class_work")};
}

List fit_chain(const List& links, MatrixView x, const List& task, Team& team) {
  Chain chain = read_outline(links);
  const Design design{finite_field(task, "weights", x.rows), as_columns(task, "folds", x.rows),
                      as_columns(task, "second_folds", x.rows)};
  require_intact(x.cols == chain.links.size() && design.folds.size() == x.rows, "links");
  Plan plan{task["axis_costs"], task["worths"], task["blocks"], read_effort(task["effort"]),
            as_seed(task["seed"])};
  for (std::vector<std::size_t>& block : plan.blocks) {
    for (std::size_t& j : block) --j;
  }
  const std::vector<LinkReport> reports = fit(chain, x, design, plan, team);
  List regressions(x.cols);
  List plain(x.cols);
  List factors(x.cols);
  for (std::size_t j = 0; j < x.cols; ++j) {
    const LinkModel& model = chain.models[j];
    const LinkReport& report = reports[j];
    if (!chain.links[j].modelled) continue;
    if (!chain.links[j].is_label()) regressions[j] = write_proposal(model.proposal);
    plain[j] = List::create(Named("weights") = report.weights_before, Named("classifier") = List(),
                            Named("log_density") = report.before, Named("gain_variance") = 0.0);
    factors[j] = List::create(Named("weights") = model.weights,
                              Named("classifier") = write_each(model.classifier, write_forest),
                              Named("log_density") = report.after,
                              Named("gain_variance") = report.gain_variance);
  }
  return List::create(Named("regressions") = regressions,
                      Named("classes") = write_each(chain.classes, write_classes),
                      Named("plain") = plain, Named("factors") = factors);
}

}  // namespace
}  // namespace discern::chain

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_weigh_dependence(const Rcpp::NumericMatrix& z,
                                          const std::vector<std::size_t>& levels,
                                          const std::vector<double>& critical,
                                          const Rcpp::List& job) {
  if (critical.size() < discern::kMostScores * discern::kMostScores) {
    discern::fail("Each number of degrees of freedom needs a critical value.");
  }
  Rcpp::NumericMatrix evidence(z.ncol(), z.ncol());
  discern::Team team = discern::start(job);
  discern::weigh_dependence(discern::view(z), levels, critical, team, evidence.begin());
  return evidence;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_chain(const Rcpp::List& links, const Rcpp::NumericMatrix& x,
                          const Rcpp::List& task, const Rcpp::List& job) {
  discern::Team team = discern::start(job);
  return discern::chain::fit_chain(links, discern::view(x), task, team);
}

// Returns the `values` with their draws filled in, and each row's `result`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_walk_chain(const Rcpp::List& stored, const Rcpp::List& factors,
                           const Rcpp::NumericMatrix& x, const std::vector<int>& tasks, double seed,
                           bool common, const Rcpp::List& job) {
  const discern::chain::Chain chain = discern::chain::read_chain(stored, factors);
  const discern::MatrixView given = discern::view(x);
  const auto is_task = [](int task) { return task >= 0 && task <= discern::chain::kBelow; };
  discern::require_intact(
      given.cols == chain.links.size() &&
          (tasks.size() == given.cols || tasks.size() == given.cols * given.rows) &&
          std::all_of(tasks.begin(), tasks.end(), is_task),
      "links");
  Rcpp::NumericMatrix values = Rcpp::clone(x);
  Rcpp::NumericVector results(x.nrow());
  discern::Team team = discern::start(job);
  chain.walk({values.begin(), given.rows, tasks, discern::as_seed(seed), common, results.begin()},
             team);
  return Rcpp::List::create(Rcpp::Named("values") = values, Rcpp::Named("result") = results);
}
