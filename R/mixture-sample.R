# The rows on which fit_mixture() searches, and what it measures on them first.

# About `size` rows: one from each stretch of the table, at an offset that follows no period, and
# those with each column's extremes, so that a far outlier gets its own component.
search_rows <- function(x, size) {
  if (nrow(x) <= size) {
    return(x)
  }
  i <- seq_len(size)
  spread <- ceiling((i - (i^2 * sqrt(2)) %% 1) * nrow(x) / size)
  x[sort(unique(c(spread, core_extreme_rows(x)))), , drop = FALSE]
}

# Each column's centre, scale and blur (see src/mixture/mixture_data.h). The scale comes from the
# gaps between values, so neither outliers nor the distance between clusters inflate it.
column_scales <- function(x, schema) {
  measures <- vapply(seq_len(ncol(x)), function(j) {
    sorted <- sort.int(x[, j], method = "radix")
    gaps <- diff(sorted)
    gaps <- gaps[gaps > 8 * .Machine$double.eps * abs(sorted[-1])]
    tied <- 1 - length(gaps) / (nrow(x) - 1)
    scale <- stats::median(gaps) * length(gaps)
    # Squares of scaled values must not overflow.
    reach <- sorted[nrow(x)] - sorted[1]
    blur <- tied / (12 * length(gaps)^2) + 1e-10
    c(sorted[ceiling(nrow(x) / 2)], max(scale, 1e-60 * reach), blur, reach)
  }, double(4))
  constant <- is.na(measures[2, ])
  if (any(constant)) {
    abort(
      "`x` is constant in ", name_columns(schema$names[constant]),
      ", so it has no density. Drop what is constant."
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

# How often a typical row is repeated, as after resampling or a join. Copies would pass for tight
# clusters. Equal rows are taken for copies, and not for coincidences of discrete values, if two
# unrelated columns each tell nearly all of the distinct rows apart.
copies_per_row <- function(x) {
  counts <- tabulate(core_first_equal_rows(x, new_job("Looking for copies")), nrow(x))
  distinct <- x[counts > 0, , drop = FALSE]
  if (nrow(distinct) == nrow(x) || nrow(distinct) < 20) {
    return(1)
  }
  is_key <- apply(distinct, 2, function(column) mean(duplicated(column)) < 0.2)
  keys <- distinct[, utils::head(which(is_key), 10), drop = FALSE]
  if (ncol(keys) < 2 || min(abs(stats::cor(keys, method = "spearman"))) > 0.9999) {
    return(1)
  }
  counts <- counts[counts > 0]
  mean(pmin(counts, 5 * stats::median(counts)))
}
