// Each covariance structure has a path, which grows a mixture by splitting components and then
// walks back by deleting them. Nothing is random.

#include "mixture/mixture_search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "mixture/mixture_split.h"

namespace discern {
namespace {

constexpr double kNoScore = -std::numeric_limits<double>::infinity();
// Steps of EM for each start, and for the best of them.
constexpr int kShortRun = 12;
constexpr int kLongRun = 60;
constexpr int kStepsToRetune = 16;
constexpr double kSearchTolerance = 5e-5;
// About how many times as long a step with correlations takes where values are missing.
constexpr double kGapCost = 8;

// An estimate of the log-likelihood on new rows. Optimism is charged above its face value, and each
// component pays a fee, because the search keeps the luckiest of many fits.
double score(const MixtureState& state, const MixtureData& data) {
  const double fee =
      0.8 * std::log(data.total_weight()) + 2 * std::log(static_cast<double>(data.dim()));
  return state.log_likelihood - 1.3 * state.optimism -
         fee * static_cast<double>(state.moments.size() - 1);
}

void erase_component(MixtureState& state, std::size_t j) {
  state.moments.erase(state.moments.begin() + static_cast<std::ptrdiff_t>(j));
  state.pulls.erase(state.pulls.begin() + static_cast<std::ptrdiff_t>(j));
}

// Runs EM to a `tolerance` for each row and every 32 columns, or until `goal` is out of reach for
// the score at twice the present pace. A short run keeps the pulls that it was given.
void climb(const MixtureData& data, int steps, double tolerance, double goal, Team& team,
           MixtureState& state) {
  Schedule schedule{steps, tolerance * std::max(1.0, static_cast<double>(data.dim()) / 32)};
  schedule.retune = steps > kShortRun ? kStepsToRetune : 0;
  run_em(data, schedule, team, state,
         [&](double reach) { return score(state, data) + 2 * reach < goal; });
}

class Path {
 public:
  Path(const MixtureData& data, const MixtureOptions& options, Covariance covariance, Team& team)
      : data_(data), options_(options), team_(team) {
    current_.covariance = covariance;
  }

  bool growing() const { return growing_; }
  // A shared covariance spends its time on one matrix.
  bool fills_threads() const { return is_costly() && !current_.mixture.shared; }
  bool is_faltering() const { return failures_ > 0 && is_very_costly(); }
  void stop() { growing_ = false; }
  const std::map<std::size_t, MixtureState>& fits() const { return fits_; }

  // The best fit of an allowed size, if there is one yet.
  const MixtureState* best() const {
    const MixtureState* best = nullptr;
    for (const auto& [size, state] : fits_) {
      if (size < options_.fewest || size > options_.most) continue;
      if (best == nullptr || score(state, data_) > score(*best, data_)) best = &state;
    }
    return best;
  }

  double best_score() const { return best() == nullptr ? kNoScore : score(*best(), data_); }

  // What the score might reach if the recent gains went on. Dear paths are judged sooner.
  double prospect() const {
    const std::size_t wait = is_very_costly() ? 1 : 3;
    if (best() == nullptr || gains_.size() < wait) return -kNoScore;
    const std::ptrdiff_t recent = std::min<std::size_t>(is_costly() ? 2 : 3, wait);
    const double pace = *std::max_element(gains_.end() - recent, gains_.end());
    return best_score() + (is_costly() ? 2 : 6) * std::max(pace, 0.0);
  }

  void grow() {
    if (fits_.empty()) return begin();
    const double record = best_score();
    const double before = score(current_, data_);
    advance(larger_starts());
    gains_.push_back(score(current_, data_) - before);
    const bool is_record = best() == nullptr || best_score() > record;
    failures_ = is_record ? 0 : failures_ + 1;
    // Going past the largest size and deleting often finds a better fit of that size.
    growing_ = failures_ < patience() && size() < std::min(options_.most + 2, data_.rows());
  }

  // Deletes components from the last fit, for as long as that could set a record.
  void shrink() {
    if (is_costly() && best() != nullptr && best()->moments.size() == 1) return;
    while (size() > std::max<std::size_t>(options_.fewest, 2) &&
           (best() == nullptr || size() + 1 > best()->moments.size())) {
      advance(smaller_starts());
      current_ = fits_.at(size());
    }
  }

 private:
  std::size_t size() const { return current_.moments.size(); }

  double step_cost() const {
    const Mixture& mixture = current_.mixture;
    const double k = static_cast<double>(size());
    const double p = static_cast<double>(mixture.dim);
    const double n = static_cast<double>(data_.rows());
    if (mixture.diagonal) return n * k * (p + 16);
    if (data_.has_gaps()) return kGapCost * n * k * (p * p + 16);
    return mixture.shared ? n * k * (p + 16) + p * p * p : n * k * (p * p + 16);
  }

  bool is_costly() const { return step_cost() > 5e6; }
  bool is_very_costly() const { return step_cost() > 1e8; }

  // How many sizes in a row may fail to set a record.
  int patience() const {
    if (is_costly()) return 2;
    return step_cost() > 3e5 ? 3 : 5;
  }

  // Cheap fits get more starts.
  std::size_t start_count() const {
    return static_cast<std::size_t>(std::clamp(4e6 / step_cost(), 2.0, 5.0));
  }

  void begin() {
    Moments& moments = current_.moments.emplace_back(data_.overall());
    if (current_.covariance == Covariance::kDiagonal && moments.covariance.size() > data_.dim()) {
      for (std::size_t a = 0; a < data_.dim(); ++a) {
        moments.covariance[a] = moments.covariance[a * data_.dim() + a];
      }
      moments.covariance.resize(data_.dim());
    }
    climb(data_, data_.has_gaps() ? kLongRun : 1, kSearchTolerance, kNoScore, team_, current_);
    fits_[1] = current_;
    growing_ = options_.most > 1;
  }

  // Gives each start a short run and the best of them a long one.
  void advance(std::vector<MixtureState> starts) {
    double record = kNoScore;
    for (MixtureState& start : starts) {
      climb(data_, kShortRun, kSearchTolerance, record, team_, start);
      if (score(start, data_) > record || record == kNoScore) {
        record = score(start, data_);
        current_ = std::move(start);
      }
    }
    const double goal = options_.fewest == options_.most ? kNoScore : best_score();
    climb(data_, kLongRun, kSearchTolerance, goal, team_, current_);
    const MixtureState& held = fits_.try_emplace(size(), current_).first->second;
    if (score(current_, data_) > score(held, data_)) fits_[size()] = current_;
  }

  // Large mixtures split several components at once.
  std::vector<MixtureState> larger_starts() const {
    const std::size_t room = options_.most - std::min(options_.most, size());
    const std::size_t batch = std::max<std::size_t>(1, std::min(room, (size() + 2) / 5));
    const Membership members = assign_rows(data_, current_.mixture, team_);
    std::optional<MixtureData> filled;
    if (data_.has_gaps()) filled = completed(data_, current_.mixture, members);
    const MixtureData& whole = filled ? *filled : data_;
    std::vector<Split> splits = propose_splits(whole, members, current_.covariance, team_);
    std::vector<MixtureState> starts;
    while (starts.size() < start_count() && !splits.empty()) {
      MixtureState& start = starts.emplace_back(current_);
      std::vector<bool> is_split(size());
      std::vector<Split> unused;
      for (Split& split : splits) {
        if (is_split[split.component] || start.moments.size() == size() + batch) {
          unused.push_back(std::move(split));
        } else {
          apply_split(whole, members, split, team_, start);
          is_split[split.component] = true;
        }
      }
      splits = std::move(unused);
    }
    // Where every component's rows are all equal, a larger mixture can only repeat one.
    if (starts.empty()) {
      MixtureState& start = starts.emplace_back(current_);
      start.moments[0].count /= 2;
      start.moments.push_back(start.moments[0]);
    }
    return starts;
  }

  std::vector<MixtureState> smaller_starts() const {
    std::vector<double> worth = assign_rows(data_, current_.mixture, team_).worth;
    std::vector<MixtureState> starts(std::min(size(), (start_count() + 1) / 2), current_);
    for (MixtureState& start : starts) {
      const std::size_t j = std::min_element(worth.begin(), worth.end()) - worth.begin();
      erase_component(start, j);
      worth[j] = -kNoScore;
    }
    return starts;
  }

  const MixtureData& data_;
  const MixtureOptions& options_;
  Team& team_;
  MixtureState current_;
  std::map<std::size_t, MixtureState> fits_;
  std::vector<double> gains_;
  int failures_ = 0;
  bool growing_ = true;
};

double best_score(const std::vector<Path>& paths) {
  double best = kNoScore;
  for (const Path& path : paths) best = std::max(best, path.best_score());
  return best;
}

// Paths with large steps take turns with all the threads, and the others run side by side.
void advance_each(std::vector<Path*> paths, void (Path::*move)(), Team& team) {
  const std::vector<Path*>::iterator small =
      std::partition(paths.begin(), paths.end(), std::mem_fn(&Path::fills_threads));
  std::for_each(paths.begin(), small, std::mem_fn(move));
  paths.erase(paths.begin(), small);
  team.for_each(paths.size(), [&](std::size_t i, std::size_t /*worker*/) { (paths[i]->*move)(); });
}

// A dear path that falters waits for the others, which may well pass it.
std::vector<Path*> next_to_grow(std::vector<Path>& paths) {
  std::vector<Path*> steady;
  std::vector<Path*> faltering;
  for (Path& path : paths) {
    if (path.growing()) (path.is_faltering() ? faltering : steady).push_back(&path);
  }
  return steady.empty() ? faltering : steady;
}

// The paths grow in step, so that one that has fallen far behind can be given up.
void explore(std::vector<Path>& paths, Team& team) {
  for (std::vector<Path*> next = next_to_grow(paths); !next.empty(); next = next_to_grow(paths)) {
    advance_each(next, &Path::grow, team);
    for (Path& path : paths) {
      if (path.prospect() < best_score(paths)) path.stop();
    }
    team.advance();
  }
  std::vector<Path*> contenders;
  for (Path& path : paths) {
    if (path.best_score() >= best_score(paths) - 30) contenders.push_back(&path);
  }
  advance_each(contenders, &Path::shrink, team);
}

// A fit hugs the rows that it was fitted to, and new rows lie a little further out.
void widen_for_new_rows(MixtureState& state) {
  Mixture& mixture = state.mixture;
  if (std::exchange(mixture.shared, false)) {
    const std::vector<double> factor = mixture.factors;
    for (std::size_t j = 1; j < mixture.size(); ++j) {
      mixture.factors.insert(mixture.factors.end(), factor.begin(), factor.end());
    }
  }
  for (std::size_t i = 0; i < mixture.factors.size(); ++i) {
    mixture.factors[i] *= std::sqrt(state.stretches[i / mixture.factor_size()]);
  }
}

void restore_units(const ColumnScales& columns, Mixture& mixture) {
  for (std::size_t i = 0; i < mixture.means.size(); ++i) {
    const std::size_t a = i % mixture.dim;
    mixture.means[i] = columns.centres[a] + columns.scales[a] * mixture.means[i];
  }
  for (std::size_t i = 0; i < mixture.factors.size(); ++i) {
    mixture.factors[i] *= columns.scales[(mixture.diagonal ? i : i / mixture.dim) % mixture.dim];
  }
}

}  // namespace

MixtureFit fit_mixture(const MixtureTable& x, const MixtureTable& sample,
                       const ColumnScales& columns, const MixtureOptions& options, Team& team) {
  const bool diagonal = options.covariances.back() == Covariance::kDiagonal;
  const MixtureData data(sample, columns, diagonal, team);
  std::vector<Path> paths;
  paths.reserve(options.covariances.size());
  for (const Covariance covariance : options.covariances) {
    paths.emplace_back(data, options, covariance, team);
  }
  team.expect(std::min<std::size_t>(options.most + 2, 20));
  explore(paths, team);

  MixtureFit fit;
  for (const Path& path : paths) {
    // Of equal scores the first wins, which has the simplest structure.
    if (fit.state.moments.empty() && path.best_score() >= best_score(paths) - 1e-6) {
      fit.state = *path.best();
    }
    for (const auto& [size, state] : path.fits()) {
      fit.candidates.push_back({state.covariance, size, state.parameters, score(state, data)});
    }
  }
  if (fit.state.moments.size() > 1 || data.has_gaps())
    climb(data, 200, 1e-6, kNoScore, team, fit.state);
  if (sample.numbers.rows < x.numbers.rows) {
    const MixtureData all(x, columns, fit.state.covariance != Covariance::kShared, team);
    expect(all, team, fit.state);
    climb(all, 20, 1e-5, kNoScore, team, fit.state);
  }
  widen_for_new_rows(fit.state);
  restore_units(columns, fit.state.mixture);
  return fit;
}

}  // namespace discern
