#include "gan/relations.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace discern::gan {
namespace {

constexpr double kOutOfRange = std::numeric_limits<double>::infinity();

double on_scale(const Relation& relation, double x) {
  if (!relation.log) return x;
  return x > 0 ? std::log(x) : std::numeric_limits<double>::quiet_NaN();
}

std::vector<double> linear_part(const Relation& relation, Table table) {
  std::vector<double> total(table.rows);
  for (std::size_t k = 0; k < relation.parents.size(); ++k) {
    const double* x = table.column(relation.parents[k]);
    const double slope = relation.slopes[k];
    const double level = relation.levels[k];
    if (std::isnan(level)) {
      for (std::size_t i = 0; i < table.rows; ++i) total[i] += slope * on_scale(relation, x[i]);
    } else {
      for (std::size_t i = 0; i < table.rows; ++i) {
        total[i] += std::isnan(x[i]) ? x[i] : slope * static_cast<double>(x[i] == level);
      }
    }
  }
  return total;
}

bool lacks_parent(const Relation& relation, Table table, std::size_t row) {
  return std::any_of(relation.parents.begin(), relation.parents.end(),
                     [&](std::size_t j) { return std::isnan(table.column(j)[row]); });
}

void restore_linear(const Relation& relation, bool clamp, Table table) {
  const bool mend = relation.kind == Relation::Kind::kWhereKnown;
  const bool exact = relation.exact || mend;
  const bool may_be_na = exact || relation.na_follows || clamp;
  const std::vector<double> part = linear_part(relation, table);
  double* column = table.column(relation.column);
  for (std::size_t i = 0; i < table.rows; ++i) {
    const double rest = exact ? relation.intercept : column[i];
    double x = part[i] + rest;
    // A parent has no logarithm, or is NA though the residual is not.
    if (std::isnan(x) && !std::isnan(rest) && !(may_be_na && lacks_parent(relation, table, i))) {
      x = kOutOfRange;
    }
    x = relation.grid(relation.log ? std::exp(x) : x);
    if (clamp) x = std::min(std::max(x, relation.ranges[0].low), relation.ranges[0].high);
    if (!mend || !std::isnan(x + column[i])) column[i] = x;
  }
}

void restore_shares(const Relation& relation, bool clamp, Table table) {
  std::vector<double*> columns{table.column(relation.column)};
  for (const std::size_t j : relation.parents) columns.push_back(table.column(j));
  std::vector<double> parts(columns.size());
  for (std::size_t i = 0; i < table.rows; ++i) {
    double sum = 0;
    for (const double* column : columns) sum += column[i];
    if (std::isnan(sum)) continue;
    double rounding = relation.intercept;
    for (std::size_t k = 0; k < parts.size(); ++k) {
      parts[k] = relation.grid(columns[k][i] / sum * relation.intercept);
      rounding -= parts[k];
    }
    if (relation.grid.step > 0) {
      double& largest = *std::max_element(parts.begin(), parts.end());
      largest = relation.grid(largest + rounding);
    }
    bool fits = sum > 0;
    for (std::size_t k = 0; k < parts.size(); ++k) fits &= !relation.ranges[k].excludes(parts[k]);
    if (fits) {
      for (std::size_t k = 0; k < parts.size(); ++k) columns[k][i] = parts[k];
    } else if (!clamp) {
      columns[0][i] = kOutOfRange;
    }
  }
}

void restore_lookup(const Relation& relation, Table table) {
  double* column = table.column(relation.column);
  if (relation.parents.empty()) {
    std::fill_n(column, table.rows, relation.values[0]);
    return;
  }
  const double* key = table.column(relation.parents[0]);
  for (std::size_t i = 0; i < table.rows; ++i) {
    column[i] = relation.values[count_passed(relation.breaks, key[i])];
  }
}

}  // namespace

void remove(const Relation& relation, Table table) {
  const std::vector<double> part = linear_part(relation, table);
  // Rounding error must not split a residual's ties.
  const double scale = relation.log ? 0 : 1e6 * relation.grid.scale;
  double* column = table.column(relation.column);
  for (std::size_t i = 0; i < table.rows; ++i) {
    double residual = on_scale(relation, column[i]) - part[i];
    // The rare row that has no logarithm is put on the line.
    if (std::isnan(residual) && !std::isnan(column[i])) residual = relation.intercept;
    column[i] = scale > 0 ? std::rint(residual * scale) / scale : residual;
  }
}

void restore(const Relation& relation, bool clamp, Table table) {
  if (relation.kind == Relation::Kind::kLookup) {
    restore_lookup(relation, table);
  } else if (relation.kind == Relation::Kind::kShares) {
    restore_shares(relation, clamp, table);
  } else {
    restore_linear(relation, clamp, table);
  }
}

}  // namespace discern::gan
