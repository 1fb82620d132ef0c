# A pool holds a generator's candidates from one round to the next, so that none is scored by a
# round twice. It is a list of batches: the candidates `x`, and their `log_weights` after so many
# `rounds`.

# Brings the weights up to date, and adds candidates until the pool is worth about `rows` corrected
# draws. It holds at least `least`, and otherwise at most 8 a draw and about so many `cells`.
fill_pool <- function(pool, correction, generator, rows, least = 0, cells = 4e6) {
  rounds <- correction$rounds
  cost <- if (length(rounds) > 0) rounds[[length(rounds)]]$cost else 1
  size <- max(least, min(rows * cost, 8 * rows, cells / generator$width + 10000))
  if (pool_size(pool) < 0.9 * size || pool_size(pool) < least) {
    pool <- c(pool, map_candidates(generator, size - pool_size(pool), function(x) {
      list(x = x, log_weights = first_log_weights(generator, x), rounds = 0)
    }))
  }
  lapply(pool, function(batch) {
    later <- rounds[seq_along(rounds) > batch$rounds]
    batch$log_weights <- apply_rounds(later, batch$x, batch$log_weights)
    batch$rounds <- length(rounds)
    batch
  })
}

pool_log_weights <- function(pool) {
  unlist(lapply(pool, .subset2, "log_weights"))
}

pool_size <- function(pool) {
  sum(lengths(lapply(pool, .subset2, "log_weights")))
}

# About `n` rows in proportion to their weights, by systematic resampling. They can repeat.
resample <- function(pool, n) {
  log_weights <- pool_log_weights(pool)
  top <- max(log_weights)
  share <- n / sum(exp(log_weights - top))
  core_stack_rows(lapply(pool, function(batch) {
    batch$x[systematic_rows(exp(batch$log_weights - top) * share), , drop = FALSE]
  }))
}

# Row numbers, each as often as `expected` on average, and less than once more or fewer.
systematic_rows <- function(expected) {
  rep.int(seq_along(expected), diff(floor(c(0, cumsum(expected)) + stats::runif(1))))
}
