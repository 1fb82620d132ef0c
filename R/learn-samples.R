min_sample_rows <- 5L

# Two samples as one labelled table:
#   x, y      the encoded rows, real first, and their labels: 1 for real, 0 for fake
#   rows      the rows that count, which leaves out copies
#   original, twin  see find_copies(); NULL if there are no copies
stack_samples <- function(real, fake, schema) {
  check_limit(length(real) + as.double(length(fake)), limits$cells, "The samples have", "cells")
  x <- core_join_samples(real, fake, new_job("Reading"))
  y <- rep(1:0, c(nrow(real), nrow(fake)))
  copies <- find_copies(x, y, schema)
  c(list(x = x, y = y, schema = schema), if (is.null(copies)) list(rows = seq_along(y)) else copies)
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

prior_log_odds <- function(y) {
  stats::qlogis(mean(y))
}
