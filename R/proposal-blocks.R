# Splits the columns into blocks that show no dependence on each other. A model for each block has
# far fewer parameters than one for all, which is what lets idle columns cost next to nothing.
#
# Each column becomes a few orthonormal scores. For independent columns, n times the sum of the
# squared cross-correlations of their scores is chi-squared, whatever the margins.
find_blocks <- function(x, levels) {
  width <- ncol(x)
  if (width == 1) {
    return(list(1L))
  }
  rows <- sample.int(nrow(x), min(nrow(x), max(2000, min(20000, 2e8 / width^2))))
  scores <- lapply(seq_len(width), function(j) column_scores(x[rows, j], levels[j] > 0))
  sizes <- vapply(scores, ncol, 0L)
  owner <- rep(seq_len(width), sizes)
  job <- new_job("Looking for dependence")
  squares <- length(rows) * core_cross_products(do.call(cbind, scores), job)^2
  level <- 0.05 / choose(width, 2)
  linked <- diag(width) > 0
  # Most dependence shows in the first scores, where a test with few degrees of freedom is sharper.
  for (most in c(1, 2, Inf)) {
    used <- sequence(sizes) <= most
    sums <- rowsum(t(rowsum(squares[used, used, drop = FALSE], owner[used])), owner[used])
    varying <- sizes > 0
    degrees <- tcrossprod(pmin(sizes[varying], most))
    linked[varying, varying] <- linked[varying, varying] |
      stats::pchisq(sums, degrees, lower.tail = FALSE) < level
  }
  connected_components(linked)
}

# Cosines of a number's rank, or contrasts between the commonest labels and the pooled rest.
column_scores <- function(column, is_label) {
  if (is_label) {
    counts <- tabulate(column)
    common <- utils::head(order(-counts), min(12, sum(counts >= 5)))
    basis <- outer(column, common, "==")
  } else {
    basis <- cos(outer((rank(column) - 0.5) / length(column), pi * 1:4))
  }
  decomposition <- qr(cbind(1, basis))
  qr.Q(decomposition)[, seq_len(decomposition$rank)[-1], drop = FALSE]
}

connected_components <- function(linked) {
  component <- seq_len(nrow(linked))
  for (j in seq_along(component)) {
    joined <- component[linked[, j]]
    component[component %in% joined] <- min(joined)
  }
  unname(split(seq_along(component), component))
}
