# The odds corrector. If d tells real rows from a generator's, then the generator's density times
# d / (1 - d) is the data's. It serves the classifier density's rounds and the GAN's refinement.
#
# A *generator* is a list of
#   draw        a function of n that gives a matrix of n encoded rows, the candidates
#   width       their number of columns
#   view        NULL, or a function of such rows that gives them as the correction is to read them
#   log_weight  NULL, or a function of such rows that gives the log weight with which each starts
#
# A *correction* is plain data. Any list that holds these fields will do, such as a fit:
#   rounds          each adds a bounded multiple of a classifier's log ratio (correct-rounds.R)
#   raking          NULL, or a last term that restores the data's margins (correct-raking.R)
#   log_normaliser  the log of the candidates' mean weight, with its `normaliser_se`
#
# The corrected density is that of the candidates times exp(log_weights() - log_normaliser). Weights
# are capped, so draw_corrected() is exact rejection sampling.

new_correction <- function() {
  list(rounds = list(), log_normaliser = 0, normaliser_se = 0)
}

# The rounds and the raking each hold the `cap` on the log weights after them, and their `cost`: the
# mean square of the weights over their mean. This is the last of them, or NULL.
last_term <- function(correction) {
  rounds <- correction[["rounds"]]
  if (!is.null(correction[["raking"]])) {
    correction$raking
  } else if (length(rounds) > 0) {
    rounds[[length(rounds)]]
  }
}

is_corrected <- function(correction) {
  !is.null(last_term(correction))
}

# The share of candidates that are kept.
acceptance_rate <- function(correction) {
  if (is_corrected(correction)) exp(correction$log_normaliser - last_term(correction)$cap) else 1
}

first_log_weights <- function(generator, x) {
  if (is.null(generator$log_weight)) double(nrow(x)) else generator$log_weight(x)
}

log_weights <- function(correction, x, start = double(nrow(x))) {
  start <- apply_rounds(correction$rounds, x, start)
  raking <- correction[["raking"]]
  if (is.null(raking)) start else pmin.int(start + raking_terms(raking, x), raking$cap)
}

apply_rounds <- function(rounds, x, start, rows = seq_len(nrow(x))) {
  for (round in rounds) {
    start <- core_apply_tilt(round, start, round_log_ratio(round$model, x, rows))
  }
  start
}

# The rows of `x` that rejection sampling keeps. A row leaves as soon as the ceilings of the rounds
# to come could not save it.
accepted_rows <- function(correction, x, start = double(nrow(x))) {
  rows <- seq_len(nrow(x))
  if (!is_corrected(correction)) {
    return(rows)
  }
  needed <- last_term(correction)$cap + log(stats::runif(nrow(x)))
  if (!is.null(correction[["raking"]])) {
    needed <- needed - raking_terms(correction$raking, x)
  }
  rounds <- correction$rounds
  rises <- vapply(rounds, function(round) max(round$ceiling, round$floor), 0)
  for (k in seq_along(rounds)) {
    alive <- which(start + sum(rises[k:length(rises)]) > needed)
    rows <- rows[alive]
    needed <- needed[alive]
    start <- if (length(rows) > 0) apply_rounds(rounds[k], x, start[alive], rows)
  }
  rows[start > needed]
}

# Candidates are drawn a batch at a time, so that they need not all be held.
batch_rows <- function(generator) {
  min(50000, ceiling(1e6 / generator$width))
}

viewed <- function(generator, x) {
  if (is.null(generator$view)) x else generator$view(x)
}

map_candidates <- function(generator, n, f) {
  batches <- ceiling(n / batch_rows(generator))
  lapply(seq_len(batches), function(i) f(viewed(generator, generator$draw(ceiling(n / batches)))))
}

draw_corrected <- function(correction, generator, n) {
  if (!is_corrected(correction)) {
    return(generator$draw(n))
  }
  rate <- acceptance_rate(correction)
  draws <- matrix(0, n, generator$width)
  done <- 0
  tried <- 0
  while (done < n) {
    check_intact(rate > 0.01 / max_candidates && tried * rate < 100 * (done + 10), "rounds")
    x <- generator$draw(min(batch_rows(generator), ceiling(1.1 * (n - done + 3) / rate)))
    kept <- accepted_rows(correction, viewed(generator, x), first_log_weights(generator, x))
    kept <- utils::head(kept, n - done)
    draws[done + seq_along(kept), ] <- x[kept, ]
    done <- done + length(kept)
    tried <- tried + nrow(x)
  }
  draws
}

# Measures the normaliser on fresh candidates, to a relative standard error of 0.3% if 400,000 rows
# and ten million cells allow. A density needs this; a sampler does not.
normalise <- function(correction, generator) {
  wanted <- max(20000, (last_term(correction)$cost - 1) / 0.003^2)
  size <- min(wanted, 4e5, 1e7 / generator$width + 20000)
  batches <- map_candidates(generator, size, function(x) {
    log_weights(correction, x, first_log_weights(generator, x))
  })
  weights <- exp(unlist(batches) - correction$log_normaliser)
  correction$log_normaliser <- correction$log_normaliser + log(mean(weights))
  correction$normaliser_se <- stats::sd(weights) / mean(weights) / sqrt(length(weights))
  correction
}
