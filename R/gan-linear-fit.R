# One linear relation, from the terms that gan-linear.R chose for it: `parents`, `levels` and `log`.

# NULL unless the terms explain the column.
fit_linear_relation <- function(values, column, terms, margins) {
  parents <- terms$parents
  present <- !is.na(values[, column])
  complete <- !is.na(rowSums(values[, unique(parents), drop = FALSE]))
  if (length(parents) == 0 || sum(present & complete) < 10) {
    return(NULL)
  }
  rows <- which(present & complete)
  rows <- values[rows[spaced_rows(length(rows), 20000)], c(parents, column), drop = FALSE]
  y <- rows[, ncol(rows)]
  terms$parents <- seq_along(parents)
  line <- fit_line(linear_terms(rows, terms), on_scale(y, terms$log))
  if (line$unexplained > loosest_relation) {
    return(NULL)
  }
  relation <- new_linear_relation(
    ncol(rows), terms$parents, line$slopes, line$intercept, margins[[column]], terms$levels,
    terms$log
  )
  miss <- abs(apply_relations(rows, list(relation))[, ncol(rows)] - y)
  holds <- mean(miss <= 1e-9 * diff(relation$range), na.rm = TRUE) > 0.98
  relation[c("column", "parents", "unexplained")] <- list(column, parents, line$unexplained)
  relation$na_follows <- all(present == complete)
  relation$exact <- holds && relation$na_follows
  if (relation$exact) {
    as_shares(relation, margins)
  } else if (all(complete[present]) && margins[[column]]$heaped < most_heaped) {
    # Far codes that two columns share, such as -999, make a line that says nothing of other rows.
    if (holds || stats::median(miss, na.rm = TRUE) <= 0.15 * stats::IQR(y)) relation
  } else if (holds) {
    replace(relation, "kind", "where_known")
  }
}

# Turns an exact relation into shares if it says that parts which are often 0 have a fixed sum.
as_shares <- function(relation, margins) {
  parts <- margins[c(relation$column, relation$parents)]
  if (relation$log || length(parts) < 3 || any(relation$slopes != -1 | !is.na(relation$levels))) {
    return(relation)
  }
  ranges <- vapply(parts, margin_range, double(2))
  # Indicators of a factor's levels have no sizes to scale.
  indicators <- length(unique(parts[[1]]$value)) <= 2
  if (indicators || parts[[1]]$heaped < 0.1 || ranges[1, 1] != 0 || any(ranges < 0)) {
    return(relation)
  }
  whole <- signif(relation$intercept, 12)
  replace(relation, c("kind", "exact", "intercept", "range"), list("shares", FALSE, whole, ranges))
}

# Least squares, refitted without the rows that it misses by far.
fit_line <- function(x, y) {
  both <- cbind(y, x)
  both <- standardise(both[stats::complete.cases(both), , drop = FALSE])
  near <- rep(TRUE, nrow(both))
  for (pass in 1:4) {
    fit <- stats::lm.fit(cbind(1, both[near, -1, drop = FALSE]), both[near, 1])
    coefficients <- replace(fit$coefficients, is.na(fit$coefficients), 0)
    miss <- abs(both[, 1] - cbind(1, both[, -1, drop = FALSE]) %*% coefficients)
    near <- miss <= 4 * stats::quantile(miss, 0.97) + 1e-12
  }
  spreads <- attr(both, "scaled:scale")
  slopes <- coefficients[-1] * spreads[1] / spreads[-1]
  # Whole slopes keep a residual on its grid: a stay in days is then the end less the start.
  rounded <- both[near, -1, drop = FALSE] %*% (round(slopes) * spreads[-1] / spreads[1])
  variance <- stats::var(fit$residuals)
  within_chance <- variance * (1 + (10 + 2 * ncol(x)) / sum(near)) + 1e-28
  if (stats::var(both[near, 1] - rounded) <= within_chance) {
    slopes <- round(slopes)
  }
  unexplained <- variance / stats::var(both[near, 1])
  list(
    slopes = unname(slopes), unexplained = if (is.finite(unexplained)) unexplained else 1,
    intercept = mean((y - x %*% slopes)[stats::complete.cases(x, y)][near])
  )
}

on_scale <- function(x, log) {
  if (log) log(replace(x, x <= 0, NA)) else x
}

linear_terms <- function(values, terms) {
  term <- function(parent, level) {
    x <- values[, parent]
    if (is.na(level)) on_scale(x, terms$log) else as.double(x == level)
  }
  matrix(unlist(Map(term, terms$parents, terms$levels)), nrow(values))
}
