#include "learn/polynomial.h"

#include <algorithm>

namespace discern {

void PolynomialModel::predict(const MatrixView& x, RowList rows, Team& /*team*/,
                              double* out) const {
  std::vector<Column> columns(features_->size());
  Column total = zero_column(rows.count);
  const Column ones(total.size(), 1);
  Column product(total.size());
  for (std::size_t k = 0; k < polynomial_.terms.size(); ++k) {
    const Column* term = &ones;
    for (const std::size_t j : polynomial_.terms[k]) {
      if (columns[j].empty()) columns[j] = (*features_)[j].evaluate(x, rows);
      if (term != &ones) multiply(*term, columns[j], product);
      term = term == &ones ? &columns[j] : &product;
    }
    add_scaled(polynomial_.coefficients[k], *term, total);
  }
  std::copy_n(total.begin(), rows.count, out);
}

std::unique_ptr<Model> PolynomialModel::part_reading(std::size_t column) const {
  std::vector<bool> reads;
  for (const Feature& feature : *features_) reads.push_back(feature.reads(column));
  Polynomial part;
  for (std::size_t k = 0; k < polynomial_.terms.size(); ++k) {
    const Term& term = polynomial_.terms[k];
    if (std::none_of(term.begin(), term.end(), [&](std::size_t j) { return reads[j]; })) continue;
    part.terms.push_back(term);
    part.coefficients.push_back(polynomial_.coefficients[k]);
  }
  return std::make_unique<PolynomialModel>(std::move(part), features_);
}

}  // namespace discern
