// Models with ever more classes are fitted to each bag's training rows, on each axis. Stacking on
// the held-out rows weighs these candidates. Those that have weight then take in the held-out rows
// too, and the bags count equally.

#include <algorithm>
#include <initializer_list>
#include <numeric>
#include <utility>

#include "chain/classes.h"
#include "chain/proposal.h"
#include "chain/stack.h"
#include "linalg/cholesky.h"
#include "mixture/mixture_em.h"

namespace discern::chain {
namespace {

// Classes are added until two sizes in a row gain less than this for a held-out row.
constexpr double kLeastGain = 0.005;
// From so many classes on, a view with less weight than this gets no more.
constexpr std::size_t kViewsJudgedFrom = 8;
constexpr double kLeastViewWeight = 0.08;

// One number of classes under one view.
struct Candidate {
  std::size_t view = 0;
  Shrinkage shrinkage{};
  // For each fold.
  std::vector<Mixture> models;
  std::vector<double> held_out;
  double weight = 0;
};

struct Block {
  std::vector<std::size_t> numbers;
  std::vector<std::size_t> labels;
  std::vector<std::size_t> levels;
  // The most rows times classes times operations that a step of EM may take.
  std::size_t work = 0;
};

// Some rows on one axis, with the log Jacobian of each.
struct ScoredRows {
  // Appends the model's log density at each row.
  void add_log_densities(const Mixture& model, std::vector<double>& log_densities) const {
    const Posterior posterior(model);
    Posterior::Workspace workspace;
    const double* log_jacobian = log_jacobians.data();
    for (std::size_t b = 0; b < data.blocks(); ++b) {
      posterior.evaluate(data.block(b), workspace);
      for (std::size_t i = 0; i < data.rows_in(b); ++i) {
        log_densities.push_back(workspace.log_densities[i] + *log_jacobian++);
      }
    }
  }

  MixtureData data;
  std::vector<double> log_jacobians;
};

// A number is spread over its cell of the grid. Where its gate is shut, noise stands in for it.
ScoredRows score_rows(const Links& links, const Block& columns, std::size_t axis,
                      const Table& table, const std::vector<std::size_t>& rows, Random random,
                      Team& team) {
  std::vector<double> numbers(rows.size() * columns.numbers.size());
  std::vector<std::uint32_t> labels;
  std::vector<double> log_jacobians(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t a = 0; a < columns.numbers.size(); ++a) {
      const Link& link = links[columns.numbers[a]];
      const double x = table.value(rows[i], columns.numbers[a]);
      const bool open = table.is_open(rows[i], link);
      numbers[a * rows.size() + i] =
          open ? spread_score(link, axis_of(link, axis), x, random.uniform()) : random.normal();
      if (open) log_jacobians[i] += log_slope(link, axis_of(link, axis), x);
    }
    std::size_t first = 0;
    for (std::size_t c = 0; c < columns.labels.size(); first += columns.levels[c++]) {
      labels.push_back(first +
                       links[columns.labels[c]].cell_of(table.value(rows[i], columns.labels[c])));
    }
  }
  const MatrixView scores{numbers.data(), rows.size(), columns.numbers.size()};
  return {{{scores, {}, labels, columns.levels}, team}, std::move(log_jacobians)};
}

// One bag's rows on one axis.
struct ScoredFold {
  MixtureData train;
  ScoredRows valid;
};

// All the bags on one axis.
using View = std::vector<ScoredFold>;

// The numbers of classes that rows, time and memory allow.
std::vector<std::size_t> class_counts(const Block& columns, const View& view) {
  const MixtureData& rows = view.front().train;
  const std::size_t square = rows.dim() * rows.dim();
  const std::size_t work = view.size() * rows.rows() * (20 + square + 3 * columns.labels.size());
  const std::size_t memory = view.size() * (square + rows.frequencies().size());
  const std::size_t most = std::min({rows.rows() / 4, columns.work / work, 500'000 / memory});
  std::vector<std::size_t> counts{1};
  for (const std::size_t count : {2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 135}) {
    if (count <= most) counts.push_back(count);
  }
  return counts;
}

// The current shrinkage first. One class settles the pooled correlations.
std::vector<Shrinkage> nearby_shrinkages(const Shrinkage& current, const Block& columns,
                                         std::size_t classes) {
  std::vector<Shrinkage> nearby{current};
  const auto vary = [&](double Shrinkage::*part, double base,
                        std::initializer_list<double> factors) {
    for (const double factor : factors) nearby.emplace_back(current).*part = base * factor;
  };
  const std::size_t dim = columns.numbers.size();
  if (dim > 1 && classes == 1) {
    vary(&Shrinkage::pooled, static_cast<double>(dim), {1.0 / 16, 1.0 / 4, 1, 4, 16, 64, 256});
  }
  if (dim > 1 && classes > 1)
    vary(&Shrinkage::correlations, current.correlations, {1.0 / 4, 4, 16});
  if (dim > 0 && classes > 1) {
    vary(&Shrinkage::widening, current.widening, {1.0 / 3, 3});
    vary(&Shrinkage::variances, current.variances, {1.0 / 3, 3});
    vary(&Shrinkage::sliver, current.sliver, {1.0 / 6, 3});
  }
  if (!columns.labels.empty()) vary(&Shrinkage::labels, current.labels, {1.0 / 3, 3});
  return nearby;
}

// The last E step of one fold, and its held-out log densities under each shrinkage.
struct Run {
  std::vector<Moments> moments;
  std::vector<std::vector<double>> held_out;
};

// Other candidates will cover a row that all these miss, so it must not decide among them.
std::size_t best_shrinkage(Span<Run> runs, std::size_t dim) {
  std::vector<double> all;
  for (const Run& run : runs) all.insert(all.end(), run.held_out[0].begin(), run.held_out[0].end());
  double* const low = &all[all.size() / 20];
  std::nth_element(all.data(), low, all.data() + all.size());
  const double floor = *low - 10 - static_cast<double>(dim);
  std::vector<double> totals(runs.front().held_out.size());
  for (const Run& run : runs) {
    for (std::size_t s = 0; s < totals.size(); ++s) {
      for (const double value : run.held_out[s]) totals[s] += std::max(value, floor);
    }
  }
  return std::max_element(totals.begin(), totals.end()) - totals.begin();
}

// Fits `next`, which hold their views and the shrinkages to start from.
std::vector<Candidate> fit_candidates(const Block& columns, const std::vector<View>& views,
                                      std::vector<Candidate> next, std::size_t classes,
                                      std::uint64_t seed, Team& team) {
  const std::size_t folds = views.front().size();
  std::vector<Run> runs(next.size() * folds);
  team.for_each(runs.size(), [&](std::size_t task, std::size_t /*worker*/) {
    const Candidate& candidate = next[task / folds];
    const ScoredFold& fold = views[candidate.view][task % folds];
    Random random(seed + classes, "latent classes", task);
    Run& run = runs[task];
    run.moments = run_random_start(fold.train, classes, candidate.shrinkage, random, team);
    const std::vector<Shrinkage> nearby = nearby_shrinkages(candidate.shrinkage, columns, classes);
    run.held_out.resize(nearby.size());
    team.for_each(nearby.size(), [&](std::size_t s, std::size_t /*worker*/) {
      fold.valid.add_log_densities(
          shrunken_classes(run.moments, nearby[s], fold.train.frequencies()), run.held_out[s]);
    });
  });
  team.for_each(next.size(), [&](std::size_t c, std::size_t /*worker*/) {
    Candidate& candidate = next[c];
    const Span<Run> own(&runs[c * folds], folds);
    const std::size_t best = best_shrinkage(own, columns.numbers.size());
    candidate.shrinkage = nearby_shrinkages(candidate.shrinkage, columns, classes)[best];
    for (std::size_t f = 0; f < folds; ++f) {
      const MixtureData& rows = views[candidate.view][f].train;
      candidate.models.push_back(
          shrunken_classes(own[f].moments, candidate.shrinkage, rows.frequencies()));
      const std::vector<double>& values = own[f].held_out[best];
      candidate.held_out.insert(candidate.held_out.end(), values.begin(), values.end());
    }
  });
  return next;
}

// Sets their weights.
DensityStack stack_candidates(std::vector<Candidate>& candidates) {
  std::vector<Span<double>> held_out;
  held_out.reserve(candidates.size());
  for (const Candidate& candidate : candidates) held_out.emplace_back(candidate.held_out);
  DensityStack stack = stack_densities(held_out);
  for (std::size_t c = 0; c < candidates.size(); ++c) candidates[c].weight = stack.weights[c];
  return stack;
}

double weight_of_view(const std::vector<Candidate>& candidates, std::size_t view) {
  double weight = 0;
  for (const Candidate& candidate : candidates)
    weight += candidate.view == view ? candidate.weight : 0;
  return weight;
}

// Each view carries its best shrinkage from one number of classes to the next.
DensityStack climb_classes(const Block& columns, const std::vector<View>& views, std::uint64_t seed,
                           Team& team, std::vector<Candidate>& candidates) {
  const Shrinkage start{2 + 2 * static_cast<double>(columns.numbers.size()), 1e-3, 2, 2, 1, 1};
  std::vector<Candidate> next;
  for (std::size_t v = 0; v < views.size(); ++v) next.push_back({v, start, {}, {}});
  DensityStack stack;
  std::vector<double> scores;
  for (const std::size_t classes : class_counts(columns, views.front())) {
    const std::size_t first = candidates.size();
    for (Candidate& fitted :
         fit_candidates(columns, views, std::exchange(next, {}), classes, seed, team)) {
      candidates.push_back(std::move(fitted));
    }
    stack = stack_candidates(candidates);
    scores.push_back(stack.score);
    for (std::size_t c = first; c < candidates.size(); ++c) {
      const std::size_t view = candidates[c].view;
      if (classes >= kViewsJudgedFrom && weight_of_view(candidates, view) < kLeastViewWeight)
        continue;
      next.push_back({view, candidates[c].shrinkage, {}, {}});
    }
    const bool settled =
        scores.size() > 3 && scores.back() - scores[scores.size() - 3] < kLeastGain;
    if (settled || next.empty()) break;
  }
  return stack;
}

// A label that no row holds keeps the tiny share that its margin gives it.
void shut_out(const Link& link, double* probabilities) {
  for (std::size_t l = 0; l < link.levels; ++l) {
    const double share = link.shares[l + 1] - link.shares[l];
    if (share < kUnseenShare) probabilities[l] = share;
  }
  const double total = std::accumulate(probabilities, probabilities + link.levels, 0.0);
  for (std::size_t l = 0; l < link.levels; ++l) probabilities[l] /= total;
}

// Appends the model's classes, with their weights times `factor`. If a covariance is R'R, the
// regression of a number on the earlier ones has slopes R[earlier, earlier]^-1 R[earlier, own].
void append_classes(const Links& links, const Mixture& model, double factor, Classes& all) {
  all.parameters.resize(all.links.size());
  const double total = std::accumulate(model.weights.begin(), model.weights.end(), 0.0);
  for (std::size_t k = 0; k < model.size(); ++k) {
    all.weights.push_back(factor * model.weights[k] / total);
    std::size_t a = 0;
    std::size_t label = 0;
    for (std::size_t place = 0; place < all.links.size(); ++place) {
      std::vector<double>& own = all.parameters[place];
      const std::size_t levels = links[all.links[place]].levels;
      for (std::size_t l = 0; l < levels; ++l) {
        own.push_back(std::exp(model.log_table[label++ * table_width(model.size()) + k]));
      }
      if (levels > 0) {
        shut_out(links[all.links[place]], &own[own.size() - levels]);
        continue;
      }
      std::vector<double> slopes(model.dim);
      if (!model.diagonal) {
        std::copy_n(model.factor(k) + a * model.dim, a, slopes.begin());
        solve_upper(model.factor(k), model.dim, slopes.data());
      }
      const double* mean = model.mean(k);
      own.push_back(model.pivot(k, a));
      own.push_back(mean[a] - std::inner_product(mean, mean + a, slopes.begin(), 0.0));
      own.insert(own.end(), slopes.data(), slopes.data() + a++);
    }
  }
}

}  // namespace

std::vector<std::size_t> by_weight(const std::vector<std::size_t>& rows, const Design& design) {
  double total = 0;
  for (const std::size_t row : rows) total += design.weights[row];
  std::vector<std::size_t> chosen;
  double due = 0.5;
  for (const std::size_t row : rows) {
    due += design.weights[row] * static_cast<double>(rows.size()) / total;
    chosen.resize(static_cast<std::size_t>(due), row);
  }
  return chosen;
}

std::vector<FittedClassModel> fit_classes(const Links& links, const std::vector<std::size_t>& block,
                                          const Table& table, const Design& design,
                                          const Effort& effort, std::uint64_t seed, Team& team) {
  Block columns;
  columns.work = effort.class_work;
  std::size_t axes = 1;
  for (const std::size_t j : block) {
    (links[j].is_label() ? columns.labels : columns.numbers).push_back(j);
    if (links[j].is_label()) columns.levels.push_back(links[j].levels);
    axes = std::max(axes, links[j].axes.size());
  }
  const auto score = [&](std::size_t axis, const auto& keeps) {
    std::vector<std::size_t> rows;
    for (std::size_t i = 0; i < table.rows; ++i) {
      if (keeps(design.folds[i])) rows.push_back(i);
    }
    return score_rows(links, columns, axis, table, by_weight(rows, design), {seed, "spread"}, team);
  };
  const std::size_t bags = effort.bags;
  std::vector<View> views(axes, View(bags));
  team.for_each(axes * bags, [&](std::size_t task, std::size_t /*worker*/) {
    const std::size_t own = task % bags;
    views[task / bags][own] = {
        score(task / bags, [&](std::size_t fold) { return fold != own; }).data,
        score(task / bags, [&](std::size_t fold) { return fold == own; })};
  });
  std::vector<Candidate> candidates;
  climb_classes(columns, views, seed, team, candidates);

  std::vector<FittedClassModel> fits;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const double weight = weight_of_view(candidates, axis);
    if (weight == 0) continue;
    const MixtureData rows = score(axis, [](std::size_t) { return true; }).data;
    const Classes empty{axis, block, {}, {}};
    FittedClassModel& fit = fits.emplace_back(FittedClassModel{empty, {bags, empty}});
    for (Candidate& candidate : candidates) {
      if (candidate.view != axis || candidate.weight == 0) continue;
      const double share = candidate.weight / weight;
      team.for_each(bags, [&](std::size_t f, std::size_t /*worker*/) {
        append_classes(links, candidate.models[f], share, fit.held_out[f]);
        candidate.models[f] =
            refit_classes(std::move(candidate.models[f]), rows, candidate.shrinkage, team);
      });
      for (const Mixture& model : candidate.models) {
        append_classes(links, model, share / static_cast<double>(bags), fit.all_rows);
      }
    }
  }
  return fits;
}

}  // namespace discern::chain
