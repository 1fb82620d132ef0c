#include "density/proposal.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "simd/kernels.h"

namespace discern {
namespace {

constexpr std::size_t kDrawBlock = 2048;

// The first of `count` rising steps that lies above a uniform share of the last.
std::size_t pick(const double* steps, std::size_t count, Random& random) {
  if (count == 1) return 0;
  return std::lower_bound(steps, steps + count - 1, random.uniform() * steps[count - 1]) - steps;
}

class BlockDensity {
 public:
  explicit BlockDensity(const ProposalBlock& block) : block_(block) {
    for (const Member& member : block.members) posteriors_.emplace_back(member.classes);
  }

  void add_to(MatrixView x, std::size_t begin, std::size_t count,
              ClassPosterior::Workspace& workspace, double* out) const {
    const std::size_t padded = round_up(count, simd::kMixtureRowStep);
    const std::size_t members = posteriors_.size();
    AlignedVector<double> terms(members * padded);
    for (std::size_t m = 0; m < members; ++m) {
      double* term = &terms[m * padded];
      posteriors_[m].evaluate(
          score_rows(block_.columns, block_.members[m].margins, x, begin, count, term), workspace);
      for (std::size_t i = 0; i < count; ++i) {
        term[i] = std::max(term[i] + workspace.log_densities[i], kLowest);
      }
    }
    simd::kernels().mixture.normalise(terms.data(), padded, members,
                                      workspace.log_densities.data());
    for (std::size_t i = 0; i < count; ++i) out[i] += workspace.log_densities[i];
  }

 private:
  static constexpr double kLowest = std::numeric_limits<double>::lowest();

  const ProposalBlock& block_;
  std::vector<ClassPosterior> posteriors_;
};

class BlockSampler {
 public:
  explicit BlockSampler(const ProposalBlock& block) : columns_(block.columns) {
    for (const Member& member : block.members) {
      const double* log_table = member.classes.log_tables.data();
      for (std::size_t k = 0; k < member.classes.size(); ++k) {
        classes_.push_back({&member, k, label_steps_.size()});
        steps_.push_back(member.classes.numbers.weights[k]);
        for (const std::size_t levels : columns_.levels) {
          double sum = 0;
          for (std::size_t l = 0; l < levels; ++l)
            label_steps_.push_back(sum += std::exp(*log_table++));
        }
      }
    }
    std::partial_sum(steps_.begin(), steps_.end(), steps_.begin());
  }

  // Fills the block's columns in rows [begin, end) of a matrix of `rows` rows.
  void draw(std::size_t begin, std::size_t end, std::size_t rows, Random& random,
            double* out) const {
    std::vector<double> noise(columns_.numbers.size());
    for (std::size_t i = begin; i < end; ++i) {
      const Class& chosen = classes_[pick(steps_.data(), steps_.size(), random)];
      const Mixture& numbers = chosen.member->classes.numbers;
      for (std::size_t a = 0; a < noise.size(); ++a) {
        noise[a] = random.normal();
        const double* column = numbers.factor(chosen.k) + a * numbers.dim;
        const double z =
            std::transform_reduce(column, column + a + 1, noise.data(), numbers.mean(chosen.k)[a]);
        out[i + columns_.numbers[a] * rows] = chosen.member->margins[a].invert(z);
      }
      const double* steps = label_steps_.data() + chosen.first_label;
      for (std::size_t c = 0; c < columns_.labels.size(); steps += columns_.levels[c++]) {
        out[i + columns_.labels[c] * rows] =
            static_cast<double>(1 + pick(steps, columns_.levels[c], random));
      }
    }
  }

 private:
  struct Class {
    const Member* member;
    std::size_t k;
    std::size_t first_label;
  };

  const BlockColumns& columns_;
  std::vector<Class> classes_;
  std::vector<double> steps_;
  std::vector<double> label_steps_;
};

}  // namespace

ClassRows score_rows(const BlockColumns& columns, const std::vector<Margin>& margins, MatrixView x,
                     std::size_t begin, std::size_t count, double* log_jacobian) {
  ClassRows rows(count, columns.numbers.size(), columns.labels.size());
  for (std::size_t a = 0; a < rows.dim; ++a) {
    margins[a].apply(x.column(columns.numbers[a]) + begin, count, &rows.numbers[a * rows.padded],
                     log_jacobian);
  }
  std::size_t first = 0;
  for (std::size_t c = 0; c < rows.label_columns; first += columns.levels[c++]) {
    for (std::size_t i = 0; i < count; ++i) {
      const double label = x(begin + i, columns.labels[c]);
      const bool known = label >= 1 && label <= static_cast<double>(columns.levels[c]) &&
                         label == static_cast<std::uint32_t>(label);
      if (!known) log_jacobian[i] = -std::numeric_limits<double>::infinity();
      rows.labels[i * rows.label_columns + c] =
          first + (known ? static_cast<std::uint32_t>(label) - 1 : 0);
    }
  }
  return rows;
}

void proposal_log_density(const std::vector<ProposalBlock>& blocks, MatrixView x, Team& team,
                          double* out) {
  const std::vector<BlockDensity> densities(blocks.begin(), blocks.end());
  std::vector<ClassPosterior::Workspace> workspaces(team.size());
  team.expect(x.rows);
  team.for_blocks(x.rows, ClassRows::kRows,
                  [&](std::size_t begin, std::size_t end, std::size_t worker) {
                    std::fill(out + begin, out + end, 0);
                    for (const BlockDensity& density : densities) {
                      density.add_to(x, begin, end - begin, workspaces[worker], out + begin);
                    }
                    team.advance(end - begin);
                  });
}

void draw_proposal(const std::vector<ProposalBlock>& blocks, std::size_t rows, std::uint64_t seed,
                   Team& team, double* out) {
  const std::vector<BlockSampler> samplers(blocks.begin(), blocks.end());
  team.expect(rows);
  team.for_blocks(rows, kDrawBlock,
                  [&](std::size_t begin, std::size_t end, std::size_t /*worker*/) {
                    Random random(seed, "proposal draws", begin);
                    for (const BlockSampler& sampler : samplers)
                      sampler.draw(begin, end, rows, random, out);
                    team.advance(end - begin);
                  });
}

}  // namespace discern
