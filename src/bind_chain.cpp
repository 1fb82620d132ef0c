#include "bind_chain.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "chain/dependence.h"
#include "linalg/cross_products.h"
#include "runtime/pages.h"

namespace discern {
namespace {

constexpr std::size_t kMostLevels = 1 << 16;

// Hands out a stored vector piece by piece, without copying it.
template <int type>
class Reader {
 public:
  using Value = typename Rcpp::traits::storage_type<type>::type;

  Reader(const Rcpp::List& list, const char* name) : name_(name) {
    const Rcpp::RObject stored = field<Rcpp::RObject>(list, name);
    require_intact(TYPEOF(stored) == type, name);
    const Rcpp::Vector<type> values(stored);
    next_ = values.begin();
    left_ = values.size();
  }

  std::size_t left() const { return left_; }

  Span<Value> take(std::size_t count) {
    require_intact(count <= left_, name_);
    left_ -= count;
    next_ += count;
    return {next_ - count, count};
  }

  // The next value, which must lie from `least` to `most`.
  std::size_t count(std::size_t least, std::size_t most) {
    const Value value = take(1).front();
    require_intact(value >= 0, name_);
    const std::size_t size = static_cast<std::size_t>(value);
    require_intact(size >= least && size <= most, name_);
    return size;
  }

  // The next column of a table of `width`, which R numbers from 1.
  std::size_t column(std::size_t width) { return count(1, width) - 1; }

 private:
  const char* name_;
  const Value* next_;
  std::size_t left_;
};

using Integers = Reader<INTSXP>;
using Numbers = Reader<REALSXP>;

class BlockReader {
 public:
  BlockReader(const Rcpp::List& blocks, std::size_t width)
      : width_(width),
        sizes_(blocks, "sizes"),
        columns_(blocks, "columns"),
        levels_(blocks, "levels"),
        member_counts_(blocks, "member_counts"),
        class_counts_(blocks, "class_counts"),
        diagonal_(blocks, "diagonal"),
        knot_counts_(blocks, "knot_counts"),
        knots_(blocks, "knots"),
        scores_(blocks, "scores"),
        weights_(blocks, "weights"),
        means_(blocks, "means"),
        factors_(blocks, "factors"),
        log_tables_(blocks, "log_tables") {}

  std::vector<ProposalBlock> read() {
    std::vector<ProposalBlock> blocks(sizes_.left());
    std::vector<int> uses(width_);
    for (ProposalBlock& block : blocks) {
      BlockColumns& columns = block.columns;
      for (std::size_t left = sizes_.count(1, width_); left > 0; --left) {
        const std::size_t j = columns_.column(width_);
        ++uses[j];
        columns.add(j, levels_.count(0, kMostLevels));
      }
      block.members.resize(member_counts_.count(1, class_counts_.left() + 1));
      for (Member& member : block.members) member = {read_margins(columns), read_classes(columns)};
    }
    require_intact(uses == std::vector<int>(width_, 1), "blocks");
    return blocks;
  }

 private:
  std::vector<Margin> read_margins(const BlockColumns& columns) {
    std::vector<Margin> margins(columns.numbers.size());
    for (Margin& margin : margins) {
      const std::size_t size = knot_counts_.count(2, knots_.left() + 2);
      margin = {knots_.take(size), scores_.take(size)};
    }
    return margins;
  }

  LatentClasses read_classes(const BlockColumns& columns) {
    const std::size_t size = class_counts_.count(1, weights_.left() + 1);
    const std::size_t labels =
        std::accumulate(columns.levels.begin(), columns.levels.end(), std::size_t{0});
    MixtureView numbers;
    numbers.dim = columns.numbers.size();
    numbers.diagonal = diagonal_.count(0, 1) == 1;
    numbers.weights = weights_.take(size);
    numbers.means = means_.take(size * numbers.dim);
    numbers.factors = factors_.take(size * numbers.factor_size());
    return {numbers, log_tables_.take(labels * table_width(size))};
  }

  std::size_t width_;
  Integers sizes_, columns_, levels_, member_counts_, class_counts_, diagonal_, knot_counts_;
  Numbers knots_, scores_, weights_, means_, factors_, log_tables_;
};

template <typename Values>
void append(const Values& values, std::vector<double>& all) {
  all.insert(all.end(), values.begin(), values.end());
}

int as_int(std::size_t n) { return static_cast<int>(n); }

struct BlockWriter {
  void add(const FittedBlock& block) {
    for (const std::size_t j : block.columns.numbers) columns.push_back(as_int(j + 1));
    for (const std::size_t j : block.columns.labels) columns.push_back(as_int(j + 1));
    levels.insert(levels.end(), block.columns.numbers.size(), 0);
    for (const std::size_t count : block.columns.levels) levels.push_back(as_int(count));
    sizes.push_back(as_int(block.columns.size()));
    member_counts.push_back(as_int(block.members.size()));
    for (const FittedMember& member : block.members) add(member);
  }

  void add(const FittedMember& member) {
    for (const FittedMargin& margin : member.margins) {
      knot_counts.push_back(as_int(margin.knots.size()));
      append(margin.knots, knots);
      append(margin.scores, scores);
    }
    const Mixture& numbers = member.classes.numbers;
    class_counts.push_back(as_int(numbers.size()));
    diagonal.push_back(numbers.diagonal ? 1 : 0);
    append(numbers.weights, weights);
    append(numbers.means, means);
    append(numbers.factors, factors);
    append(member.classes.log_table, log_tables);
  }

  std::vector<int> sizes, columns, levels, member_counts, class_counts, diagonal, knot_counts;
  std::vector<double> knots, scores, weights, means, factors, log_tables;
};

Rotation read_rotation(const Rcpp::List& stored, std::size_t width) {
  Integers columns(stored, "columns");
  Rotation rotation;
  while (columns.left() > 0) rotation.columns.push_back(columns.column(width));
  const std::size_t cells = rotation.columns.size() * rotation.columns.size();
  rotation.forward = Numbers(stored, "forward").take(cells);
  rotation.backward = Numbers(stored, "backward").take(cells);
  rotation.log_determinant = field<double>(stored, "log_determinant");
  return rotation;
}

std::vector<Trend> read_trends(const Rcpp::List& stored, std::size_t width) {
  Integers columns(stored, "columns");
  Integers parents(stored, "parents");
  Integers scales(stored, "scales");
  Numbers knots(stored, "knots");
  Numbers values(stored, "values");
  std::vector<Trend> trends(columns.left());
  for (Trend& trend : trends) {
    trend = {columns.column(width), parents.column(width), scales.count(0, 1) == 1, {}, {}};
    std::copy_n(knots.take(kTrendKnots).data(), kTrendKnots, trend.knots.begin());
    require_intact(trend.knots.front() <= trend.knots.back(), "knots");
    std::copy_n(values.take(kTrendKnots).data(), kTrendKnots, trend.values.begin());
  }
  return trends;
}

}  // namespace

Rcpp::List write_blocks(const std::vector<FittedBlock>& blocks) {
  BlockWriter all;
  for (const FittedBlock& block : blocks) all.add(block);
  using Rcpp::Named;
  return Rcpp::List::create(
      Named("sizes") = all.sizes, Named("columns") = all.columns, Named("levels") = all.levels,
      Named("member_counts") = all.member_counts, Named("class_counts") = all.class_counts,
      Named("diagonal") = all.diagonal, Named("knot_counts") = all.knot_counts,
      Named("knots") = all.knots, Named("scores") = all.scores, Named("weights") = all.weights,
      Named("means") = all.means, Named("factors") = all.factors,
      Named("log_tables") = all.log_tables);
}

Rcpp::List write_trends(const std::vector<Trend>& trends) {
  std::vector<int> columns;
  std::vector<int> parents;
  std::vector<int> scales;
  std::vector<double> knots;
  std::vector<double> values;
  for (const Trend& trend : trends) {
    columns.push_back(as_int(trend.column + 1));
    parents.push_back(as_int(trend.parent + 1));
    scales.push_back(trend.scales ? 1 : 0);
    append(trend.knots, knots);
    append(trend.values, values);
  }
  using Rcpp::Named;
  return Rcpp::List::create(Named("columns") = columns, Named("parents") = parents,
                            Named("scales") = scales, Named("knots") = knots,
                            Named("values") = values);
}

Coordinates read_coordinates(const Rcpp::List& fit, std::size_t width) {
  Coordinates coordinates{
      Numbers(fit, "centre").take(width), Numbers(fit, "scale").take(width), {}, {}};
  if (fit.containsElementNamed("rotation")) {
    coordinates.rotation = read_rotation(field<Rcpp::List>(fit, "rotation"), width);
  }
  if (fit.containsElementNamed("trends")) {
    coordinates.trends = read_trends(field<Rcpp::List>(fit, "trends"), width);
  }
  return coordinates;
}

Proposal read_proposal(const Rcpp::List& fit, std::size_t width) {
  return {read_coordinates(fit, width),
          BlockReader(field<Rcpp::List>(fit, "blocks"), width).read()};
}

}  // namespace discern

namespace {

// R numbers columns from 1.
std::vector<std::size_t> as_columns(std::vector<std::size_t> numbers) {
  for (std::size_t& number : numbers) --number;
  return numbers;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_to_coordinates(const Rcpp::List& coordinates, const Rcpp::NumericMatrix& x,
                                        const Rcpp::List& job) {
  Rcpp::NumericMatrix z(Rcpp::no_init(x.nrow(), x.ncol()));
  discern::Team team = discern::start(job);
  discern::to_coordinates(discern::read_coordinates(coordinates, x.ncol()), discern::view(x), team,
                          z.begin());
  return z;
}

// [[Rcpp::export(rng = false)]]
std::vector<std::size_t> core_find_blocks(const Rcpp::NumericMatrix& z,
                                          const std::vector<std::size_t>& levels,
                                          const std::vector<double>& critical,
                                          const Rcpp::List& job) {
  if (critical.size() < discern::kMostScores * discern::kMostScores) {
    discern::fail("Each number of degrees of freedom needs a critical value.");
  }
  discern::Team team = discern::start(job);
  return discern::find_blocks(discern::view(z), levels, critical, team);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_trends(const Rcpp::NumericMatrix& z, const std::vector<std::size_t>& columns,
                           const Rcpp::List& job) {
  discern::Team team = discern::start(job);
  return discern::write_trends(discern::fit_trends(discern::view(z), as_columns(columns), team));
}

// Each of `splits` holds the double matrices `train` and `valid`, and the doubles `normal_scores`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_proposal(const Rcpp::NumericMatrix& z, const std::vector<std::size_t>& levels,
                             const Rcpp::List& groups, const Rcpp::List& splits, double seed,
                             const Rcpp::List& job) {
  std::vector<discern::BlockColumns> blocks(groups.size());
  for (R_xlen_t b = 0; b < groups.size(); ++b) {
    for (const std::size_t j : as_columns(groups[b])) blocks[b].add(j, levels[j]);
  }
  std::vector<discern::Fold> folds;
  for (const Rcpp::List split : splits) {
    const Rcpp::NumericVector scores = split["normal_scores"];
    folds.push_back({discern::view(split["train"]),
                     discern::view(split["valid"]),
                     {scores.begin(), static_cast<std::size_t>(scores.size())}});
  }
  discern::Team team = discern::start(job);
  const discern::ProposalFit fit =
      discern::fit_proposal(discern::view(z), blocks, folds, discern::as_seed(seed), team);
  return Rcpp::List::create(Rcpp::Named("trial") = discern::write_blocks(fit.trial),
                            Rcpp::Named("final") = discern::write_blocks(fit.final),
                            Rcpp::Named("score") = fit.score);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_proposal_log_density(const Rcpp::List& fit, const Rcpp::NumericMatrix& x,
                                              const Rcpp::List& job) {
  Rcpp::NumericVector values(Rcpp::no_init(x.nrow()));
  discern::Team team = discern::start(job);
  discern::read_proposal(fit, x.ncol()).log_density(discern::view(x), team, values.begin());
  return values;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_proposal_draws(const Rcpp::List& fit, int rows, int width, double seed,
                                        const Rcpp::List& job) {
  Rcpp::NumericMatrix draws(Rcpp::no_init(rows, width));
  discern::prefer_huge_pages(draws.begin(), draws.size());
  discern::Team team = discern::start(job);
  discern::read_proposal(fit, width).draw(rows, discern::as_seed(seed), team, draws.begin());
  return draws;
}
