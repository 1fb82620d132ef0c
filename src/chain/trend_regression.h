#pragma once

// The trends of one column. Its residuals are taken to follow Student's t, so that outliers can
// neither make a trend nor hide one.

#include <cstddef>
#include <vector>

#include "chain/trend_basis.h"

namespace discern {

class TrendRegression {
 public:
  // A curve in the first `size` of its parent's basis.
  struct Term {
    std::size_t parent;
    bool scales;
    std::size_t size = 0;
    TrendCurve values{};
  };

  // `bases` has one for each possible parent, and must outlive this.
  TrendRegression(Span<double> column, const std::vector<TrendBasis>& bases);

  const std::vector<std::size_t>& parents() const { return parents_; }
  const std::vector<Term>& terms() const { return terms_; }
  // The log-likelihood, with the residuals' own distribution, less the cost of the terms.
  double score() const { return score_; }

  // Adds the parent, or drops it if it is one, and fits again.
  void toggle(std::size_t parent);
  // The other columns whose trends stand out from chance, the strongest first.
  std::vector<std::size_t> likely_parents(std::size_t own) const;

 private:
  struct Growth {
    std::size_t size;
    double gain;
  };

  template <typename F>
  std::vector<double> by_row(const F& f) const;
  std::vector<double> derivatives(bool scales) const;
  Growth best_growth(const Term& term, const std::vector<double>& derivatives) const;
  bool grow(bool scales);
  void move(Term& term, const TrendCurve& step, double factor);
  void refit_shifts();
  void refit_scales();
  void settle();

  const std::vector<TrendBasis>* bases_;
  std::vector<double> residuals_;
  std::vector<double> log_scales_;
  std::vector<std::size_t> parents_;
  // A shift and a scale for each parent. Either may have size 0.
  std::vector<Term> terms_;
  double score_ = 0;
};

}  // namespace discern
