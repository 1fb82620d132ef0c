#include "chain/odds.h"

#include <numeric>
#include <utility>

namespace discern::chain {
namespace {

// A number's classifier sees how far the cut is from this many of its closest parents.
constexpr std::size_t kNeighbours = 2;
// Held-out nats that a classifier must gain. Early stopping finds about 3 in pure noise.
constexpr double kLeastGain = 4;
// A question on which a number's proposal is this sure, in log odds, is left to it.
constexpr double kSure = 7;

// The mass past a bound, which is never drawn. A new row may break a bound that the data kept.
constexpr double kOutsideShare = 1e-12;

bool is_sure(const Link& link, double log_odds) {
  return std::abs(log_odds) > (link.is_label() ? -std::log(100 * kUnseenShare) : kSure);
}

// Many nodes have the same shares but for rounding error, on which no tree must split.
double rounded(double share) { return std::rint(share * 100000) / 100000; }

double log_logistic(double x) { return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x))); }

}  // namespace

// The node's place and width, and for a number the proposal's and the margin's log odds, the
// location, the cut's distance from it, and the cut's distances from the neighbours.
std::size_t question_width(const Link& link) {
  return link.cells() <= 2 && link.is_label() ? 0 : link.is_label() ? 2 : 6 + kNeighbours;
}

double record(const Link& link, std::size_t first, std::size_t end, double x) {
  const double margin = link.grid.step / 2;
  const double low = link.edges[first] + margin;
  return link.grid(std::clamp(x, low, std::max(low, link.edges[end] - margin)));
}

Factor::Factor(const Link& link, const Proposal& proposal, const Parents& rows, Placement placement)
    : link_(link), proposal_(proposal), rows_(rows), placement_(std::move(placement)) {
  for (std::size_t j = 0; j < rows.links.size() && neighbours_.size() < kNeighbours; ++j) {
    if (!rows.links[j]->is_label()) neighbours_.push_back(j);
  }
}

double Factor::standardise(std::size_t row, double score) const {
  return (score - placement_.locations[row]) / placement_.scales[row];
}

double Factor::mass(std::size_t row, std::size_t first, std::size_t end) const {
  if (link_.is_label()) return link_.shares[end] - link_.shares[first];
  const std::vector<double>& scores = link_.edge_scores[proposal_.axis];
  return proposal_.errors.mass(standardise(row, scores[first]), standardise(row, scores[end]));
}

Factor::Question Factor::ask(std::size_t row, const Node& node) const {
  constexpr double kTiny = 1e-150;
  const double below = mass(row, node.first, node.middle) + kTiny;
  return {row, node, std::log((mass(row, node.middle, node.end) + kTiny) / below)};
}

Factor::Questions Factor::paths(Span<double> values) const {
  Questions questions;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!link_.holds(values[i])) continue;
    const std::size_t cell = link_.cell_of(values[i]);
    for (Node node = link_.root(); !node.is_leaf(); node = link_.child(node, cell >= node.middle)) {
      questions.push_back(ask(i, node));
    }
  }
  return questions;
}

std::vector<double> Factor::features(const Questions& questions) const {
  const std::size_t size = questions.size();
  const std::size_t parents = rows_.links.size();
  std::vector<double> cells(size * (parents + question_width(link_)));
  for (std::size_t j = 0; j < parents; ++j) {
    for (std::size_t q = 0; q < size; ++q) cells[j * size + q] = rows_.value(questions[q].row, j);
  }
  for (std::size_t q = 0; q < size && question_width(link_) > 0; ++q) {
    const std::size_t row = questions[q].row;
    const Node& node = questions[q].node;
    double* const own = &cells[parents * size + q];
    const double place = link_.shares[node.middle];
    const double width = link_.shares[node.end] - link_.shares[node.first];
    own[0] = place;
    own[size] = rounded(width);
    if (link_.is_label()) continue;
    own[2 * size] = questions[q].log_odds;
    own[3 * size] = rounded((place - link_.shares[node.first]) / width);
    own[4 * size] = placement_.locations[row];
    own[5 * size] = standardise(row, link_.edge_scores[proposal_.axis][node.middle]);
    for (std::size_t k = 0; k < neighbours_.size(); ++k) {
      own[(6 + k) * size] = link_.edge_scores[0][node.middle] - rows_.score(row, neighbours_[k]);
    }
  }
  return cells;
}

void Factor::answer(const Forests& classifier, Questions& questions, Team& team) const {
  if (classifier.empty()) return;
  const std::vector<double> cells = features(questions);
  std::vector<double> shifts(questions.size());
  add_forests(classifier, {cells.data(), shifts.size(), rows_.links.size() + question_width(link_)},
              team, shifts.data());
  for (std::size_t q = 0; q < shifts.size(); ++q) {
    if (!is_sure(link_, questions[q].log_odds)) questions[q].log_odds += shifts[q];
  }
}

double Factor::log_density_in_cell(std::size_t row, double x) const {
  if (link_.is_label()) return link_.holds(x) ? 0 : -kInfinity;
  if (std::isnan(x)) return -kInfinity;
  if (!link_.holds(x)) {
    const Axis& line = link_.axes.back();
    const double span = line.knots.back() - line.knots.front();
    const double past = x < link_.edges.front() ? link_.edges.front() - x : x - link_.edges.back();
    return std::log(kOutsideShare / span) - 2 * std::log1p(std::min(past / span, kFarthest));
  }
  const Axis& axis = link_.axes[proposal_.axis];
  const double step = link_.grid.step;
  const double low = standardise(row, axis(x - step / 2));
  const double high = step > 0 ? standardise(row, axis(x + step / 2)) : low;
  const double density =
      high > low ? proposal_.errors.mass(low, high) / step
                 : proposal_.errors.density(low) * axis.slope(x) / placement_.scales[row];
  const std::size_t cell = link_.cell_of(x);
  return safe_log(density / std::max(mass(row, cell, cell + 1), 1e-150));
}

std::vector<double> Factor::sum_paths(const Questions& questions, Span<double> values) const {
  std::vector<double> sums(values.size());
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = log_density_in_cell(i, values[i]);
  for (const Question& question : questions) {
    const bool above = values[question.row] >= link_.edges[question.node.middle];
    sums[question.row] += log_logistic(above ? question.log_odds : -question.log_odds);
  }
  return sums;
}

std::vector<double> Factor::log_density(const Forests& classifier, Span<double> values,
                                        Team& team) const {
  Questions questions = paths(values);
  answer(classifier, questions, team);
  return sum_paths(questions, values);
}

std::vector<double> Factor::cdf(const Forests& classifier, Span<double> values, Team& team) const {
  Questions questions = paths(values);
  answer(classifier, questions, team);
  std::vector<double> below(values.size());
  std::vector<double> inside(values.size(), 1);
  for (const Question& question : questions) {
    const std::size_t i = question.row;
    const double lower = inside[i] / (1 + std::exp(question.log_odds));
    const bool above = values[i] >= link_.edges[question.node.middle];
    if (above) below[i] += lower;
    inside[i] = above ? inside[i] - lower : lower;
  }
  for (std::size_t i = 0; i < below.size(); ++i) {
    if (!link_.holds(values[i]) || values[i] == link_.edges.back()) {
      below[i] = values[i] > link_.edges.front() ? 1 : 0;
    } else if (!link_.is_label()) {
      const std::size_t cell = link_.cell_of(values[i]);
      const double part =
          proposal_.errors.mass(standardise(i, link_.edge_scores[proposal_.axis][cell]),
                                standardise(i, link_.axes[proposal_.axis](values[i])));
      below[i] += inside[i] * std::min(part / std::max(mass(i, cell, cell + 1), 1e-150), 1.0);
    }
  }
  return below;
}

std::vector<double> Factor::draw(const Forests& classifier, std::size_t cells, Random& random,
                                 Team& team) const {
  std::vector<double> values(rows_.rows);
  Questions open;
  const auto enter = [&](std::size_t row, const Node& node) {
    if (!node.is_leaf()) {
      open.push_back(ask(row, node));
    } else if (link_.is_label()) {
      values[row] = static_cast<double>(node.end);
    } else {
      const std::vector<double>& scores = link_.edge_scores[proposal_.axis];
      const double error =
          proposal_.errors.quantile(standardise(row, scores[node.first]),
                                    standardise(row, scores[node.end]), random.uniform());
      const double score = placement_.locations[row] + placement_.scales[row] * error;
      values[row] = record(link_, node.first, node.end, link_.axes[proposal_.axis].invert(score));
    }
  };
  for (std::size_t row = 0; row < values.size(); ++row) enter(row, link_.root());
  while (!open.empty()) {
    Questions questions = std::exchange(open, {});
    answer(classifier, questions, team);
    for (const Question& question : questions) {
      const bool above =
          question.node.middle < cells && random.uniform() * (1 + std::exp(-question.log_odds)) < 1;
      enter(question.row, link_.child(question.node, above));
    }
  }
  return values;
}

Factor::Trained Factor::train(Span<double> values, const Design& design, const Effort& effort,
                              Team& team) const {
  Questions all = paths(values);
  Trained trained{{}, sum_paths(all, values), {}};
  trained.after = trained.before;
  if (effort.rounds == 0) return trained;
  Questions questions;
  std::vector<std::size_t> places;
  std::vector<double> answers;
  std::vector<double> offsets;
  Design own;
  for (std::size_t q = 0; q < all.size(); ++q) {
    const Question& question = all[q];
    if (is_sure(link_, question.log_odds)) continue;
    questions.push_back(question);
    places.push_back(q);
    answers.push_back(values[question.row] >= link_.edges[question.node.middle] ? 1 : 0);
    offsets.push_back(question.log_odds);
    own.add(design.weights[question.row], design.folds[question.row]);
  }
  if (questions.empty() || (link_.is_label() && rows_.links.empty())) return trained;
  const std::vector<double> cells = features(questions);
  const std::size_t width = rows_.links.size() + question_width(link_);
  const double size = static_cast<double>(questions.size());
  const std::size_t leaves =
      std::clamp<std::size_t>(static_cast<std::size_t>(std::sqrt(size) / 6), 4, effort.leaves);
  const boost::Settings settings{{leaves, 5, effort.ridge, effort.rate},
                                 effort.rounds,
                                 static_cast<std::size_t>(1 / effort.rate) + 3,
                                 std::min<std::size_t>(255, 16 + values.size() / 8)};
  Bag<Forests> bag =
      fit_forests({cells.data(), questions.size(), width}, rows_.levels(question_width(link_)),
                  {answers.data(), offsets.data(), offsets.size(), own.weights.data()}, own,
                  effort.bags, settings, team);
  if (bag.gain * design.worth < kLeastGain) return trained;
  for (std::size_t k = 0; k < places.size(); ++k) all[places[k]].log_odds += bag.fitted[k];
  trained.classifier = scaled(std::move(bag.learners), 1);
  trained.after = sum_paths(all, values);
  return trained;
}

}  // namespace discern::chain
