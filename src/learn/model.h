#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/rows.h"
#include "runtime/team.h"

namespace discern {

// What a learner has learned: the log ratio of real to fake at any row.
class Model {
 public:
  virtual ~Model() = default;

  // Called on any thread, with a block of rows that stays in the cache.
  virtual void predict(const MatrixView& x, RowList rows, Team& team, double* out) const = 0;
  // A cheaper model that changes as this one does when `column` alone changes, if there is one.
  virtual std::unique_ptr<Model> part_reading(std::size_t /*column*/) const { return nullptr; }
};

// The weighted sum of some models, each held within a limit. An empty blend is 0.
class Blend : public Model {
 public:
  struct Member {
    std::unique_ptr<Model> model;
    double weight;
    // The columns that it reads.
    std::vector<std::size_t> columns;
  };

  Blend(std::vector<Member> members, double limit) : members_(std::move(members)), limit_(limit) {}

  void predict(const MatrixView& x, RowList rows, Team& team, double* out) const override;
  // Writes a column of predictions at all rows of x for each of `columns`: those when that one
  // has its values in the given `order`.
  void predict_shuffled(const MatrixView& x, const std::vector<std::size_t>& columns, RowList order,
                        Team& team, double* out) const;

 private:
  double limited(double log_ratio) const;

  std::vector<Member> members_;
  double limit_;
};

struct Prediction {
  const Model* model;
  RowList rows;
  double* out;
};

// Shares the blocks of rows of all the predictions among the team.
void predict_with_progress(const std::vector<Prediction>& predictions, const MatrixView& x,
                           Team& team);

}  // namespace discern
