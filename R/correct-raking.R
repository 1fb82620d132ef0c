# Thinning by a classifier's odds moves the margins, since no classifier is exact. Raking (iterative
# proportional fitting) multiplies the weights by a factor for each column until the weighted
# candidates have the real rows' margins again. See src/correct/raking.h.
#
# A raking holds, for each column, its `knots` and its `factors`: one at each knot, and one for NA.

# Corrected draws for each real row. The raking's own error is then 0.4 of the data's.
raking_draws <- 6
# The most cells of candidates, which take 24 bytes each while they are raked.
raking_cells <- 1e7

# `real` and `limits` are as in fit_correction(), and `pool` holds candidates to start with.
add_raking <- function(correction, generator, real,
                       limits = list(most_candidates = max_candidates, lost_mass = 0.002),
                       pool = list()) {
  rows <- effective_count(real$weights, nrow(real$values))
  pool <- fill_pool(
    pool, correction, generator, max(raking_draws * rows, 5000), cells = raking_cells
  )
  # The knots come from draws, so that no real value is stored.
  draws <- resample(pool, 5000)
  labels <- label_counts(real$schema)
  knots <- lapply(seq_along(labels), function(j) {
    if (labels[j] > 0) as.double(seq_len(labels[j])) else raking_knots(draws[, j], rows)
  })
  weights <- if (is.null(real$weights)) rep(1, nrow(real$values)) else real$weights
  raked <- core_rake(
    core_stack_rows(lapply(pool, .subset2, "x")), pool_log_weights(pool), real$values, weights,
    knots, limits, new_job("Raking")
  )
  correction$raking <- c(list(knots = knots), raked[c("factors", "cap", "cost")])
  correction$log_normaliser <- raked$log_normaliser
  correction
}

# About rows^(1/3) quantiles, as for a histogram, and more in the tails, which decide a mean. A
# value that recurs often has knots beside it too, and so a factor of its own.
raking_knots <- function(draws, rows) {
  sorted <- sort(draws[is.finite(draws)])
  if (length(sorted) == 0) {
    return(0)
  }
  pieces <- ceiling(rows^(1 / 3))
  tails <- 4^-(1:3) / pieces
  tails <- tails[tails * rows >= 10]
  knots <- sorted[round(1 + c(0:pieces / pieces, tails, 1 - tails) * (length(sorted) - 1))]
  runs <- rle(sorted)
  common <- which(runs$lengths > 1 & runs$lengths > length(sorted) / (4 * pieces))
  beside <- pmin(pmax(c(common - 1, common, common + 1), 1), length(runs$values))
  sort(unique(c(knots, runs$values[beside])))
}

# The log of the product of each row's factors.
raking_terms <- function(raking, x) {
  core_raking_terms(raking, x, new_job("Raking"))
}
