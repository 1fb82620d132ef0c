#include "chain/proposal.h"

#include <algorithm>
#include <limits>

#include "mixture/mixture_draws.h"

namespace discern {
namespace {

// One thread's memory.
struct Workspace {
  std::vector<double> z;
  ClassRows rows;
  Posterior::Workspace classes;
  AlignedVector<double> terms;
};

class BlockDensity {
 public:
  explicit BlockDensity(const ProposalBlock& block) : block_(block) {
    posteriors_.reserve(block.members.size());
    for (const Member& member : block.members) posteriors_.emplace_back(member.classes);
  }

  void add_to(MatrixView z, Workspace& workspace, double* out) const {
    const std::size_t padded = round_up(z.rows, simd::kMixtureRowStep);
    const std::size_t members = posteriors_.size();
    AlignedVector<double>& values = workspace.classes.log_densities;
    workspace.terms.assign(members * padded, 0);
    for (std::size_t m = 0; m < members; ++m) {
      score_rows(block_.columns, block_.members[m].margins, z, 0, z.rows, workspace.rows);
      posteriors_[m].evaluate(workspace.rows, workspace.classes);
      for (std::size_t i = 0; i < z.rows; ++i) {
        workspace.terms[m * padded + i] =
            std::max(values[i], std::numeric_limits<double>::lowest());
      }
    }
    if (members > 1) {
      simd::kernels().mixture.normalise(workspace.terms.data(), padded, members, values.data());
    }
    for (std::size_t i = 0; i < z.rows; ++i) out[i] += values[i];
  }

 private:
  const ProposalBlock& block_;
  std::vector<ClassPosterior> posteriors_;
};

std::vector<MixtureView> mixtures_of(const ProposalBlock& block) {
  std::vector<MixtureView> mixtures;
  mixtures.reserve(block.members.size());
  for (const Member& member : block.members) mixtures.push_back(member.classes.numbers);
  return mixtures;
}

// Class by class, the running sums of each column's probabilities.
std::vector<double> label_steps(const LatentClasses& classes,
                                const std::vector<std::size_t>& levels) {
  std::vector<double> table(classes.log_table.begin(), classes.log_table.end());
  simd::kernels().math.exp(table.data(), table.size());
  std::vector<double> steps;
  steps.reserve(table.size());
  for (std::size_t k = 0; k < classes.size(); ++k) {
    std::size_t label = 0;
    for (const std::size_t size : levels) {
      double sum = 0;
      for (std::size_t l = 0; l < size; ++l) {
        steps.push_back(sum += table[label++ * table_width(classes.size()) + k]);
      }
    }
  }
  return steps;
}

class BlockSampler {
 public:
  explicit BlockSampler(const ProposalBlock& block) : block_(block), numbers_(mixtures_of(block)) {
    for (const Member& member : block.members) {
      steps_.push_back(label_steps(member.classes, block.columns.levels));
    }
  }

  // Fills the block's columns in rows [begin, end) of a matrix of `rows` rows.
  void draw(std::size_t begin, std::size_t end, std::size_t rows, Random& random,
            double* out) const {
    const BlockColumns& columns = block_.columns;
    numbers_.draw(begin, end, random, [&](const MixtureSampler::Draws& draws) {
      const Member& member = block_.members[draws.mixture];
      for (std::size_t a = 0; a < columns.numbers.size(); ++a) {
        const double* score = draws.values.data + a * draws.values.rows;
        double* const column = out + columns.numbers[a] * rows;
        for (const std::size_t row : draws.rows) column[row] = member.margins[a].invert(*score++);
      }
      const std::vector<double>& all = steps_[draws.mixture];
      const double* steps = all.data() + draws.component * (all.size() / member.classes.size());
      for (std::size_t c = 0; c < columns.labels.size(); steps += columns.levels[c++]) {
        double* const column = out + columns.labels[c] * rows;
        for (const std::size_t row : draws.rows) {
          column[row] = static_cast<double>(1 + pick_step({steps, columns.levels[c]}, random));
        }
      }
    });
  }

 private:
  const ProposalBlock& block_;
  MixtureSampler numbers_;
  std::vector<std::vector<double>> steps_;
};

}  // namespace

void score_rows(const BlockColumns& columns, const std::vector<Margin>& margins, MatrixView z,
                std::size_t begin, std::size_t count, ClassRows& rows) {
  const std::size_t label_columns = columns.labels.size();
  rows.resize(count, columns.numbers.size(), label_columns);
  for (std::size_t a = 0; a < rows.dim; ++a) {
    margins[a].apply(z.column(columns.numbers[a]) + begin, count, &rows.numbers[a * rows.padded],
                     rows.log_jacobians.data());
  }
  std::size_t first = 0;
  for (std::size_t c = 0; c < label_columns; first += columns.levels[c++]) {
    for (std::size_t i = 0; i < count; ++i) {
      const double label = z(begin + i, columns.labels[c]);
      const bool known = label >= 1 && label <= static_cast<double>(columns.levels[c]) &&
                         label == static_cast<std::uint32_t>(label);
      if (!known) rows.log_jacobians[i] = -std::numeric_limits<double>::infinity();
      rows.labels[i * label_columns + c] =
          first + (known ? static_cast<std::uint32_t>(label) - 1 : 0);
    }
  }
}

void Proposal::log_density(MatrixView x, Team& team, double* out) const {
  static_assert(ClassRows::kRows <= Coordinates::kRows);
  const std::vector<BlockDensity> densities(blocks.begin(), blocks.end());
  std::vector<Workspace> workspaces(team.size());
  const auto evaluate = [&](std::size_t begin, std::size_t end, std::size_t worker) {
    Workspace& workspace = workspaces[worker];
    const std::size_t count = end - begin;
    workspace.z.resize(count * x.cols);
    coordinates.enter(x, begin, count, workspace.z.data(), count, out + begin);
    for (const BlockDensity& density : densities) {
      density.add_to({workspace.z.data(), count, x.cols}, workspace, out + begin);
    }
    team.advance(count);
  };
  team.expect(x.rows);
  team.for_blocks(x.rows, ClassRows::kRows, evaluate);
}

void Proposal::draw(std::size_t rows, std::uint64_t seed, Team& team, double* out) const {
  const std::vector<BlockSampler> samplers(blocks.begin(), blocks.end());
  const auto fill = [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
    Random random(seed, "proposal draws", begin);
    for (const BlockSampler& sampler : samplers) sampler.draw(begin, end, rows, random, out);
    coordinates.leave(out + begin, rows, end - begin);
    team.advance(end - begin);
  };
  // A task of a wide table is shorter, so that its rows stay in cache.
  const std::size_t width = coordinates.centres.size();
  team.expect(rows);
  team.for_blocks(rows, MixtureSampler::kRows / (width > 64 ? 4 : 1), fill);
}

}  // namespace discern
