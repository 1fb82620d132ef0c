#include "compare/box_search.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace discern {
namespace {

constexpr std::size_t kMostConditions = 4;
// A small box shows only faintly in each of its conditions, so the beam is wide.
constexpr std::size_t kBeam = 96;
// The conditions that one column of labels may offer to one box.
constexpr std::size_t kLabelOffers = 12;
// A condition must add this much chi-squared, about the best of a thousand by chance, and this
// share of the rest, so that rules stay short however many rows there are.
constexpr double kCost = 10;
constexpr double kRelativeCost = 0.08;

struct Sums {
  double weight = 0;
  double excess = 0;

  Sums operator+(Sums other) const { return {weight + other.weight, excess + other.excess}; }
  Sums operator-(Sums other) const { return {weight - other.weight, excess - other.excess}; }
};

struct Box {
  std::vector<Condition> conditions;
  double score = 0;

  double merit() const {
    const double size = static_cast<double>(conditions.size());
    return score / (1 + kRelativeCost * size) - kCost * size;
  }
};

bool scores_higher(const Box& a, const Box& b) { return a.score > b.score; }

class Search {
 public:
  explicit Search(const BoxProblem& problem) : problem_(problem), rows_(problem.target.size()) {
    double mean = 0;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      total_ += problem.weights[i];
      mean += problem.weights[i] * problem.target[i];
    }
    mean /= total_;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      rows_[i] = {problem.weights[i], problem.weights[i] * (problem.target[i] - mean)};
      variance_ += rows_[i].excess * (problem.target[i] - mean) / total_;
    }
    for (std::size_t j = 0; j < problem.ordered.size(); ++j) {
      code_counts_.push_back(*std::max_element(column(j), column(j) + rows_.size()) + 1);
    }
  }

  bool has_spread() const { return variance_ > 1e-20; }

  // The best boxes with one condition more: a few for each column.
  std::vector<Box> extend(const std::vector<Condition>& conditions) const {
    std::vector<std::size_t> inside;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const auto holds = [&](const Condition& c) { return c.holds(column(c.column)[i]); };
      if (rows_[i].weight > 0 && std::all_of(conditions.begin(), conditions.end(), holds)) {
        inside.push_back(i);
      }
    }
    std::vector<Box> boxes;
    for (std::size_t j = 0; j < code_counts_.size(); ++j) {
      std::vector<Sums> by_code(code_counts_[j]);
      const int* codes = column(j);
      for (const std::size_t i : inside) by_code[codes[i]] = by_code[codes[i]] + rows_[i];
      for (const auto& [score, condition] : offers(j, by_code)) {
        Box& box = boxes.emplace_back(Box{conditions, score});
        box.conditions.push_back(condition);
        std::sort(box.conditions.begin(), box.conditions.end());
      }
    }
    return boxes;
  }

 private:
  using Offer = std::pair<double, Condition>;

  const int* column(std::size_t j) const { return problem_.codes + j * rows_.size(); }

  double score(Sums sums) const {
    const double spread = sums.weight * (1 - sums.weight / total_);
    if (spread < 1e-6 || (sums.excess < 0 && !problem_.is_signed)) return 0;
    // A box and its complement have the same statistic, and the smaller says more.
    const double preference = 1 - 1e-6 * sums.weight / total_;
    return preference * sums.excess * sums.excess / (variance_ * spread);
  }

  std::vector<Offer> offers(std::size_t j, const std::vector<Sums>& by_code) const {
    Sums known;
    for (std::size_t code = 1; code < by_code.size(); ++code) known = known + by_code[code];
    std::vector<Offer> kept;
    if (by_code[0].weight > 0) {
      kept = {{score(by_code[0]), {j, 0, 0, false}}, {score(known), {j, 0, 0, true}}};
    }
    const bool ordered = problem_.ordered[j];
    std::vector<Offer> included;
    std::vector<Offer> excluded;
    Sums range;
    for (int code = 1; code < code_counts_[j]; ++code) {
      range = ordered ? range + by_code[code] : by_code[code];
      if (by_code[code].weight == 0 || known.weight - range.weight < 1e-6) continue;
      included.push_back({score(range), {j, ordered ? 1 : code, code, false}});
      excluded.push_back({score(known - range), {j, ordered ? 1 : code, code, true}});
    }
    const auto keep = [&](std::vector<Offer>& from, std::size_t most) {
      const auto end = from.begin() + std::min(most, from.size());
      std::partial_sort(from.begin(), end, from.end(),
                        [](const Offer& a, const Offer& b) { return a.first > b.first; });
      kept.insert(kept.end(), from.begin(), end);
    };
    keep(included, ordered ? 1 : kLabelOffers);
    // Of two labels, excluding one is including the other.
    if (ordered || included.size() > 2) keep(excluded, 1);
    return kept;
  }

  const BoxProblem& problem_;
  std::vector<Sums> rows_;
  std::vector<int> code_counts_;
  double total_ = 0;
  double variance_ = 0;
};

// Replaces each condition in turn by the best one given the others, while that helps.
Box refine(const Search& search, Box box) {
  for (std::size_t step = 0; step < 2 * box.conditions.size(); ++step) {
    std::vector<Condition> others = box.conditions;
    others.erase(others.begin() + step % others.size());
    for (Box& rival : search.extend(others)) {
      if (rival.score > box.score) box = std::move(rival);
    }
  }
  return box;
}

}  // namespace

std::vector<Condition> find_box(const BoxProblem& problem, Team& team) {
  const Search search(problem);
  std::vector<Box> beam(search.has_spread() ? 1 : 0);
  Box best;
  for (std::size_t size = 0; size < kMostConditions && !beam.empty(); ++size) {
    std::vector<std::vector<Box>> children(beam.size());
    team.for_each(beam.size(), [&](std::size_t k, std::size_t /*worker*/) {
      children[k] = search.extend(beam[k].conditions);
    });
    beam.clear();
    std::set<std::vector<Condition>> seen;
    for (std::vector<Box>& family : children) {
      for (Box& box : family) {
        if (box.score > 0 && seen.insert(box.conditions).second) beam.push_back(std::move(box));
      }
    }
    std::stable_sort(beam.begin(), beam.end(), scores_higher);
    beam.resize(std::min(beam.size(), kBeam));
    if (beam.empty()) break;
    beam.front() = refine(search, beam.front());
    if (beam.front().merit() > best.merit()) best = beam.front();
  }
  return best.conditions;
}

}  // namespace discern
