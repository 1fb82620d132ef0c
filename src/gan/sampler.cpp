#include "gan/sampler.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>

namespace discern::gan {
namespace {

constexpr std::size_t kRows = Batch::kRows;
// With fewer scores than this to match, those of rows that are on a spike count too.
constexpr std::size_t kFewScores = 100;

using Visitor = std::function<void(const Batch& batch, std::size_t begin, std::size_t end)>;

// A batch always has the same random stream, so the thread count cannot change a result.
void for_batches(const Model& model, std::size_t rows, std::uint64_t seed, Team& team,
                 const Visitor& visit) {
  std::vector<std::optional<Batch>> batches(team.size());
  team.for_each(ceil_div(rows, kRows), [&](std::size_t task, std::size_t worker) {
    std::optional<Batch>& batch = batches[worker];
    if (!batch) batch.emplace(model);
    Random random(seed, "gan draws", task);
    batch->draw(random);
    visit(*batch, task * kRows, std::min((task + 1) * kRows, rows));
  });
}

std::vector<double> scores_to_match(const float* scores, const std::uint8_t* absent,
                                    Span<int> counted) {
  std::vector<double> chosen;
  chosen.reserve(counted.size());
  for (const bool all : {false, true}) {
    chosen.clear();
    for (std::size_t i = 0; i < counted.size(); ++i) {
      if (counted[i] != 0 && (all || absent[i] == 0)) chosen.push_back(scores[i]);
    }
    if (chosen.size() >= kFewScores) break;
  }
  return chosen;
}

}  // namespace

void draw_rows(const Model& model, std::size_t rows, std::uint64_t seed, Team& team,
               double* table) {
  const Coding& coding = model.coding;
  std::vector<bool> coded(coding.width);
  for (const Number& number : coding.numbers) coded[number.column] = true;
  for (const Factor& factor : coding.factors) {
    if (factor.spikes.empty()) coded[factor.column] = true;
  }
  for_batches(model, rows, seed, team, [&](const Batch& batch, std::size_t begin, std::size_t end) {
    for (std::size_t j = 0; j < coding.width; ++j) {
      if (coded[j]) continue;
      std::fill(table + j * rows + begin, table + j * rows + end,
                std::numeric_limits<double>::quiet_NaN());
    }
    batch.decode(end - begin, table + begin, rows);
  });
}

Survey survey(const Model& model, Span<int> counted, bool match, std::uint64_t seed, Team& team) {
  const Layout& layout = model.design.layout;
  const std::size_t rows = counted.size();
  const std::size_t numbers = match ? layout.numbers : 0;
  std::vector<std::vector<int>> counts(ceil_div(rows, kRows),
                                       std::vector<int>(layout.indicators()));
  std::vector<float> scores(rows * numbers);
  std::vector<std::uint8_t> absent(scores.size());
  for_batches(model, rows, seed, team, [&](const Batch& batch, std::size_t begin, std::size_t end) {
    int* own = counts[begin / kRows].data();
    for (std::size_t f = 0; f < layout.levels.size(); own += layout.levels[f++]) {
      for (std::size_t i = begin; i < end; ++i) own[batch.level(i - begin, f)] += counted[i];
    }
    for (std::size_t j = 0; j < numbers; ++j) {
      for (std::size_t i = begin; i < end; ++i) {
        scores[i + j * rows] = static_cast<float>(batch.scores(j)[i - begin]);
        absent[i + j * rows] = static_cast<std::uint8_t>(batch.is_absent(i - begin, j));
      }
    }
  });

  Survey result;
  result.level_counts.resize(layout.indicators());
  for (const std::vector<int>& own : counts) {
    for (std::size_t k = 0; k < own.size(); ++k) result.level_counts[k] += own[k];
  }
  std::vector<std::vector<double>> maps(numbers);
  team.for_each(numbers, [&](std::size_t j, std::size_t /*worker*/) {
    maps[j] = model.coding.margins[j].match(
        scores_to_match(&scores[j * rows], &absent[j * rows], counted));
  });
  for (const std::vector<double>& map : maps) {
    result.map.insert(result.map.end(), map.begin(), map.end());
  }
  return result;
}

}  // namespace discern::gan
