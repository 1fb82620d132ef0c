# A pool holds base draws of a tilted density from one round to the next, so that no draw is scored
# by a round twice. It is a list of batches: the draws `x`, and their `log_weights` after so many
# `rounds`.

# Brings the weights up to date, and adds draws until the pool is worth about `rows` draws of the
# density, within a budget. A round's `cost` is the mean square of its normalised weights, which is
# the ratio of the two.
fill_pool <- function(pool, fit, rows, least = 0) {
  cost <- if (length(fit$rounds) > 0) last_round(fit)$cost else 2
  size <- max(least, min(rows * cost, 8 * rows, 4e6 / dimension(fit) + 10000))
  if (pool_size(pool) < 0.9 * size) {
    pool <- c(pool, map_base_draws(fit, size - pool_size(pool), function(x) {
      list(x = x, log_weights = first_log_weights(fit, x), rounds = 0)
    }))
  }
  lapply(pool, function(batch) {
    later <- fit$rounds[seq_along(fit$rounds) > batch$rounds]
    batch$log_weights <- log_weights(fit, batch$x, batch$log_weights, later)
    batch$rounds <- length(fit$rounds)
    batch
  })
}

pool_size <- function(pool) {
  sum(lengths(lapply(pool, .subset2, "log_weights")))
}

# About `n` rows from close to the density, by systematic resampling; they can repeat.
resample <- function(pool, n, fit) {
  share <- n / pool_size(pool)
  core_stack_rows(lapply(pool, function(batch) {
    expected <- exp(batch$log_weights - fit$log_normaliser) * share
    counts <- diff(floor(c(0, cumsum(expected)) + stats::runif(1)))
    batch$x[rep(seq_along(counts), counts), , drop = FALSE]
  }))
}
