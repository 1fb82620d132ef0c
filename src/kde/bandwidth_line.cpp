#include "kde/bandwidth_line.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "kde/kernel_draws.h"
#include "runtime/normal.h"
#include "runtime/sort.h"
#include "runtime/span.h"

namespace discern::kde {
namespace {

constexpr double kRootPi = 1.772453850905516;
// A kernel spans 3 to 12 cells of the lattice on which it is summed, and ends 6.5 widths out,
// where its sixth derivative is below 3e-6 of its peak.
constexpr double kLeastCells = 3;
constexpr std::size_t kLags = 80;
// Rows farther out, in cells, are brought in to where cells are still whole numbers.
constexpr double kFarthestCell = 0x1p50;

// The rows and their images in the bounds, linearly binned. Runs of more than `reach` empty cells
// are cut to that length, and as many pad each end.
class Lattice {
 public:
  Lattice(const Line& line, double spacing, std::size_t reach)
      : centre_(line.centre), density_(1 / spacing), reach_(reach) {
    const std::vector<double>& x = line.values;
    const double margin = spacing * static_cast<double>(reach);
    const std::size_t low = count_up_to(x, line.lower + margin);
    const std::size_t high = count_up_to(x, line.upper - margin);
    // The images of the rows from `begin` to `end`, turned by `shift` or else mirrored in `bound`.
    const auto add_images = [&](std::size_t begin, std::size_t end, double bound, double shift) {
      std::vector<double> images(end - begin);
      std::vector<double> weights(end - begin);
      for (std::size_t k = 0; k < images.size(); ++k) {
        const std::size_t i = line.wraps ? begin + k : end - 1 - k;
        images[k] = line.wraps ? x[i] + shift : bound - (x[i] - bound);
        weights[k] = line.weights[i];
      }
      add(images, weights, false);
    };
    const double turn = line.upper - line.lower;
    add_images(line.wraps ? high : 0, line.wraps ? x.size() : low, line.lower, -turn);
    add(x, line.weights, true);
    add_images(line.wraps ? 0 : high, line.wraps ? low : x.size(), line.upper, turn);
    all.resize(place_ + 2 + reach);
  }

  struct Cell {
    std::size_t place;
    // Sums over the rows between this point and the next, of their weight w and of w^2, times the
    // shares `up` and `down` = 1 - `up` that go to the two.
    double down = 0;
    double up = 0;
    double squares = 0;
    double split = 0;  // w^2 up down
  };

  std::vector<double> all;  // The weight at each point, images included.
  std::vector<Cell> cells;  // Those that hold rows.

 private:
  // `x` is sorted, and follows all that was added before.
  void add(const std::vector<double>& x, const std::vector<double>& weights, bool are_rows) {
    const auto position = [&](std::size_t i) {
      return std::clamp((x[i] - centre_) * density_, -kFarthestCell, kFarthestCell);
    };
    for (std::size_t i = 0; i < x.size();) {
      const double start = std::max(std::floor(position(i)), start_);
      place_ += static_cast<std::size_t>(std::min(start - start_, static_cast<double>(reach_) + 2));
      start_ = start;
      Cell cell{place_};
      double up = position(i) - start;
      do {
        const double raised = weights[i] * up;
        cell.down += weights[i] - raised;
        cell.up += raised;
        cell.squares += weights[i] * weights[i];
        cell.split += raised * (weights[i] - raised);
      } while (++i < x.size() && (up = position(i) - start) < 1);
      if (all.size() < place_ + 2) all.resize(2 * place_ + 2);
      all[place_] += cell.down;
      all[place_ + 1] += cell.up;
      if (are_rows) cells.push_back(cell);
    }
  }

  double centre_;
  double density_;
  std::size_t reach_;
  // The last cell, on the line and in `all`.
  double start_ = -HUGE_VAL;
  std::size_t place_ = 0;
};

// Sums of w_i w_j phi^(r)((x_i - x_j) / g) over pairs of distinct rows, for g in units of `scale`.
class PairSums {
 public:
  PairSums(const Line& line, double scale) : line_(line), scale_(scale) {}

  double operator()(int order, double g) {
    const int level = static_cast<int>(std::floor(std::log2(g / kLeastCells) / 2));
    const double spacing = std::ldexp(1.0, 2 * level);
    const auto [entry, is_new] = histograms_.try_emplace(level);
    if (is_new) entry->second = count_lags(spacing);
    // Linear binning adds a variance of 1 / 6 of a squared cell to each row.
    const double narrowed = std::sqrt(g * g - spacing * spacing / 3);
    const double step = spacing / narrowed;
    // exp(-(k step)^2 / 2), by its recurrence.
    const double decay = std::exp(-step * step);
    double ratio = std::sqrt(decay);
    double height = standard_normal_density(0);
    double sum = 0;
    for (std::size_t k = 0; k < kLags; ++k) {
      const double u = static_cast<double>(k) * step;
      sum += entry->second[k] * height * hermite(order, u * u);
      height *= ratio;
      ratio *= decay;
    }
    return sum * std::pow(g / narrowed, order + 1);
  }

  // The estimate of |the integral of f^(r) f|, which counts each row with itself.
  double functional(int order, double g) {
    const double own = standard_normal_density(0) * hermite(order, 0) / line_.count;
    return std::fabs((*this)(order, g) + own) / std::pow(g, order + 1);
  }

 private:
  using Histogram = std::array<double, kLags>;

  static double hermite(int order, double square) {
    if (order == 0) return 1;
    return order == 4 ? (square - 6) * square + 3 : ((square - 15) * square + 45) * square - 15;
  }

  Histogram count_lags(double spacing) const {
    const Lattice lattice(line_, spacing * scale_, kLags);
    std::array<double, 2 * kLags> sides{};
    Histogram lags{};
    for (const Lattice::Cell& cell : lattice.cells) {
      const double* near = &lattice.all[cell.place - kLags];
      for (std::size_t k = 0; k < sides.size(); ++k) {
        sides[k] += cell.down * near[k] + cell.up * near[k + 1];
      }
      lags[0] -= cell.squares - 2 * cell.split;
      lags[1] -= 2 * cell.split;
    }
    lags[0] += sides[kLags];
    for (std::size_t k = 1; k < kLags; ++k) lags[k] += sides[kLags - k] + sides[kLags + k];
    return lags;
  }

  const Line& line_;
  double scale_;
  std::map<int, Histogram> histograms_;
};

// The least of `spread` and what the quartiles imply.
double reference_scale(const Line& line, double spread) {
  const std::vector<double> quartiles = line.quantiles({0.25, 0.75});
  const double from_quartiles = (quartiles[1] - quartiles[0]) / 1.349;
  return from_quartiles > 0 ? std::min(spread, from_quartiles) : spread;
}

// Solves h = (2 sqrt(pi) n psi_4(g(h)))^(-1 / 5), where the pilot is g(h) = c h^(5 / 7). The
// constant c comes from psi_4 and psi_6 under the pilots that are best for normal data.
double solve_plugin(PairSums& sums, double n, double widest) {
  constexpr double kNarrowest = 1e-8;
  const double fourth = sums.functional(4, 1.2407 * std::pow(n, -1.0 / 7));
  const double sixth = sums.functional(6, 1.2304 * std::pow(n, -1.0 / 9));
  const double coupling = 1.3573 * std::pow(fourth / sixth, 1.0 / 7);
  double h = std::pow(4 / (3 * n), 0.2);
  for (int round = 0; round < 100 && std::isnormal(coupling); ++round) {
    const double curvature = sums.functional(4, coupling * std::pow(h, 5.0 / 7));
    const double next = std::pow(2 * kRootPi * n * curvature, -0.2);
    const double previous = std::exchange(h, std::max(std::min(widest, next), kNarrowest));
    if (std::fabs(h / previous - 1) < 1e-7) break;
  }
  return h;
}

// No rule has reason to go past this many of a column's spreads.
constexpr double kWidest = 4;

}  // namespace

Line::Line(Smoothed column, double lower_bound, double upper_bound, bool is_circle)
    : Smoothed(std::move(column)), lower(lower_bound), upper(upper_bound), wraps(is_circle) {
  if (tied == 0) return;
  reflect(values.data(), values.size(), lower, upper);
  if (std::is_sorted(values.begin(), values.end())) return;
  using Entry = std::pair<double, double>;
  std::vector<Entry> entries(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) entries[i] = {values[i], weights[i]};
  sort_by(entries.data(), entries.size(), [](const Entry& entry) { return entry.first; });
  for (std::size_t i = 0; i < values.size(); ++i) std::tie(values[i], weights[i]) = entries[i];
}

double plugin_bandwidth(const Line& line, double spread) {
  const double scale = reference_scale(line, spread);
  if (!(scale > 0)) return 0;
  PairSums sums(line, scale);
  return scale * solve_plugin(sums, line.count, kWidest * line.spread / scale);
}

// The plug-in rule smooths over fine structure that its pilot cannot see. Least-squares
// cross-validation sees it but is noisy, so it is followed as far as its gain stands clear of that.
// The candidates are averaged, since the best of them would jump from one local minimum to another.
LineChoice automatic_bandwidth(const Line& line) {
  const double scale = reference_scale(line, line.local_spread);
  if (!(scale > 0)) return {0, 0};
  PairSums sums(line, scale);
  const double n = line.count;
  const double plugin = solve_plugin(sums, n, kWidest * line.spread / scale);
  if (n < 2) return {scale * plugin, 0};
  const auto criterion = [&](double h) {
    const double wide = std::sqrt(2.0) * h;
    return (sums(0, wide) + standard_normal_density(0) / n) / wide -
           2 * sums(0, h) / h / (1 - 1 / n);
  };
  const double base = criterion(plugin);
  // The standard deviation of a degenerate U-statistic, sqrt(R(f) R(K_h)) / n, up to a constant.
  const auto noise = [&](double h) {
    return std::sqrt(std::fabs(base) / (std::sqrt(2.0) * std::min(plugin, h))) / n + 1e-300;
  };
  // From a quarter of the plug-in bandwidth to twice it, in steps of 2^(1 / 6).
  constexpr int kSteps = 19;
  const auto log_factor = [](int k) { return (k - 12) * std::log(2.0) / 6; };
  std::array<double, kSteps> gains{};
  for (int k = 0; k < kSteps; ++k) gains[k] = base - criterion(plugin * std::exp(log_factor(k)));
  const double best = *std::max_element(gains.begin(), gains.end());
  double total = 0;
  double trust = 0;
  double shift = 0;
  for (int k = 0; k < kSteps; ++k) {
    const double weight = std::exp((gains[k] - best) / (noise(plugin) / 4));
    // Where the plug-in rule is right, the gain is below half the noise about nine times in ten.
    // Among tied values, what it sees is mostly how they were recorded: heaps at round numbers.
    const double belief =
        ramp(gains[k] / noise(plugin * std::exp(log_factor(k))), 0.5, 5.5) * (1 - line.tied);
    total += weight;
    trust += weight * belief;
    shift += weight * belief * log_factor(k);
  }
  return {scale * plugin * std::exp(shift / total), trust / total};
}

// A row counts for no less than this far, in nats, below its own kernel's peak, so that one stray
// row does not decide.
double leave_one_out_score(const Line& line, double bandwidth) {
  constexpr double kDepth = 10;
  constexpr std::size_t kReach = 20;
  constexpr double kCells = 4;
  const Lattice lattice(line, bandwidth / kCells, kReach);
  std::array<double, 2 * kReach + 1> kernel{};
  for (std::size_t k = 0; k < kernel.size(); ++k) {
    kernel[k] = standard_normal_density((static_cast<double>(k) - kReach) / kCells);
  }
  const double peak = kernel[kReach];
  const double floor = peak * std::exp(-kDepth) / line.count;
  double score = 0;
  for (const Lattice::Cell& cell : lattice.cells) {
    const double* near = &lattice.all[cell.place - kReach];
    double sum = -peak * cell.squares + 2 * (peak - kernel[kReach + 1]) * cell.split;
    for (std::size_t k = 0; k < kernel.size(); ++k) {
      sum += kernel[k] * (cell.down * near[k] + cell.up * near[k + 1]);
    }
    const double weight = cell.down + cell.up;
    score += weight * std::log(std::max(sum / weight, floor));
  }
  return score - std::log(bandwidth);
}

}  // namespace discern::kde
