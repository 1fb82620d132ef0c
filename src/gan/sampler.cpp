#include "gan/sampler.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>

namespace discern::gan {
namespace {

constexpr std::size_t kRows = Batch::kRows;

// Batch b always has the same random stream, so a result depends on neither the thread count nor
// how the batches are grouped.
class Batches {
 public:
  using Visitor = std::function<void(std::size_t task, Batch& batch, Random& random)>;

  Batches(const Model& model, std::size_t spare, std::uint64_t seed, Team& team)
      : model_(model), spare_(spare), seed_(seed), team_(team), batches_(team.size()) {}

  void draw_more(std::size_t count, const Visitor& visit) {
    team_.for_each(count, [&](std::size_t task, std::size_t worker) {
      std::optional<Batch>& batch = batches_[worker];
      if (!batch) batch.emplace(model_, spare_);
      Random random(seed_, "gan draws", drawn_ + task);
      batch->draw(random);
      visit(task, *batch, random);
    });
    drawn_ += count;
  }

 private:
  const Model& model_;
  std::size_t spare_;
  std::uint64_t seed_;
  Team& team_;
  std::vector<std::optional<Batch>> batches_;
  std::size_t drawn_ = 0;
};

template <typename Test>
void drop_rows(std::vector<int>& rows, const Test& fails) {
  rows.erase(std::remove_if(rows.begin(), rows.end(), fails), rows.end());
}

void apply_condition(const Condition& condition, Table table, std::vector<int>& rows) {
  drop_rows(rows, [&](int row) {
    const double x = table.column(condition.column)[row];
    return std::none_of(condition.allowed.begin(), condition.allowed.end(), [x](double allowed) {
      return allowed == x || (std::isnan(allowed) && std::isnan(x));
    });
  });
}

// What one batch adds to the result.
struct Yield {
  std::size_t eligible = 0;
  std::size_t rows = 0;
  std::vector<double> values;

  void take(Table table, std::size_t width, const std::vector<int>& chosen) {
    rows = chosen.size();
    values.resize(rows * width);
    double* next = values.data();
    for (std::size_t j = 0; j < width; ++j) {
      for (const int row : chosen) *next++ = table.column(j)[row];
    }
  }
};

bool is_too_rare(std::size_t met, double tried) {
  return tried >= 2e5 && static_cast<double>(met) < 1e-4 * tried;
}

// The scores of one number over the rows that count. Those that are to be NA count too, if there
// are few others.
std::vector<double> scores_to_match(const float* scores, const std::uint8_t* absent,
                                    const std::vector<std::vector<int>>& kept) {
  std::vector<double> chosen;
  chosen.reserve(kept.size() * kRows);
  for (const bool all : {false, true}) {
    chosen.clear();
    for (std::size_t b = 0; b < kept.size(); ++b) {
      for (const int row : kept[b]) {
        const std::size_t i = b * kRows + row;
        if (all || absent[i] == 0) chosen.push_back(scores[i]);
      }
    }
    if (chosen.size() >= 100) break;
  }
  return chosen;
}

}  // namespace

void Refiner::thin(Table table, std::size_t width, std::vector<int>& rows, Random& random,
                   Team& team) const {
  for (const Relation& pair : pairs) restore(pair, false, table);
  for (const Stage& stage : stages) {
    if (rows.empty()) return;
    std::vector<int> numbered(rows);
    for (int& row : numbered) ++row;
    std::vector<double> log_odds(rows.size());
    stage.trees.predict({table.data, table.rows, width + pairs.size()},
                        {numbered.data(), numbered.size()}, team, log_odds.data());
    std::size_t passed = 0;
    for (std::size_t i = 0; i < log_odds.size(); ++i) {
      const double steepened =
          log_odds[i] + stage.steepen * std::min(log_odds[i] - stage.knee, 0.0);
      if (random.uniform() < std::exp(steepened - stage.ceiling)) rows[passed++] = rows[i];
    }
    rows.resize(passed);
  }
}

Tally draw_rows(const Model& model, const Refiner& refiner, const std::vector<Condition>& given,
                std::uint64_t seed, Team& team, Table out) {
  const std::size_t width = model.coding.width;
  // The yields of a round stay in the cache until they are copied out.
  const std::size_t most = std::max<std::size_t>(500 / width, 8);
  std::vector<Yield> yields(most);
  const Batches::Visitor sift = [&](std::size_t task, Batch& batch, Random& random) {
    std::vector<int> rows = batch.decode(random);
    for (const Condition& condition : given) apply_condition(condition, batch.table(), rows);
    yields[task].eligible = rows.size();
    refiner.thin(batch.table(), width, rows, random, team);
    yields[task].take(batch.table(), width, rows);
  };

  Batches batches(model, refiner.pairs.size(), seed, team);
  Tally tally;
  team.expect(out.rows);
  while (tally.filled < out.rows) {
    const double tried = static_cast<double>(tally.tried);
    if (is_too_rare(tally.eligible, tried) ||
        is_too_rare(tally.filled, tried * refiner.acceptance)) {
      break;
    }
    const double rate = (static_cast<double>(tally.filled) + refiner.acceptance) / (tried + 1);
    const double wanted = static_cast<double>(out.rows - tally.filled) / rate / kRows;
    const std::size_t count = static_cast<std::size_t>(std::min<double>(wanted + 1, most));
    batches.draw_more(count, sift);
    for (std::size_t task = 0; task < count; ++task) {
      const Yield& yield = yields[task];
      const std::size_t rows = std::min(yield.rows, out.rows - tally.filled);
      for (std::size_t j = 0; j < width; ++j) {
        std::copy_n(yield.values.data() + j * yield.rows, rows, out.column(j) + tally.filled);
      }
      tally = {tally.tried + kRows, tally.eligible + yield.eligible, tally.filled + rows};
      team.advance(rows);
    }
  }
  return tally;
}

Survey survey(const Model& model, std::size_t rows, bool lawful, bool match, std::uint64_t seed,
              Team& team) {
  const Layout& layout = model.design.layout;
  const std::size_t count = ceil_div(rows, kRows);
  const std::size_t numbers = match ? layout.numbers : 0;
  Survey result;
  result.tried = count * kRows;
  std::vector<std::vector<int>> kept(count, std::vector<int>(kRows));
  std::vector<std::vector<int>> level_counts(count, std::vector<int>(layout.indicators()));
  std::vector<float> scores(result.tried * numbers);
  std::vector<std::uint8_t> absent(scores.size());
  Batches(model, 0, seed, team).draw_more(count, [&](std::size_t b, Batch& batch, Random& random) {
    std::iota(kept[b].begin(), kept[b].end(), 0);
    if (lawful) kept[b] = batch.decode(random);
    int* counts = level_counts[b].data();
    for (std::size_t f = 0; f < layout.levels.size(); counts += layout.levels[f++]) {
      for (const int row : kept[b]) ++counts[batch.level(row, f)];
    }
    for (std::size_t j = 0; j < numbers; ++j) {
      for (std::size_t i = 0, at = j * result.tried + b * kRows; i < kRows; ++i, ++at) {
        scores[at] = static_cast<float>(batch.scores(j)[i]);
        absent[at] = static_cast<std::uint8_t>(batch.is_absent(i, j));
      }
    }
  });

  result.level_counts.resize(layout.indicators());
  for (std::size_t b = 0; b < count; ++b) {
    result.kept += kept[b].size();
    for (std::size_t k = 0; k < level_counts[b].size(); ++k) {
      result.level_counts[k] += level_counts[b][k];
    }
  }
  if (result.kept == 0) return result;
  std::vector<std::vector<double>> maps(numbers);
  team.for_each(numbers, [&](std::size_t j, std::size_t /*worker*/) {
    const std::size_t at = j * result.tried;
    maps[j] = model.coding.margins[j].match(scores_to_match(&scores[at], &absent[at], kept));
  });
  for (const std::vector<double>& map : maps) {
    result.map.insert(result.map.end(), map.begin(), map.end());
  }
  return result;
}

}  // namespace discern::gan
