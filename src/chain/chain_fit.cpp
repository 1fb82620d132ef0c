#include <numeric>
#include <utility>

#include "chain/chain.h"
#include "chain/stack.h"

namespace discern::chain {
namespace {

// The proposal keeps this much weight, and with it its heavy tails.
constexpr double kLeastProposalWeight = 0.02;
// Class models with less weight than this are dropped, and those with kEarningWeight are fitted
// again with more classes. On the benchmark tables they gained under 0.03 nats a row below that.
constexpr double kLeastClassWeight = 0.03;
constexpr double kEarningWeight = 0.25;
// With fewer rows a number gets a standard error law, and no regression.
constexpr std::size_t kLeastRows = 4;

// Held-out log densities of one link at every row. Those at other rows mean nothing.
using Scores = std::vector<double>;

struct LinkScores {
  std::vector<std::size_t> rows;
  Scores before;
  Scores after;
  std::vector<Scores> classes;
};

void fit_link(const Links& links, std::size_t j, const Table& table, const Design& all,
              const Plan& plan, Team& team, LinkModel& model, LinkScores& scores) {
  const Link& link = links[j];
  std::vector<double> values;
  Design design;
  design.worth = plan.worths[j];
  for (std::size_t i = 0; i < table.rows; ++i) {
    if (!table.is_open(i, link)) continue;
    scores.rows.push_back(i);
    values.push_back(table.value(i, j));
    design.add(all.weights[i], all.folds[i]);
    design.second_folds.push_back(all.second_folds[i]);
  }
  const Parents parents(links, table, model.parents, scores.rows);
  FittedProposal fitted{{}, {}, 0};
  if (!link.is_label() && values.size() >= kLeastRows) {
    fitted = fit_proposal(link, plan.axis_costs[j], parents, values, design, plan.effort,
                          mix_bits(plan.seed + j), team);
  } else if (!link.is_label()) {
    fitted.proposal.errors = ErrorLaw({1, 1, 1});
    fitted.placement = fitted.proposal.place(parents, team);
  }
  model.proposal = std::move(fitted.proposal);
  Factor::Trained trained = Factor(link, model.proposal, parents, std::move(fitted.placement))
                                .train(values, design, plan.effort, team);
  model.classifier = std::move(trained.classifier);
  scores.before.resize(table.rows);
  scores.after.resize(table.rows);
  for (std::size_t k = 0; k < values.size(); ++k) {
    scores.before[scores.rows[k]] = trained.before[k] - fitted.optimism;
    scores.after[scores.rows[k]] = trained.after[k] - fitted.optimism;
  }
}

// For each of the model's links.
std::vector<Scores> score_classes(const Links& links, const FittedClassModel& fit,
                                  const Table& table, const Design& design, const Plan& plan,
                                  Team& team) {
  const Classes& classes = fit.all_rows;
  std::vector<Scores> scores(classes.links.size(), Scores(table.rows));
  team.for_blocks(table.rows, Chain::kBlockRows,
                  [&](std::size_t begin, std::size_t end, std::size_t) {
                    for (std::size_t i = begin; i < end; ++i) {
                      if (design.folds[i] >= fit.held_out.size()) continue;
                      ClassWalk walk(fit.held_out[design.folds[i]]);
                      for (std::size_t place = 0; place < scores.size(); ++place) {
                        const std::size_t j = classes.links[place];
                        const bool open = table.is_open(i, links[j]);
                        walk.enter(links[j], open);
                        if (open && links[j].modelled) {
                          const std::vector<double>& costs = plan.axis_costs[j];
                          scores[place][i] =
                              walk.log_density(table.value(i, j)) -
                              (costs.empty() ? 0 : costs[std::min(classes.axis, costs.size() - 1)]);
                        }
                        walk.leave(table.value(i, j));
                      }
                    }
                  });
  return scores;
}

// Sets the weights, and returns the average's log density at the rows.
Scores stack_link(const Scores& own, const std::vector<Scores>& classes,
                  const std::vector<std::size_t>& rows, std::vector<double>& weights) {
  std::vector<Scores> members(1 + classes.size());
  for (std::size_t m = 0; m < members.size(); ++m) {
    for (const std::size_t i : rows) members[m].push_back(m == 0 ? own[i] : classes[m - 1][i]);
  }
  weights.resize(members.size());
  if (classes.empty() || rows.empty()) return members[0];
  DensityStack stack = stack_densities({members.begin(), members.end()});
  weights = stack.weights;
  weights[0] = std::max(weights[0], kLeastProposalWeight);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return std::move(stack.log_densities);
}

LinkReport settle_link(const LinkScores& scores, const Design& design, std::size_t bags,
                       LinkModel& model) {
  std::vector<std::size_t> rows;
  for (const std::size_t i : scores.rows) {
    if (design.folds[i] < bags) rows.push_back(i);
  }
  rows = by_weight(rows, design);
  LinkReport report;
  const Scores before = stack_link(scores.before, scores.classes, rows, report.weights_before);
  const Scores after = stack_link(scores.after, scores.classes, rows, model.weights);
  // Rows whose gate is shut count as 0.
  double open = 0;
  for (const std::size_t i : scores.rows) open += design.weights[i];
  const double weight = open / std::accumulate(design.weights.begin(), design.weights.end(), 0.0) /
                        static_cast<double>(std::max<std::size_t>(rows.size(), 1));
  for (std::size_t k = 0; k < rows.size(); ++k) {
    report.before += weight * before[k];
    report.after += weight * after[k];
  }
  const double gain = (report.after - report.before) / static_cast<double>(rows.size());
  for (std::size_t k = 0; k < rows.size(); ++k) {
    report.gain_variance += std::pow(weight * (after[k] - before[k]) - gain, 2);
  }
  return report;
}

// The mean weight that the class models would get in the links of a block that have parents.
double class_weight(const std::vector<std::size_t>& block, const std::vector<LinkScores>& scores,
                    const Design& design, std::size_t bags) {
  double sum = 0;
  double count = 0;
  for (const std::size_t j : block) {
    if (scores[j].rows.empty() || (j == block.front() && block.size() > 1)) continue;
    LinkModel model;
    settle_link(scores[j], design, bags, model);
    sum += 1 - model.weights.front();
    ++count;
  }
  return sum / std::max(count, 1.0);
}

}  // namespace

std::vector<LinkReport> fit(Chain& chain, MatrixView x, const Design& design, const Plan& plan,
                            Team& team) {
  const Links& links = chain.links;
  Table table(x.rows, x.cols);
  // The last links take longest, so they start first.
  std::vector<std::size_t> modelled;
  for (std::size_t j = links.size(); j-- > 0;) {
    for (std::size_t i = 0; i < x.rows; ++i) table.set(i, j, links[j], x(i, j));
    if (links[j].modelled) modelled.push_back(j);
  }
  std::vector<LinkScores> scores(links.size());
  team.expect(modelled.size() + plan.blocks.size());
  team.for_each(modelled.size(), [&](std::size_t task, std::size_t /*worker*/) {
    const std::size_t j = modelled[task];
    fit_link(links, j, table, design, plan, team, chain.models[j], scores[j]);
    team.advance();
  });
  for (const std::vector<std::size_t>& block : plan.blocks) {
    Effort effort = plan.effort;
    std::vector<FittedClassModel> fits;
    for (const std::size_t work : {plan.effort.trial_class_work, plan.effort.class_work}) {
      effort.class_work = work;
      fits =
          fit_classes(links, block, table, design, effort, mix_bits(~plan.seed + block[0]), team);
      for (const std::size_t j : block) scores[j].classes.clear();
      for (const FittedClassModel& fit : fits) {
        std::vector<Scores> own = score_classes(links, fit, table, design, plan, team);
        for (std::size_t k = 0; k < block.size(); ++k) {
          scores[block[k]].classes.push_back(std::move(own[k]));
        }
      }
      const double weight = class_weight(block, scores, design, effort.bags);
      if (weight < kLeastClassWeight) fits.clear();
      if (weight < kEarningWeight || work >= plan.effort.class_work) break;
    }
    for (const std::size_t j : block) scores[j].classes.resize(fits.size());
    for (FittedClassModel& fit : fits) chain.classes.push_back(std::move(fit.all_rows));
    team.advance();
  }
  std::vector<LinkReport> reports(links.size());
  team.for_each(links.size(), [&](std::size_t j, std::size_t /*worker*/) {
    reports[j] = settle_link(scores[j], design, plan.effort.bags, chain.models[j]);
  });
  return reports;
}

}  // namespace discern::chain
