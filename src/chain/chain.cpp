#include "chain/chain.h"

#include <algorithm>

namespace discern::chain {
namespace {

// One block of rows on its way down the chain.
class Walker {
 public:
  Walker(const Chain& chain, const Walk& walk, std::size_t begin, std::size_t end, Team& team)
      : chain_(chain),
        walk_(walk),
        begin_(begin),
        table_(end - begin, chain.links.size()),
        random_(walk.seed, "chain", walk.common ? 0 : begin),
        team_(team) {
    for (const Classes& classes : chain.classes) {
      class_walks_.emplace_back(table_.rows, ClassWalk(classes));
    }
  }

  void step(std::size_t j) {
    const Link& link = chain_.links[j];
    const LinkModel& model = chain_.models[j];
    double* const values = walk_.values + j * walk_.rows + begin_;
    members_.clear();
    for (std::size_t c = 0; c < chain_.classes.size(); ++c) {
      const std::vector<std::size_t>& held = chain_.classes[c].links;
      if (std::binary_search(held.begin(), held.end(), j)) members_.push_back(&class_walks_[c]);
    }
    // The rows for which the proposal has each task.
    std::vector<std::vector<std::size_t>> rows(kBelow + 1);
    for (std::size_t i = 0; i < table_.rows; ++i) {
      const bool open = table_.is_open(i, link);
      const int task =
          walk_.tasks[walk_.tasks.size() == chain_.links.size() ? j : j * walk_.rows + begin_ + i];
      for (std::vector<ClassWalk>* member : members_) (*member)[i].enter(link, open);
      if (!open) {
        const Link& gate = chain_.links[link.gate];
        values[i] = link.states[gate.cell_of(table_.value(i, link.gate))];
      } else if (link.modelled && task != kRead) {
        const std::size_t member = task == kDraw || task == kDrawPresent ? pick(model.weights) : 0;
        if (member == 0) {
          rows[task].push_back(i);
        } else {
          values[i] = (*members_[member - 1])[i].draw(allowed_cells(link, task), random_);
        }
      }
    }
    for (int task = kScore; task <= kBelow; ++task) {
      if (!rows[task].empty()) perform(task, link, model, rows[task], values);
    }
    for (std::size_t i = 0; i < table_.rows; ++i) {
      table_.set(i, j, link, values[i]);
      for (std::vector<ClassWalk>* member : members_) (*member)[i].leave(values[i]);
    }
  }

 private:
  static std::size_t allowed_cells(const Link& link, int task) {
    return link.cells() - (task == kDrawPresent && link.has_missing && link.cells() > 1 ? 1 : 0);
  }

  std::size_t pick(const std::vector<double>& weights) {
    double left = random_.uniform();
    std::size_t k = weights.size() - 1;
    while (k > 0 && (left -= weights[k]) > 0) --k;
    return k;
  }

  void perform(int task, const Link& link, const LinkModel& model,
               const std::vector<std::size_t>& rows, double* values) {
    const Parents parents(chain_.links, table_, model.parents, rows);
    const Factor factor(link, model.proposal, parents,
                        link.is_label() ? Placement{} : model.proposal.place(parents, team_));
    if (task == kDraw || task == kDrawPresent) {
      const std::vector<double> draws =
          factor.draw(model.classifier, allowed_cells(link, task), random_, team_);
      for (std::size_t k = 0; k < rows.size(); ++k) values[rows[k]] = draws[k];
      return;
    }
    std::vector<double> own;
    own.reserve(rows.size());
    for (const std::size_t i : rows) own.push_back(values[i]);
    const std::vector<double> firsts = task == kScore
                                           ? factor.log_density(model.classifier, own, team_)
                                           : factor.cdf(model.classifier, own, team_);
    std::vector<double> terms(model.weights.size());
    for (std::size_t k = 0; k < rows.size(); ++k) {
      terms[0] = task == kScore ? firsts[k] : std::log(firsts[k]);
      for (std::size_t m = 1; m < terms.size(); ++m) {
        const ClassWalk& member = (*members_[m - 1])[rows[k]];
        terms[m] = model.weights[m] == 0 ? -kInfinity
                   : task == kScore      ? member.log_density(own[k])
                                         : std::log(member.cdf(own[k]));
      }
      walk_.results[begin_ + rows[k]] += log_average(model.weights, terms);
    }
  }

  const Chain& chain_;
  const Walk& walk_;
  std::size_t begin_;
  Table table_;
  Random random_;
  Team& team_;
  // For each class model, a walk for each row; and those of the models that hold the present link.
  std::vector<std::vector<ClassWalk>> class_walks_;
  std::vector<std::vector<ClassWalk>*> members_;
};

}  // namespace

double log_average(Span<double> weights, Span<double> terms) {
  const double highest = *std::max_element(terms.begin(), terms.end());
  if (terms.size() == 1 || highest == -kInfinity) return highest;
  double sum = 0;
  for (std::size_t m = 0; m < terms.size(); ++m) sum += weights[m] * std::exp(terms[m] - highest);
  return highest + safe_log(sum);
}

void Chain::walk(const Walk& walk, Team& team) const {
  team.expect(walk.rows);
  team.for_blocks(walk.rows, kBlockRows, [&](std::size_t begin, std::size_t end, std::size_t) {
    Walker walker(*this, walk, begin, end, team);
    for (std::size_t j = 0; j < links.size(); ++j) {
      team.poll();
      walker.step(j);
    }
    team.advance(end - begin);
  });
}

}  // namespace discern::chain
