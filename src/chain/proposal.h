#pragma once

// The default proposal of a classifier density. In its coordinates it is a product over blocks of
// columns. A block is a mixture of members, and a member is a latent class model for its margins'
// scores.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "chain/coordinates.h"
#include "chain/margin.h"
#include "mixture/latent_classes.h"

namespace discern {

// The columns of a block. Labels are numbered from 1.
struct BlockColumns {
  std::vector<std::size_t> numbers;
  std::vector<std::size_t> labels;
  std::vector<std::size_t> levels;

  std::size_t size() const { return numbers.size() + labels.size(); }
  // A column of numbers has no labels.
  void add(std::size_t column, std::size_t label_count) {
    (label_count > 0 ? labels : numbers).push_back(column);
    if (label_count > 0) levels.push_back(label_count);
  }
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

struct Proposal {
  Coordinates coordinates;
  std::vector<ProposalBlock> blocks;

  void log_density(MatrixView x, Team& team, double* out) const;
  // Fills the column-major matrix `out`.
  void draw(std::size_t rows, std::uint64_t seed, Team& team, double* out) const;
};

// Fills `rows` with the scores of rows [begin, begin + count) of z.
void score_rows(const BlockColumns& columns, const std::vector<Margin>& margins, MatrixView z,
                std::size_t begin, std::size_t count, ClassRows& rows);

}  // namespace discern
