min_sample_rows <- 5L

# Two samples as one labelled table:
#   x, y      the encoded rows, real first, and their labels: 1 for real, 0 for fake
#   rows      the rows that count, which leaves out copies
#   original, twin  see find_copies(); NULL if there are no copies
stack_samples <- function(real, fake, schema) {
  check_limit(length(real) + as.double(length(fake)), limits$cells, "The samples have", "cells")
  x <- core_stack_rows(real, fake, new_job("Reading"))
  y <- rep(1:0, c(nrow(real), nrow(fake)))
  copies <- find_copies(x, y, schema)
  rows <- if (is.null(copies)) seq_along(y) else which(copies$original == seq_along(y))
  c(list(x = x, y = y, schema = schema, rows = rows), copies)
}

read_samples <- function(real, fake, args = c("real", "fake")) {
  pair <- read_table_pair(real, fake, args, min_sample_rows)
  stack_samples(pair$values[[1]], pair$values[[2]], pair$schema)
}

# R lets garbage grow in step with the data that it holds, and the core's own memory comes on top.
release_memory <- function(samples) {
  if (length(samples$x) > 1e7) {
    gc(verbose = FALSE)
  }
}

# The numbers of real and of fake rows.
class_sizes <- function(y) {
  real <- sum(y)
  c(real = real, fake = length(y) - real)
}

# Weights that give the classes equal shares. They sum to the size of a balanced sample that would
# hold as much information, so that a weighted log likelihood is on the usual scale.
balancing_weights <- function(y) {
  sizes <- unname(class_sizes(y))
  (2 / sum(1 / sizes) / sizes)[2 - y]
}

# Deals `rows` at random into folds 1 to `count`, each class evenly and twins together.
deal_folds <- function(samples, rows, count) {
  release_memory(samples)
  stratum <- 2L * samples$y[rows]
  leaders <- if (!is.null(samples$twin)) match(samples$twin[rows], rows, 0L)
  followers <- which(leaders > 0)
  stratum[leaders] <- 1L
  stratum[followers] <- 3L
  shuffled <- sample.int(length(rows))
  folds <- integer(length(rows))
  folds[shuffled[order(stratum[shuffled])]] <- rep_len(seq_len(count), length(rows))
  folds[followers] <- folds[leaders[followers]]
  folds
}

# At most `most` of `rows`, dropped from the larger class first. Past 20 rows for each of the
# smaller class, more add next to nothing.
thin_rows <- function(samples, rows, most) {
  release_memory(samples)
  y <- samples$y[rows]
  sizes <- class_sizes(y)
  kept <- pmin(sizes, 20 * min(sizes), most - min(sizes, most %/% 2))
  if (all(kept == sizes)) {
    return(rows)
  }
  pick <- function(side, size) side[sample.int(length(side), size)]
  sort(c(pick(rows[y == 1], kept[1]), pick(rows[y == 0], kept[2])))
}

# The rows that one model learns from: all of `rows`, or `train` while it watches `valid`. Few
# watched rows stop a learner at a haphazard point, so a small split has `spares` that watch others.
new_split <- function(samples, rows) {
  fold <- deal_folds(samples, rows, max(7, min(class_sizes(samples$y[rows])) %/% 15000))
  watching <- function(k) list(train = rows[fold != k], valid = rows[fold == k])
  spares <- if (length(rows) <= 10000) lapply(2:3, watching)
  c(list(rows = rows), watching(1), list(spares = spares))
}

# A learner that stops early needs a few rows of each class to train on and to watch.
can_stop_early <- function(samples, split) {
  min(class_sizes(samples$y[split$valid])) >= 1 && min(class_sizes(samples$y[split$train])) >= 2
}

prior_log_odds <- function(y) {
  stats::qlogis(mean(y))
}
