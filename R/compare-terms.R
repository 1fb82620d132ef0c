# Terms are functions of a row that are chosen without regard to its sample, so that the samples can
# be compared on them with nothing to learn.

# Past this many rows the classifiers find what the terms would.
term_rows <- function(columns) {
  max(1000, min(50000, 1e6 %/% columns))
}

# For some `rows`, the `values` of the plain features (see learn-features.R), which come first and
# number `means`, then of their squares and products. Also the `features`, and which are `lines`.
moment_terms <- function(samples) {
  rows <- thin_rows(samples, samples$rows, term_rows(ncol(samples$x)))
  features <- design_features(samples$x, rows, samples$schema)
  plain <- plain_features(features)
  first <- core_feature_matrix(plain, samples$x, rows)
  list(
    rows = rows, values = cbind(first, second_order(first)), means = ncol(first),
    features = features, lines = which(is_line(plain))
  )
}

# The squares of the columns and, if they are affordable, the products of pairs.
second_order <- function(first, most_cells = 2e6) {
  count <- ncol(first)
  paired <- seq_len(if (count^2 / 2 * nrow(first) <= most_cells) max(0, count - 1) else 0)
  pairs <- first[, sequence(paired), drop = FALSE] * first[, rep(paired + 1, paired), drop = FALSE]
  cbind(first^2, pairs)
}

centre_columns <- function(values, centres = colMeans(values)) {
  values - rep(centres, each = nrow(values))
}

# Centred, with a mean square of 1, or else 0.
standardise_columns <- function(values) {
  values <- centre_columns(values)
  values * rep(1 / sqrt(pmax(colMeans(values^2), 1e-12)), each = nrow(values))
}

# The difference between the samples' means of each term, as `z`, in units of its standard error if
# there is no difference. `unit` is that error over the term's standard deviation. For rows that are
# not exchangeable, `parts` holds each unit's part of z.
term_contrast <- function(samples, rows, values) {
  y <- samples$y[rows]
  weights <- samples$weights[rows]
  shares <- balancing_weights(y, weights)
  shares <- 2 * shares / sum(shares)
  signed <- shares * (2 * y - 1)
  if (is.null(weights)) {
    unit <- sqrt(sum(shares^2))
    return(list(z = drop(crossprod(standardise_columns(values), signed)) / unit, unit = unit))
  }
  by_unit <- function(x) if (is.null(samples$units)) x else rowsum(x, samples$units[rows], FALSE)
  # The common mean leans on the sample with more units, as a score test's does.
  precisions <- 1 / colSums(by_unit(shares * cbind(y, 1 - y))^2)
  pooled <- shares * precisions[2 - y] / sum(precisions)
  values <- centre_columns(values, drop(crossprod(values, pooled)))
  spreads <- pmax(drop(crossprod(values^2, pooled)), 1e-12)
  errors <- signed * values
  parts <- by_unit(errors)
  sds <- sqrt(colSums(parts^2)) + 1e-9
  # A sample that lacks a term's rare values shows too small a variance, so the pooled one is a
  # floor.
  seen <- pmin(1, colSums(errors^2) / (spreads * sum(shares^2)))
  # Most terms of a series forget sooner than its slowest column. One whose blocks of L rows have r
  # times the variance of independent rows leaves about (r - 1) / 2L of it between them.
  leak <- (sds^2 / (colSums(errors^2) + 1e-18) - 1) * nrow(parts) / (2 * length(rows))
  least <- min(samples$captured, 1)
  captured <- pmin(1, pmax(least, 1 - leak / least))
  trust <- sqrt(seen * captured * max(0, 1 - 1 / sum(precisions)))
  list(
    z = shrink_z(colSums(parts) / sds, trust, nrow(parts)),
    unit = sds / pmax(trust, 0.1) / sqrt(spreads),
    parts = parts * rep(1 / sds, each = nrow(parts))
  )
}

# A sum of `count` parts over their root sum of squares is bounded, so it is Student's t, a function
# of it, that is multiplied by `factor`.
shrink_z <- function(z, factor, count) {
  factor * z / sqrt(pmax(1 - (1 - factor^2) * z^2 / count, 1e-12))
}

# The leading eigenfunctions of a Gaussian kernel on the ranks of the columns of `x`, by Nystrom's
# method, with their eigenvalues as the attribute "values". The first are the smoothest.
kernel_terms <- function(x, most = 48) {
  ranks <- standardise_columns(apply(x, 2, rank))
  distances <- function(a, b) outer(rowSums(a^2), rowSums(b^2), "+") - 2 * tcrossprod(a, b)
  some <- ranks[sample.int(nrow(x), min(nrow(x), 600)), , drop = FALSE]
  # Each landmark is the row that is farthest from those before it.
  among <- distances(some, some)
  chosen <- 1
  nearest <- among[, 1]
  while (length(chosen) < min(1.5 * most, nrow(x) / 4) && max(nearest) > 1e-9) {
    chosen <- c(chosen, which.max(nearest))
    nearest <- pmin.int(nearest, among[, chosen[length(chosen)]])
  }
  width <- max(kernel_reach * mean(nearest), 0.02)
  near <- centre_columns(exp(-distances(ranks, some[chosen, , drop = FALSE]) / width))
  axes <- eigen(cross_products(near), symmetric = TRUE)
  kept <- seq_len(min(most, sum(axes$values > 1e-8 * max(axes$values[1], 1))))
  near %*% axes$vectors[, kept, drop = FALSE]
}

# The kernel falls to 1 / e at this many times the mean squared distance to the nearest landmark.
kernel_reach <- 5

# For each cluster that a Gaussian mixture finds in `x`: its indicator, and within it the whitened
# columns, their squares and their products. The attribute "cluster" gives each term's cluster.
cluster_terms <- function(x) {
  some <- x[sample.int(nrow(x), min(nrow(x), 600)), , drop = FALSE]
  some <- some[, apply(some, 2, function(v) length(unique(v))) > 10, drop = FALSE]
  if (ncol(some) < 2) {
    return(NULL)
  }
  x <- x[, colnames(some), drop = FALSE]
  mixture <- fit_mixture(some, k = 1:16)
  clusters <- split(seq_len(nrow(x)), predict(mixture, x, type = "class"), drop = TRUE)
  if (length(clusters) < 2) {
    return(NULL)
  }
  blocks <- lapply(clusters, function(rows) {
    own <- centre_columns(x[rows, , drop = FALSE])
    own <- own %*% solve(chol(cross_products(own) / length(rows) + diag(1e-6, ncol(x))))
    second <- if (ncol(x) <= 4) second_order(own) else cbind(rowSums(own^2))
    block <- matrix(0, nrow(x), 1 + ncol(x) + ncol(second))
    block[rows, ] <- cbind(1, own, centre_columns(second))
    block
  })
  structure(do.call(cbind, blocks), cluster = rep(seq_along(blocks), each = ncol(blocks[[1]])))
}
