# Two samples as one labelled table:
#   x, y     the encoded rows, real first, and their labels: 1 for real, 0 for fake
#   rows     their numbers
#   units    NULL if rows are independent, and otherwise the independent unit of each, from 1
#   weights  NULL if all are 1. Each sample's sum to its effective size, so that a weighted log
#            likelihood is on the usual scale and the learners' penalties keep their meaning.
#
# `weights` and `units` are given as NULL or as a list of the two samples' own, each of which may be
# NULL. Units of the two samples are distinct.
stack_samples <- function(real, fake, schema, weights = NULL, units = NULL) {
  check_limit(length(real) + as.double(length(fake)), limits$cells, "The samples have", "cells")
  sizes <- c(nrow(real), nrow(fake))
  x <- core_join_samples(real, fake, new_job("Reading"))
  samples <- list(x = x, y = rep(1:0, sizes), schema = schema, rows = seq_len(nrow(x)))
  join <- function(pair, fill) {
    if (any(lengths(pair) > 0)) {
      unlist(Map(function(own, n) if (is.null(own)) fill(n) else own, pair, sizes), FALSE, FALSE)
    }
  }
  joined <- join(units, seq_len)
  if (!is.null(joined)) {
    joined <- 2 * joined + samples$y
  }
  with_design(samples, join(weights, function(n) rep(1, n)), joined)
}

# Sets the `units` and `weights`, from a value for each row or NULL.
with_design <- function(samples, weights, units) {
  samples$units <- if (anyDuplicated(units) > 0) number_groups(units)
  if (is.null(weights) && is.null(samples$units)) {
    return(samples)
  }
  weights <- if (is.null(weights)) rep(1, length(samples$y)) else as.double(weights)
  for (rows in split(samples$rows, samples$y)) {
    shares <- weights[rows] / sum(weights[rows])
    weights[rows] <- shares / sum(shares^2) / design_effect(samples, rows, shares)
  }
  samples$weights <- weights
  samples
}

# The factor by which the units raise the variance of a mean over `rows` (Kish's design effect),
# averaged over the columns' ranks.
design_effect <- function(samples, rows, shares) {
  units <- samples$units[rows]
  if (anyDuplicated(units) == 0) {
    return(1)
  }
  effects <- vapply(spaced_rows(ncol(samples$x), 20), function(j) {
    values <- samples$x[rows, j]
    ranks <- findInterval(values, sort(values[spaced_rows(length(values), 200)]))
    ranks[is.na(ranks)] <- -1
    errors <- shares * (ranks - sum(shares * ranks))
    if (max(ranks) > min(ranks)) sum(rowsum(errors, units, FALSE)^2) / sum(errors^2) else NA
  }, 0)
  count <- length(unique(units))
  max(1, mean(effects, na.rm = TRUE) * count / max(1, count - 1), na.rm = TRUE)
}

# R lets garbage grow in step with the data that it holds, and the core's own memory comes on top.
release_memory <- function(samples) {
  if (length(samples$x) > 1e7) {
    gc(verbose = FALSE)
  }
}

# The numbers of real and of fake rows, or the sums of their weights.
class_sizes <- function(y, weights = NULL) {
  real <- if (is.null(weights)) sum(y) else sum(weights * y)
  c(real = real, fake = if (is.null(weights)) length(y) - real else sum(weights * (1 - y)))
}

# Weights that give the classes equal shares. They sum to the size of a balanced sample that would
# hold as much information, so that a weighted log likelihood is on the usual scale.
balancing_weights <- function(y, weights = NULL) {
  sizes <- unname(class_sizes(y, weights))
  balancing <- (2 / sum(1 / sizes) / sizes)[2 - y]
  if (is.null(weights)) balancing else weights * balancing
}

prior_log_odds <- function(samples, rows) {
  sizes <- class_sizes(samples$y[rows], samples$weights[rows])
  log(sizes[["real"]] / sizes[["fake"]])
}
