#include "mixture/mixture_prior.h"

#include <algorithm>
#include <cmath>

#include "linalg/cholesky.h"

namespace discern {
namespace {

// A class with fewer rows is dropped.
constexpr double kLeastRows = 0.5;
// These keep a covariance invertible when columns are collinear or constant within a class.
constexpr double kLeastVariance = 1e-12;
constexpr double kRidge = 1e-8;
// The log variance past which no class is widened. A margin's tails fall as a power that is divided
// by the variance, so a wider class would make absurd draws.
constexpr double kMostWidened = 0.5;

// The upper triangle of a symmetric, column-major matrix.
struct Symmetric {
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
    simd::kernels().math.log(scales.data(), dim);
    for (double& scale : scales) scale *= -2;
    return scales;
  }

  std::size_t dim;
  std::vector<double> cells;
};

// Variances and correlations shrink apart, so that a class can be thin in a column, as on a spike
// of zeros, and still borrow the correlations of the others.
std::vector<double> shrunken_factors(const std::vector<const Moments*>& classes, double rows,
                                     const Shrinkage& shrinkage) {
  const std::size_t dim = classes.front()->mean.size();
  Symmetric pooled{dim, std::vector<double>(dim * dim)};
  Symmetric usual = pooled;
  std::vector<Symmetric> matrices;
  for (const Moments* moments : classes) {
    matrices.push_back({dim, moments->covariance});
    pooled.blend(1, matrices.back(), moments->count / rows);
  }

  std::vector<double> usual_log_variances(dim);
  std::vector<std::vector<double>> log_variances;
  for (std::size_t k = 0; k < classes.size(); ++k) {
    const double count = classes[k]->count;
    // A sliver of the pooled covariance stops a class from collapsing onto a few rows.
    matrices[k].blend(1, pooled, shrinkage.sliver / (count * (count + 1)));
    log_variances.push_back(matrices[k].standardise());
    usual.blend(1, matrices[k], count / (rows + shrinkage.pooled));
    for (std::size_t a = 0; a < dim; ++a)
      usual_log_variances[a] += count / rows * log_variances[k][a];
  }
  for (std::size_t a = 0; a < dim; ++a) usual(a, a) = 1;

  std::vector<double> factors(classes.size() * dim * dim);
  for (std::size_t k = 0; k < classes.size(); ++k) {
    const double count = classes[k]->count;
    const double own = classes.size() > 1 ? count / (count + shrinkage.correlations) : 0;
    matrices[k].blend(own, usual, 1 - own);
    for (std::size_t a = 0; a < dim; ++a) matrices[k](a, a) += kRidge;
    factorise(matrices[k].cells.data(), dim);
    const double widening = std::log1p(shrinkage.widening / (count + 1));
    std::vector<double>& sds = log_variances[k];
    for (std::size_t a = 0; a < dim; ++a) {
      const double pull = shrinkage.variances / (count + shrinkage.variances);
      const double shrunken = sds[a] + pull * (usual_log_variances[a] - sds[a]);
      sds[a] = std::min(shrunken + widening, std::max(shrunken, kMostWidened)) / 2;
    }
    simd::kernels().math.exp(sds.data(), dim);
    for (std::size_t a = 0; a < dim; ++a) {
      double* const column = &factors[(k * dim + a) * dim];
      for (std::size_t b = 0; b <= a; ++b) column[b] = matrices[k](b, a) * sds[a];
    }
  }
  return factors;
}

std::vector<double> shrunken_table(const std::vector<const Moments*>& classes, double prior,
                                   const std::vector<double>& frequencies) {
  const std::size_t width = table_width(classes.size());
  std::vector<double> table(frequencies.size() * width, 1.0);
  for (std::size_t k = 0; k < classes.size(); ++k) {
    const double inverse = 1 / (classes[k]->count + prior);
    for (std::size_t l = 0; l < frequencies.size(); ++l) {
      table[l * width + k] = (classes[k]->label_counts[l] + prior * frequencies[l]) * inverse;
    }
  }
  simd::kernels().math.log(table.data(), table.size());
  return table;
}

}  // namespace

Mixture shrunken_classes(const std::vector<Moments>& moments, const Shrinkage& shrinkage,
                         const std::vector<double>& frequencies) {
  std::vector<const Moments*> classes;
  double total = 0;
  for (const Moments& one : moments) {
    if (one.count < kLeastRows) continue;
    classes.push_back(&one);
    total += one.count;
  }
  Mixture mixture{classes.front()->mean.size(), false, {}, {}, {}};
  for (const Moments* one : classes) {
    mixture.weights.push_back(one->count / total);
    mixture.means.insert(mixture.means.end(), one->mean.begin(), one->mean.end());
  }
  mixture.factors = shrunken_factors(classes, total, shrinkage);
  mixture.log_table = shrunken_table(classes, shrinkage.labels, frequencies);
  return mixture;
}

}  // namespace discern
