# The rows on which fit_mixture() searches, and what it measures on them first.

# The `schema` and `values` of the rows that hold something, with their `weights` and `cluster`.
read_mixture_table <- function(x, na.rm, weights, cluster) {
  check_flag(na.rm)
  design <- read_design(x, weights, cluster)
  table <- read_table(design$x, "x", min_rows = 2)
  table$weights <- design$weights
  table$cluster <- design$cluster
  check_numeric_schema(table$schema)
  check_no_infinity(table$values, table$schema, "x")
  table$has_gaps <- anyNA(table$values)
  if (table$has_gaps) {
    missing <- rowSums(is.na(table$values))
    table <- mixture_rows(table, which(missing < if (na.rm) 1 else ncol(table$values)))
    check_row_count(nrow(table$values), 2, "x", if (na.rm) "complete row" else "observed row")
    table <- mixture_rows(table, order(gap_patterns(table$values)))
  }
  table
}

check_numeric_schema <- function(schema) {
  labelled <- is_discrete(schema)
  if (any(labelled)) {
    abort(
      "`x` must hold only numbers or dates, but has labels or logicals in ",
      name_columns(schema$names[labelled]), ". fit_classifier_density() takes those."
    )
  }
  check_limit(length(labelled), limits$mixture_columns, "`x` has", "columns")
}

mixture_rows <- function(table, rows) {
  table$values <- table$values[rows, , drop = FALSE]
  table$weights <- table$weights[rows]
  table$cluster <- table$cluster[rows]
  table
}

# A number for each row that is equal where rows lack the same columns.
gap_patterns <- function(values) {
  drop(is.na(values) %*% log(seq_len(ncol(values)) + pi))
}

# About `size` rows, and those with each column's extremes, so that a far outlier gets its own
# component. They are sorted, so that the order in which they came cannot tip the search.
search_rows <- function(table, size) {
  rows <- nrow(table$values)
  if (rows > size) {
    weights <- table$weights
    i <- seq_len(size)
    # One from each stretch of the table, at an offset that follows no period.
    taken <- ceiling((i - (i^2 * sqrt(2)) %% 1) * rows / size)
    if (!is.null(weights)) {
      sample <- priority_sample(weights, size)
      taken <- sample$items
      table$weights[taken] <- sample$weights * sum(weights)
    }
    table <- mixture_rows(table, unique(c(taken, core_extreme_rows(table$values))))
  }
  keys <- lapply(seq_len(ncol(table$values)), function(j) table$values[, j])
  if (table$has_gaps) keys <- c(list(gap_patterns(table$values)), keys)
  mixture_rows(table, do.call(order, c(keys, method = "radix")))
}

# What each row counts for, or nothing if all count for 1. The total is Kish's effective sample
# size, where two rows of a unit have the given `correlation`.
effective_weights <- function(weights, units, correlation) {
  rows <- length(units)
  if (is.null(weights) && max(units) == rows) {
    return(double())
  }
  if (is.null(weights)) weights <- rep(1, rows)
  squares <- correlation * sum(rowsum(weights, units)^2) + (1 - correlation) * sum(weights^2)
  # Two rows are the least that show a spread.
  weights * max(sum(weights) / squares, 2 / sum(weights))
}

# The greatest intraclass correlation of a column's ranks, by the analysis of variance. One column
# that is alike within units is enough to pass them off as components.
unit_correlation <- function(values, units) {
  correlations <- apply(values, 2, function(column) {
    ranks <- rank(column, na.last = NA)
    groups <- number_groups(units[!is.na(column)])
    means <- rowsum(ranks, groups) / tabulate(groups)
    1 - sum((ranks - means[groups])^2) / (length(ranks) - length(means)) / stats::var(ranks)
  })
  max(0, correlations[is.finite(correlations)])
}

# Each column's centre, scale and blur (see src/mixture/mixture_data.h). The scale comes from the
# gaps between values, so neither outliers nor the distance between clusters inflate it. The blur is
# that of rounding to the column's grid or, for the share of rows on point masses or ties, to its
# typical gap.
column_scales <- function(x, schema, units) {
  measures <- vapply(seq_len(ncol(x)), function(j) {
    sorted <- sort.int(x[, j], method = "radix")
    gaps <- diff(sorted)
    gaps <- gaps[gaps > 8 * .Machine$double.eps * abs(sorted[-1])]
    if (length(gaps) == 0) {
      return(rep(NA_real_, 4))
    }
    gap <- stats::median(gaps)
    reach <- sorted[length(sorted)] - sorted[1]
    # Squares of scaled values must not overflow.
    scale <- max(gap * length(gaps), 1e-60 * reach)
    rounding <- 0
    # Without ties there is nothing to collapse onto.
    if (length(gaps) < length(sorted) - 1) {
      profile <- profile_column(x[, j], units = units, margin = FALSE)
      tied <- max(mass_share(profile), 1 - length(gaps) / (min(length(sorted), max(units)) - 1))
      rounding <- max(min(profile$grid[["step"]], gap), sqrt(tied) * gap)
    }
    c(sorted[ceiling(length(sorted) / 2)], scale, (rounding / scale)^2 / 12 + least_blur, reach)
  }, double(4))
  constant <- is.na(measures[1, ])
  if (any(constant)) {
    abort(
      "`x` is constant", if (anyNA(x[, constant])) " or missing", " in ",
      name_columns(schema$names[constant]), ", so it has no density. Drop what is constant."
    )
  }
  extreme <- measures[4, ] > 1e300 | measures[2, ] < 1e-300
  if (any(extreme)) {
    abort(
      "The spread of ", name_columns(schema$names[extreme]),
      " of `x` must be between 1e-300 and 1e300. Change the units."
    )
  }
  list(centres = measures[1, ], scales = measures[2, ], blurs = measures[3, ])
}

# The variance across collinear columns, in their scale: well above the rounding of a covariance.
least_blur <- 1e-10
