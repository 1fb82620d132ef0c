#include "learn/boost.h"

#include <algorithm>
#include <array>

namespace discern::boost {
namespace {

// A smaller fall in the validation loss is no reason to go on.
constexpr double kLeastProgress = 1e-5;
constexpr std::size_t kPredictionBlock = 8 * kTreeTile;
// Trees whose values are added in one pass over a tile.
constexpr std::size_t kTreesAtOnce = 4;

// Joins the trees, keeping only the features that they use.
void assemble(const std::vector<Tree>& trees, const std::vector<Feature>& features, double mass,
              Fit& fit) {
  Forest& forest = fit.forest;
  std::vector<std::size_t> places(features.size(), features.size());
  for (const Tree& tree : trees) {
    for (std::size_t i = 0; i < tree.moves.size(); ++i) {
      Move move = tree.moves[i];
      fit.gains[features[move.feature].column] += tree.gains[i] / mass;
      if (places[move.feature] == features.size()) {
        places[move.feature] = forest.features.size();
        forest.features.push_back(features[move.feature]);
      }
      move.feature = static_cast<std::uint32_t>(places[move.feature]);
      forest.moves.push_back(move);
    }
    forest.values.insert(forest.values.end(), tree.values.begin(), tree.values.end());
    forest.move_starts.push_back(forest.moves.size());
    forest.value_starts.push_back(forest.values.size());
  }
}

// Adds `count` trees from `first` to the log odds of one tile of coded rows.
template <std::size_t count>
void add_trees(const Forest& forest, std::size_t first, const std::uint8_t* codes,
               std::size_t stride, std::size_t rows, double* log_odds) {
  alignas(kCacheLine) std::array<std::array<std::uint8_t, kTreeTile>, count> leaves{};
  std::array<const double*, count> values;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t begin = forest.move_starts[first + k];
    simd::kernels().tree.route(forest.moves.data() + begin,
                               forest.move_starts[first + k + 1] - begin, codes, stride,
                               leaves[k].data(), kTreeTile);
    values[k] = forest.values.data() + forest.value_starts[first + k];
  }
  for (std::size_t i = 0; i < rows; ++i) {
    double sum = log_odds[i];
    DISCERN_UNROLL
    for (std::size_t k = 0; k < count; ++k) sum += values[k][leaves[k][i]];
    log_odds[i] = sum;
  }
}

Fit fit_one(const Problem& problem, Team& team, std::size_t threads, bool reports) {
  const Settings& settings = problem.settings;
  const std::vector<Feature> features = choose_features(problem.x, problem.train, problem.columns,
                                                        problem.levels, settings.bins, team);
  CodedRows train(problem.x, problem.targets, problem.train, features, team, threads);
  CodedRows valid(problem.x, problem.targets, problem.valid, features, team, threads);
  Fit fit;
  fit.gains.resize(problem.x.cols);
  fit.forest.intercept =
      problem.targets.offset_count > 0 || train.regression ? 0 : train.log_odds();
  train.add({fit.forest.intercept});
  valid.add({fit.forest.intercept});
  const bool validating = valid.mass > 0;
  if (validating) fit.losses.push_back(valid.loss());
  if (features.empty() || train.mass == 0) return fit;

  Residuals residuals(train);
  PairSearch pairs(train, residuals, features.size());
  Grower grower(train, residuals, features, settings.tree, team, threads);
  std::vector<Tree> trees;
  std::size_t best = 0;
  while (trees.size() < settings.rounds && trees.size() - best < settings.patience) {
    team.poll();
    residuals.update(train);
    if (trees.empty() || trees.size() - best == (settings.patience + 2) / 3) pairs.search(team);
    const Tree& tree = trees.emplace_back(grower.grow(pairs));
    train.add(tree.values);
    if (validating) {
      valid.add(tree.values, tree.moves);
      fit.losses.push_back(valid.loss());
    }
    if (!validating || fit.losses.back() < fit.losses[best] - kLeastProgress) best = trees.size();
    if (reports) team.advance();
  }
  trees.resize(best);
  assemble(trees, features, train.mass, fit);
  return fit;
}

}  // namespace

Fit fit_alone(const Problem& problem, Team& team) { return fit_one(problem, team, 1, false); }

std::vector<Fit> fit(const std::vector<Problem>& problems, Team& team) {
  std::size_t rounds = 0;
  for (const Problem& problem : problems) rounds += problem.settings.rounds;
  team.expect(rounds);
  std::vector<Fit> fits(problems.size());
  team.for_each(problems.size(), [&](std::size_t i, std::size_t /*worker*/) {
    fits[i] = fit_one(problems[i], team, problems.size() == 1 ? team.size() : 1, true);
  });
  return fits;
}

void Forest::predict(MatrixView x, RowList rows, Team& team, double* log_odds) const {
  // The extra line keeps the features' codes out of each other's cache sets.
  const std::size_t stride =
      std::min(kPredictionBlock, round_up(rows.count, kTreeTile)) + kCacheLine;
  std::vector<AlignedVector<std::uint8_t>> scratch(team.size());
  const auto predict_block = [&](std::size_t begin, std::size_t end, std::size_t worker) {
    AlignedVector<std::uint8_t>& codes = scratch[worker];
    codes.resize((features.size() + 1) * stride);
    for (std::size_t j = 0; j < features.size(); ++j) {
      features[j].encode(x, rows, begin, end, &codes[j * stride]);
    }
    std::fill(log_odds + begin, log_odds + end, intercept);
    for (std::size_t i = begin; i < end; i += kTreeTile) {
      const std::size_t size = std::min(kTreeTile, end - i);
      std::size_t t = 0;
      for (; t + kTreesAtOnce <= trees(); t += kTreesAtOnce) {
        add_trees<kTreesAtOnce>(*this, t, &codes[i - begin], stride, size, log_odds + i);
      }
      for (; t < trees(); ++t)
        add_trees<1>(*this, t, &codes[i - begin], stride, size, log_odds + i);
    }
  };
  team.for_blocks(rows.count, kPredictionBlock, predict_block);
}

}  // namespace discern::boost
