#include "learn/model.h"

#include <algorithm>

namespace discern {
namespace {

constexpr std::size_t kBlockRows = 1024;

std::vector<double> predict_table(const Model& model, const MatrixView& x, Team& team) {
  std::vector<double> log_ratios(x.rows);
  team.for_blocks(x.rows, kBlockRows, [&](std::size_t begin, std::size_t end, std::size_t) {
    model.predict(x, {nullptr, end - begin, begin}, team, &log_ratios[begin]);
  });
  return log_ratios;
}

}  // namespace

double Blend::limited(double log_ratio) const { return std::clamp(log_ratio, -limit_, limit_); }

void Blend::predict(const MatrixView& x, RowList rows, Team& team, double* out) const {
  std::fill_n(out, rows.count, 0.0);
  std::vector<double> own(rows.count);
  for (const Member& member : members_) {
    member.model->predict(x, rows, team, own.data());
    for (std::size_t i = 0; i < rows.count; ++i) out[i] += member.weight * limited(own[i]);
  }
}

void Blend::predict_shuffled(const MatrixView& x, const std::vector<std::size_t>& columns,
                             RowList order, Team& team, double* out) const {
  std::vector<std::vector<double>> before;
  for (const Member& member : members_) before.push_back(predict_table(*member.model, x, team));
  std::vector<std::vector<double>> copies(team.size());
  team.for_each(columns.size(), [&](std::size_t k, std::size_t worker) {
    const std::size_t j = columns[k];
    std::vector<double>& copy = copies[worker];
    if (copy.empty()) copy.assign(x.data, x.data + x.rows * x.cols);
    const MatrixView shuffled{copy.data(), x.rows, x.cols};
    for (std::size_t i = 0; i < x.rows; ++i) copy[j * x.rows + i] = x(order[i], j);
    double* total = out + k * x.rows;
    std::fill_n(total, x.rows, 0.0);
    for (std::size_t m = 0; m < members_.size(); ++m) {
      const Member& member = members_[m];
      std::vector<double> after = before[m];
      if (std::count(member.columns.begin(), member.columns.end(), j) > 0) {
        const std::unique_ptr<Model> part = member.model->part_reading(j);
        after = predict_table(part ? *part : *member.model, shuffled, team);
        if (part) {
          const std::vector<double> old = predict_table(*part, x, team);
          for (std::size_t i = 0; i < x.rows; ++i) after[i] += before[m][i] - old[i];
        }
      }
      for (std::size_t i = 0; i < x.rows; ++i) total[i] += member.weight * limited(after[i]);
    }
    std::copy_n(x.column(j), x.rows, &copy[j * x.rows]);
  });
}

void predict_with_progress(const std::vector<Prediction>& predictions, const MatrixView& x,
                           Team& team) {
  std::vector<Prediction> blocks;
  for (const Prediction& whole : predictions) {
    for (std::size_t begin = 0; begin < whole.rows.count; begin += kBlockRows) {
      const std::size_t end = std::min(whole.rows.count, begin + kBlockRows);
      blocks.push_back({whole.model, whole.rows.slice(begin, end), whole.out + begin});
    }
  }
  team.expect(blocks.size());
  team.for_each(blocks.size(), [&](std::size_t k, std::size_t) {
    blocks[k].model->predict(x, blocks[k].rows, team, blocks[k].out);
    team.advance();
  });
}

}  // namespace discern
