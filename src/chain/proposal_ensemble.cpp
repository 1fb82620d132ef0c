#include "chain/proposal_ensemble.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>

#include "chain/proposal_stack.h"

namespace discern {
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
  std::vector<FittedClasses> models;
  std::vector<double> held_out;
  double weight = 0;
};

std::vector<ClassRows> score_table(const BlockColumns& columns,
                                   const std::vector<FittedMargin>& fitted, MatrixView z) {
  std::vector<Margin> margins;
  margins.reserve(fitted.size());
  for (const FittedMargin& margin : fitted) margins.push_back(margin.view());
  std::vector<ClassRows> blocks(ceil_div(z.rows, ClassRows::kRows));
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    const std::size_t begin = b * ClassRows::kRows;
    score_rows(columns, margins, z, begin, std::min(ClassRows::kRows, z.rows - begin), blocks[b]);
  }
  return blocks;
}

// The numbers of classes that rows, time and memory allow.
std::vector<std::size_t> class_counts(const BlockColumns& columns, const View& view) {
  const TrainingRows& rows = view.front().train;
  const std::size_t square = rows.dim * rows.dim;
  const std::size_t work = view.size() * rows.count * (20 + square + 3 * columns.labels.size());
  const std::size_t memory = view.size() * (square + rows.frequencies.size());
  const std::size_t most = std::min({rows.count / 4, 300'000'000 / work, 500'000 / memory});
  std::vector<std::size_t> counts{1};
  for (const std::size_t count : {2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 135}) {
    if (count <= most) counts.push_back(count);
  }
  return counts;
}

// The current shrinkage first. One class settles the pooled correlations.
std::vector<Shrinkage> nearby_shrinkages(const Shrinkage& current, const BlockColumns& columns,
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
  ClassMoments moments;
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
std::vector<Candidate> fit_candidates(const BlockColumns& columns, const std::vector<View>& views,
                                      std::vector<Candidate> next, std::size_t classes,
                                      std::uint64_t seed, Team& team) {
  const std::size_t folds = views.front().size();
  std::vector<Run> runs(next.size() * folds);
  team.for_each(runs.size(), [&](std::size_t task, std::size_t /*worker*/) {
    const Candidate& candidate = next[task / folds];
    const ScoredFold& fold = views[candidate.view][task % folds];
    Random random(seed + classes, "latent classes", task);
    Run& run = runs[task];
    run.moments = run_latent_em(fold.train, classes, candidate.shrinkage, random, team);
    const std::vector<Shrinkage> nearby = nearby_shrinkages(candidate.shrinkage, columns, classes);
    run.held_out.resize(nearby.size());
    team.for_each(nearby.size(), [&](std::size_t s, std::size_t /*worker*/) {
      fold.hold_out(shrunken_classes(run.moments, nearby[s], fold.train.frequencies),
                    run.held_out[s]);
    });
  });
  team.for_each(next.size(), [&](std::size_t c, std::size_t /*worker*/) {
    Candidate& candidate = next[c];
    const Span<Run> own(&runs[c * folds], folds);
    const std::size_t best = best_shrinkage(own, columns.numbers.size());
    candidate.shrinkage = nearby_shrinkages(candidate.shrinkage, columns, classes)[best];
    for (std::size_t f = 0; f < folds; ++f) {
      const TrainingRows& rows = views[candidate.view][f].train;
      candidate.models.push_back(
          shrunken_classes(own[f].moments, candidate.shrinkage, rows.frequencies));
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
DensityStack climb_classes(const BlockColumns& columns, const std::vector<View>& views,
                           std::uint64_t seed, Team& team, std::vector<Candidate>& candidates) {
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

// The classes of the candidates' models for one fold, as one model.
FittedClasses join_classes(const std::vector<Candidate>& candidates, std::size_t f,
                           const TrainingRows& rows) {
  FittedClasses joined{{rows.dim, false, {}, {}, {}}, {}};
  Mixture& numbers = joined.numbers;
  for (const Candidate& candidate : candidates) {
    const Mixture& part = candidate.models[f].numbers;
    for (const double weight : part.weights) numbers.weights.push_back(candidate.weight * weight);
    numbers.means.insert(numbers.means.end(), part.means.begin(), part.means.end());
    numbers.factors.insert(numbers.factors.end(), part.factors.begin(), part.factors.end());
  }
  const std::size_t labels = rows.frequencies.size();
  joined.log_table.resize(labels * table_width(joined.size()));
  for (std::size_t l = 0; l < labels; ++l) {
    double* row = &joined.log_table[l * table_width(joined.size())];
    for (const Candidate& candidate : candidates) {
      const FittedClasses& model = candidate.models[f];
      row = std::copy_n(&model.log_table[l * table_width(model.size())], model.size(), row);
    }
  }
  return joined;
}

// Adds the members of a view, whose candidates these are.
void add_view(MatrixView z, const BlockColumns& columns, const View& view,
              std::vector<Candidate> candidates, Team& team, BlockModel& model) {
  model.trial.push_back({view.front().margins, join_classes(candidates, 0, view.front().train)});
  Members members(view.size());
  team.for_each(view.size(), [&](std::size_t f, std::size_t /*worker*/) {
    const TrainingRows rows(score_table(columns, view[f].margins, z), columns.levels);
    for (Candidate& candidate : candidates) {
      candidate.models[f] =
          refit_classes(std::move(candidate.models[f]), rows, candidate.shrinkage, team);
    }
    members[f] = {view[f].margins, join_classes(candidates, f, rows)};
  });
  append_weighted(std::move(members), 1 / static_cast<double>(view.size()), model.final);
}

}  // namespace

ScoredFold::ScoredFold(const BlockColumns& columns, std::vector<FittedMargin> fitted,
                       const Fold& fold)
    : margins(std::move(fitted)),
      train(score_table(columns, margins, fold.train), columns.levels),
      valid(score_table(columns, margins, fold.valid)) {}

void ScoredFold::hold_out(const FittedClasses& model, std::vector<double>& log_densities) const {
  const ClassPosterior posterior(model.view());
  Posterior::Workspace workspace;
  for (const ClassRows& rows : valid) {
    posterior.evaluate(rows, workspace);
    const double* const values = workspace.log_densities.data();
    log_densities.insert(log_densities.end(), values, values + rows.count);
  }
}

void append_weighted(Members members, double factor, Members& all) {
  for (FittedMember& member : members) {
    for (double& weight : member.classes.numbers.weights) weight *= factor;
    all.push_back(std::move(member));
  }
}

BlockModel fit_ensemble(MatrixView z, const BlockColumns& columns, const std::vector<View>& views,
                        std::uint64_t seed, Team& team) {
  std::vector<Candidate> candidates;
  BlockModel model{{}, {}, climb_classes(columns, views, seed, team, candidates).log_densities};
  std::vector<std::vector<Candidate>> kept(views.size());
  for (Candidate& candidate : candidates) {
    if (candidate.weight > 0) kept[candidate.view].push_back(std::move(candidate));
  }
  for (std::size_t v = 0; v < views.size(); ++v) {
    if (!kept[v].empty()) add_view(z, columns, views[v], std::move(kept[v]), team, model);
  }
  return model;
}

}  // namespace discern
