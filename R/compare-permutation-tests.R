shuffle_count <- 999L

# A row for each column of `values`: its sum over the real rows, then over each shuffle of them.
permuted_sums <- function(values, y) {
  core_permuted_sums(values, y, shuffle_count, new_seed(), new_job("Shuffling labels"))
}

# For each labelling, the share of all whose statistic is as large, up to rounding.
tail_shares <- function(statistics) {
  slack <- 1e-9 * max(abs(statistics))
  1 - findInterval(statistics - slack, sort(statistics), left.open = TRUE) / length(statistics)
}

# A permutation test on all rows, with nothing to learn, of the features' means, squares and
# products. It finds faint, simple differences that half of the rows could not teach a classifier.
moment_p_value <- function(samples) {
  rows <- thin_rows(samples, samples$rows, max(1000, min(50000, 1e6 %/% ncol(samples$x))))
  features <- plain_features(design_features(samples$x, rows, samples$schema))
  first <- core_feature_matrix(features, samples$x, rows)
  count <- ncol(first)
  if (count == 0) {
    return(1)
  }
  paired <- seq_len(if (count^2 / 2 * length(rows) <= 2e6) count - 1 else 0)
  pairs <- first[, sequence(paired), drop = FALSE] * first[, rep(paired + 1, paired), drop = FALSE]
  values <- cbind(first, first^2, pairs)
  values <- values - rep(colMeans(values), each = length(rows))
  z <- t(permuted_sums(values, samples$y[rows]) / sqrt(pmax(colSums(values^2), 1e-8)))
  means <- seq_len(count)
  lines <- which(is_line(features))
  evidence <- moment_evidence(z[, means, drop = FALSE], lines, c(0.8, 2, 0.3)) +
    moment_evidence(z[, -means, drop = FALSE], lines, c(1.2, 0.7, 0.3))
  tail_shares(evidence)[1]
}

# For each labelling, a row of `z`, the weighted sum of 1 / p over three statistics. The largest z
# finds a difference in one place, and the sum of squares one that is spread out. The plain sum over
# the `lines` finds columns that are all higher, or all wider, in one sample.
moment_evidence <- function(z, lines, weights) {
  squares <- z^2
  statistics <- list(
    squares[cbind(seq_len(nrow(z)), max.col(squares, "first"))], rowSums(squares),
    abs(rowSums(z[, lines, drop = FALSE]))
  )
  drop((1 / vapply(statistics, tail_shares, double(nrow(z)))) %*% weights)
}
