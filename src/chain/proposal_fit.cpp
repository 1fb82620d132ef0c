#include "chain/proposal_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "chain/proposal_ensemble.h"

namespace discern {
namespace {

// Up to this many columns that stand alone get an ensemble each, and more get only their margins.
constexpr std::size_t kFewLoneColumns = 3;

View make_view(const BlockColumns& columns, const std::vector<Fold>& folds, bool bent, Team& team) {
  View view(folds.size());
  team.for_each(folds.size(), [&](std::size_t f, std::size_t /*worker*/) {
    const Fold& fold = folds[f];
    std::vector<FittedMargin> margins(columns.numbers.size());
    team.for_each(margins.size(), [&](std::size_t a, std::size_t /*worker*/) {
      const Span<double> values(fold.train.column(columns.numbers[a]), fold.train.rows);
      margins[a] = bent ? fit_margin(values, fold.normal_scores) : linear_margin(values);
    });
    view[f] = {columns, std::move(margins), fold};
  });
  return view;
}

bool is_straight(const View& view) {
  return std::all_of(view.begin(), view.end(), [](const ScoredFold& fold) {
    return std::all_of(fold.margins.begin(), fold.margins.end(),
                       [](const FittedMargin& margin) { return margin.is_straight(); });
  });
}

// Standard normal scores, and labels at their frequencies.
FittedMember independent_member(const ScoredFold& fold) {
  const std::size_t dim = fold.train.dim;
  FittedClasses classes{{dim, true, {1}, std::vector<double>(dim), std::vector<double>(dim, 1)},
                        {}};
  for (const double frequency : fold.train.frequencies) {
    classes.log_table.insert(classes.log_table.end(), table_width(1), std::log(frequency));
  }
  return {fold.margins, std::move(classes)};
}

BlockModel independent_model(const View& view) {
  Members members;
  BlockModel model;
  for (const ScoredFold& fold : view) {
    members.push_back(independent_member(fold));
    fold.hold_out(members.back().classes, model.log_densities);
  }
  model.trial = {members.front()};
  append_weighted(std::move(members), 1 / static_cast<double>(view.size()), model.final);
  return model;
}

// The mixture of a and b in which b has the given share.
BlockModel mix(BlockModel a, BlockModel b, double share) {
  BlockModel both;
  append_weighted(std::move(a.trial), 1 - share, both.trial);
  append_weighted(std::move(b.trial), share, both.trial);
  append_weighted(std::move(a.final), 1 - share, both.final);
  append_weighted(std::move(b.final), share, both.final);
  for (std::size_t i = 0; i < a.log_densities.size(); ++i) {
    const double first = a.log_densities[i] + std::log1p(-share);
    const double second = b.log_densities[i] + std::log(share);
    both.log_densities.push_back(std::max(first, second) +
                                 std::log1p(std::exp(-std::abs(first - second))));
  }
  return both;
}

BlockModel fit_block(MatrixView z, const BlockColumns& columns, bool joint,
                     const std::vector<Fold>& folds, std::uint64_t seed, Team& team) {
  std::vector<View> views;
  views.push_back(make_view(columns, folds, true, team));
  const bool straight = is_straight(views.front());
  BlockModel independent = independent_model(views.front());
  if (joint) {
    if (!straight) views.push_back(make_view(columns, folds, false, team));
    // Independent columns keep a small share, so that a row far from every class still has the
    // margins' heavy tails.
    const double share = 1 / static_cast<double>(folds.front().train.rows + 10);
    return mix(fit_ensemble(z, columns, views, seed, team), std::move(independent), share);
  }
  // Averaging over folds smooths a block, unless it is only a Gaussian or a table of labels. One of
  // those is quicker to evaluate when it is fitted once, to all rows.
  if (straight) {
    const Fold all{z, {z.data, 0, z.cols}, {}};
    independent.final = {independent_member(make_view(columns, {all}, false, team).front())};
  }
  return independent;
}

}  // namespace

ProposalFit fit_proposal(MatrixView z, const std::vector<BlockColumns>& blocks,
                         const std::vector<Fold>& folds, std::uint64_t seed, Team& team) {
  const std::size_t lone = std::count_if(
      blocks.begin(), blocks.end(), [](const BlockColumns& block) { return block.size() == 1; });
  const auto is_joint = [&](std::size_t b) {
    return blocks[b].size() > 1 || (lone <= kFewLoneColumns && blocks[b].labels.empty());
  };
  ProposalFit fit{std::vector<FittedBlock>(blocks.size()), std::vector<FittedBlock>(blocks.size())};
  std::vector<double> scores(blocks.size());
  const auto fit_one = [&](std::size_t b) {
    BlockModel model = fit_block(z, blocks[b], is_joint(b), folds, mix_bits(seed + b), team);
    fit.trial[b] = {blocks[b], std::move(model.trial)};
    fit.final[b] = {blocks[b], std::move(model.final)};
    const std::vector<double>& values = model.log_densities;
    scores[b] =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    team.advance(blocks[b].size());
  };
  team.expect(z.cols);
  // The small blocks take a thread each, and an ensemble takes them all.
  team.for_each(blocks.size(), [&](std::size_t b, std::size_t /*worker*/) {
    if (!is_joint(b)) fit_one(b);
  });
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    if (is_joint(b)) fit_one(b);
  }
  fit.score = std::accumulate(scores.begin(), scores.end(), 0.0);
  return fit;
}

}  // namespace discern
