#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "density/cholesky.h"
#include "density/latent_classes.h"
#include "simd/kernels.h"

namespace discern {
namespace {

constexpr std::size_t kMostSteps = 40;
// EM stops once a step gains less than this for each row.
constexpr double kLeastGain = 1e-3;
// A class with fewer rows is dropped.
constexpr double kLeastRows = 0.5;
// These keep a covariance invertible when columns are collinear or constant within a class.
constexpr double kLeastVariance = 1e-12;
constexpr double kRidge = 1e-8;

// The upper triangle of a symmetric, column-major matrix.
struct Symmetric {
  explicit Symmetric(std::size_t dim) : dim(dim), cells(dim * dim) {}

  double& operator()(std::size_t b, std::size_t a) { return cells[a * dim + b]; }
  double operator()(std::size_t b, std::size_t a) const { return cells[a * dim + b]; }

  // Becomes keep * this + add * other.
  void blend(double keep, const Symmetric& other, double add) {
    for (std::size_t i = 0; i < cells.size(); ++i)
      cells[i] = keep * cells[i] + add * other.cells[i];
  }

  // Becomes its correlation matrix, and returns the logarithms of the variances.
  std::vector<double> standardise() {
    std::vector<double> scales(dim);
    for (std::size_t a = 0; a < dim; ++a) {
      scales[a] = 1 / std::sqrt(std::max((*this)(a, a), kLeastVariance));
      for (std::size_t b = 0; b < a; ++b) (*this)(b, a) *= scales[a] * scales[b];
      (*this)(a, a) = 1;
    }
    for (double& scale : scales) scale = -2 * std::log(scale);
    return scales;
  }

  std::size_t dim;
  std::vector<double> cells;
};

// Sums over rows, weighted by each class's share. Numbers are measured from the class's centre.
class Sums {
 public:
  Sums(std::vector<double> centres, std::size_t classes, std::size_t labels)
      : dim_(centres.size() / classes),
        labels_(labels),
        centres_(std::move(centres)),
        counts_(classes),
        totals_(classes * dim_),
        products_(classes, Symmetric(dim_)),
        runs_(round_up(classes, kClassRun) * labels) {}

  void add(const ClassRows& rows, ClassPosterior::Workspace& workspace) {
    for (std::size_t k = 0; k < counts_.size(); ++k) {
      double* shares = &workspace.shares[k * rows.padded];
      std::fill(shares + rows.count, shares + rows.padded, 0);
      counts_[k] += simd::kernels().mixture.add_full_moments(
          rows.block(), shares, centres_.data() + k * dim_, workspace.scratch.data(),
          totals_.data() + k * dim_, products_[k].cells.data());
    }
    for (std::size_t first = 0; labels_ > 0 && first < counts_.size(); first += kClassRun) {
      add_labels(rows, &workspace.shares[first * rows.padded], &runs_[first * labels_]);
    }
  }

  LatentClasses maximise(const Shrinkage& shrinkage, const std::vector<double>& frequencies) const {
    LatentClasses model;
    model.numbers.dim = dim_;
    model.numbers.diagonal = false;
    std::vector<double> counts;
    std::vector<Symmetric> scatters;
    for (std::size_t k = 0; k < counts_.size(); ++k) {
      if (counts_[k] < kLeastRows) continue;
      counts.push_back(counts_[k]);
      scatters.push_back(scatter(k));
      for (std::size_t a = k * dim_; a < (k + 1) * dim_; ++a) {
        model.numbers.means.push_back(centres_[a] + totals_[a] / counts_[k]);
      }
      for (std::size_t l = 0; l < labels_; ++l) {
        const double seen = runs_[(k / kClassRun * labels_ + l) * kClassRun + k % kClassRun];
        model.log_tables.push_back((seen + shrinkage.labels * frequencies[l]) /
                                   (counts_[k] + shrinkage.labels));
      }
    }
    simd::kernels().math.log(model.log_tables.data(), model.log_tables.size());
    const double rows = std::accumulate(counts.begin(), counts.end(), 0.0);
    for (const double count : counts) model.numbers.weights.push_back(count / rows);
    model.numbers.factors = shrunken_factors(std::move(scatters), counts, shrinkage);
    return model;
  }

 private:
  static void add_labels(const ClassRows& rows, const double* shares, double* __restrict run) {
    const std::uint32_t* label = rows.labels.data();
    for (std::size_t i = 0; i < rows.count; ++i) {
      std::array<double, kClassRun> row;
      DISCERN_UNROLL
      for (std::size_t k = 0; k < kClassRun; ++k) row[k] = shares[k * rows.padded + i];
      for (std::size_t c = 0; c < rows.label_columns; ++c, ++label) {
        double* counts = run + *label * kClassRun;
        DISCERN_UNROLL
        for (std::size_t k = 0; k < kClassRun; ++k) counts[k] += row[k];
      }
    }
  }

  Symmetric scatter(std::size_t k) const {
    Symmetric result = products_[k];
    const double* total = totals_.data() + k * dim_;
    for (std::size_t a = 0; a < dim_; ++a) {
      for (std::size_t b = 0; b <= a; ++b) result(b, a) -= total[a] * total[b] / counts_[k];
    }
    return result;
  }

  // Variances and correlations shrink apart, so that a class can be thin in a column, as on a spike
  // of zeros, and still borrow the correlations of the others.
  std::vector<double> shrunken_factors(std::vector<Symmetric> matrices,
                                       const std::vector<double>& counts,
                                       const Shrinkage& shrinkage) const {
    const double rows = std::accumulate(counts.begin(), counts.end(), 0.0);
    Symmetric pooled(dim_);
    for (const Symmetric& matrix : matrices) pooled.blend(1, matrix, 1 / rows);

    Symmetric usual(dim_);
    std::vector<double> usual_log_variances(dim_);
    std::vector<std::vector<double>> log_variances;
    for (std::size_t k = 0; k < counts.size(); ++k) {
      // A sliver of the pooled covariance stops a class from collapsing onto a few rows.
      matrices[k].blend(1 / counts[k], pooled, shrinkage.sliver / (counts[k] * (counts[k] + 1)));
      log_variances.push_back(matrices[k].standardise());
      usual.blend(1, matrices[k], counts[k] / (rows + shrinkage.pooled));
      for (std::size_t a = 0; a < dim_; ++a) {
        usual_log_variances[a] += counts[k] / rows * log_variances[k][a];
      }
    }
    for (std::size_t a = 0; a < dim_; ++a) usual(a, a) = 1;

    std::vector<double> factors;
    for (std::size_t k = 0; k < counts.size(); ++k) {
      const double own = counts.size() > 1 ? counts[k] / (counts[k] + shrinkage.correlations) : 0;
      matrices[k].blend(own, usual, 1 - own);
      for (std::size_t a = 0; a < dim_; ++a) matrices[k](a, a) += kRidge;
      factorise(matrices[k].cells.data(), dim_);
      const double prior = shrinkage.variances;
      const double widening = std::log1p(shrinkage.widening / (counts[k] + 1));
      for (std::size_t a = 0; a < dim_; ++a) {
        const double log_variance =
            (counts[k] * log_variances[k][a] + prior * usual_log_variances[a]) /
            (counts[k] + prior);
        const double sd = std::exp((log_variance + widening) / 2);
        for (std::size_t b = 0; b < dim_; ++b) factors.push_back(matrices[k](b, a) * sd);
      }
    }
    return factors;
  }

  std::size_t dim_;
  std::size_t labels_;
  std::vector<double> centres_;
  std::vector<double> counts_;
  std::vector<double> totals_;
  std::vector<Symmetric> products_;
  std::vector<double> runs_;
};

// With half a row added to each label.
std::vector<double> label_frequencies(const std::vector<ClassRows>& rows, std::size_t count,
                                      const std::vector<std::size_t>& levels) {
  std::vector<double> frequencies(std::accumulate(levels.begin(), levels.end(), std::size_t{0}),
                                  0.5);
  for (const ClassRows& part : rows) {
    for (const std::uint32_t label : part.labels) ++frequencies[label];
  }
  std::size_t label = 0;
  for (const std::size_t size : levels) {
    const double total = static_cast<double>(count) + 0.5 * static_cast<double>(size);
    for (std::size_t l = 0; l < size; ++l) frequencies[label++] /= total;
  }
  return frequencies;
}

// Narrow classes about rows that are drawn at random.
LatentClasses random_start(const std::vector<ClassRows>& rows, std::size_t count,
                           std::size_t classes, const std::vector<double>& frequencies,
                           Random& random) {
  constexpr double kSd = 0.7;
  const std::size_t dim = rows.front().dim;
  LatentClasses model;
  model.numbers = {dim, false, std::vector<double>(classes, 1.0), {}, {}};
  for (std::size_t k = 0; k < classes; ++k) {
    const std::size_t row = random.below(count);
    const ClassRows& part = rows[row / ClassRows::kRows];
    const std::size_t i = row % ClassRows::kRows;
    for (std::size_t a = 0; a < dim; ++a) {
      model.numbers.means.push_back(part.numbers[a * part.padded + i]);
      for (std::size_t b = 0; b < dim; ++b) model.numbers.factors.push_back(a == b ? kSd : 0);
    }
    std::vector<double> table = frequencies;
    for (std::size_t c = 0; c < part.label_columns; ++c) {
      table[part.labels[i * part.label_columns + c]] += 3;
    }
    for (const double share : table) model.log_tables.push_back(std::log(share));
  }
  return model;
}

}  // namespace

std::vector<LatentClasses> fit_latent_classes(const std::vector<ClassRows>& rows,
                                              std::size_t classes,
                                              const std::vector<Shrinkage>& shrinkages,
                                              const std::vector<std::size_t>& levels,
                                              Random& random, Team& team) {
  const std::size_t count = (rows.size() - 1) * ClassRows::kRows + rows.back().count;
  const std::vector<double> frequencies = label_frequencies(rows, count, levels);
  LatentClasses model = random_start(rows, count, classes, frequencies, random);
  ClassPosterior::Workspace workspace;
  // Widening at every step would compound, and merge the classes.
  Shrinkage unwidened = shrinkages.front();
  unwidened.widening = 0;
  double previous = 0;
  for (std::size_t step = 1;; ++step) {
    const ClassPosterior posterior(model);
    Sums sums(model.numbers.means, model.size(), frequencies.size());
    double total = 0;
    for (const ClassRows& part : rows) {
      team.poll();
      posterior.evaluate(part, workspace);
      total += std::accumulate(workspace.log_densities.data(),
                               workspace.log_densities.data() + part.count, 0.0);
      sums.add(part, workspace);
    }
    const bool settled = step > 8 && total - previous < kLeastGain * static_cast<double>(count);
    if (settled || step == kMostSteps || classes == 1) {
      std::vector<LatentClasses> models;
      models.reserve(shrinkages.size());
      for (const Shrinkage& shrinkage : shrinkages) {
        team.poll();
        models.push_back(sums.maximise(shrinkage, frequencies));
      }
      return models;
    }
    previous = total;
    model = sums.maximise(unwidened, frequencies);
  }
}

}  // namespace discern
