#pragma once

// The default proposal of a classifier density. It is a product over blocks of columns. A block is
// a mixture of members, and a member is a latent class model for its margins' scores.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "density/latent_classes.h"
#include "density/margin.h"
#include "runtime/matrix_view.h"

namespace discern {

// The columns of a block. Labels are numbered from 1.
struct BlockColumns {
  std::vector<std::size_t> numbers;
  std::vector<std::size_t> labels;
  std::vector<std::size_t> levels;
};

// The class weights of all members of a block sum to 1.
struct Member {
  std::vector<Margin> margins;
  LatentClasses classes;
};

struct ProposalBlock {
  BlockColumns columns;
  std::vector<Member> members;
};

// Rows [begin, begin + count) of x as scores. Adds to each row's `log_jacobian`, or sets it to
// -Inf for a label that is out of range.
ClassRows score_rows(const BlockColumns& columns, const std::vector<Margin>& margins, MatrixView x,
                     std::size_t begin, std::size_t count, double* log_jacobian);

void proposal_log_density(const std::vector<ProposalBlock>& blocks, MatrixView x, Team& team,
                          double* out);

// Fills the column-major matrix `out`.
void draw_proposal(const std::vector<ProposalBlock>& blocks, std::size_t rows, std::uint64_t seed,
                   Team& team, double* out);

}  // namespace discern
