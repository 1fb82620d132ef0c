# The numeric cells. A row's normal scores are the sum of its levels' `effects` (for each factor,
# NULL or a matrix with a row for each level) and of its cells times `colour`, whose inverse is
# `whiten`. White noise in the cells is then already a fair model, and the networks see what it
# misses at unit scale, however tightly the columns are related.

fit_whitening <- function(coding, values) {
  p <- length(coding$numbers)
  if (p == 0) {
    return(coding)
  }
  values <- values[spaced_rows(nrow(values), 50000), , drop = FALSE]
  levels <- encode_levels(values, coding)
  scores <- score_numbers(values, coding, random = TRUE)
  coding$effects <- fit_effects(replace(scores, is.na(scores), 0), levels, coding$factors)
  rest <- add_effects(scores, levels, coding, -1)
  coding$whiten <- diag(p)
  # Missing scores are drawn given the covariance, so the two are refined in turn.
  for (sweep in seq_len(if (anyNA(rest)) 4 else 1)) {
    products <- cross_products(fill_scores(rest, coding, random = TRUE))
    spectrum <- eigen(products / nrow(rest), symmetric = TRUE)
    # With few rows for its columns, a sample's smallest variances are far too small.
    root <- sqrt(pmax(spectrum$values, 0) + 1e-3 + (p / nrow(rest))^2)
    coding$colour <- spectrum$vectors %*% (root * t(spectrum$vectors))
    coding$whiten <- spectrum$vectors %*% (t(spectrum$vectors) / root)
  }
  coding
}

# An additive model by backfitting, with the factors that explain most going first.
fit_effects <- function(scores, levels, factors) {
  effects <- vector("list", length(factors))
  fit <- function(f) shrunken_means(scores, levels[, f] + 1, max(factors[[f]]$level))
  at_rows <- function(effect, f) effect[levels[, f] + 1, , drop = FALSE]
  usable <- which(!vapply(factors, `[[`, TRUE, "is_mask"))
  explained <- vapply(usable, function(f) sum(at_rows(fit(f), f)^2), 0)
  for (f in rep(usable[order(-explained)], 3)) {
    if (!is.null(effects[[f]])) {
      scores <- scores + at_rows(effects[[f]], f)
    }
    effect <- fit(f)
    effects[f] <- list(if (any(effect != 0)) effect)
    scores <- scores - at_rows(effect, f)
  }
  effects
}

# Group means as random effects, and 0 for a column whose F test does not reject at 0.1%.
shrunken_means <- function(scores, group, groups) {
  n <- nrow(scores)
  sizes <- tabulate(group, groups)
  seen <- sum(sizes > 0)
  means <- matrix(0, groups, ncol(scores))
  if (seen < 2 || n < seen + 3) {
    return(means)
  }
  means[sizes > 0, ] <- rowsum(scores, group) / sizes[sizes > 0]
  between <- colSums(sizes * means^2)
  within <- pmax(colSums(scores^2) - between, 1e-12) / (n - seen)
  ratio <- between / (seen - 1) / within
  clear <- ratio > stats::qf(0.999, seen - 1, n - seen)
  signal <- outer(sizes, clear * (ratio - 1) * (seen - 1) / (n - sum(sizes^2) / n))
  means * signal / (1 + signal)
}

# scores %*% by, as a linear network: R's stock BLAS is far slower, and cannot be interrupted.
multiply_scores <- function(scores, by) {
  network <- list(widths = dim(by), parameters = c(t(by), double(ncol(by))))
  core_network_output(network, scores, new_job("Transforming"))
}

add_effects <- function(scores, levels, coding, sign = 1) {
  for (f in which(lengths(coding$effects) > 0)) {
    scores <- scores + rbind(0, sign * coding$effects[[f]])[levels[, f] + 2, , drop = FALSE]
  }
  scores
}

# Ties are spread over their range of scores if `random`, and otherwise put in its middle.
score_numbers <- function(values, coding, random) {
  if (is.null(coding$margins)) {
    return(values[, coding$numbers, drop = FALSE])
  }
  seed <- if (random) new_seed() else NA
  core_normal_scores(values, coding$numbers, coding$margins, seed, new_job("Scoring"))
}

# Replaces NA by a Gibbs draw given the row's other scores if `random`, and otherwise by its mean.
fill_scores <- function(scores, coding, random) {
  if (!anyNA(scores)) {
    return(scores)
  }
  absent <- is.na(scores)
  scores[absent] <- 0
  precision <- cross_products(coding$whiten)
  for (j in rep(which(colSums(absent) > 0), 5)) {
    rows <- which(absent[, j])
    noise <- if (random) stats::rnorm(length(rows)) / sqrt(precision[j, j]) else 0
    scores[rows, j] <- noise - scores[rows, -j, drop = FALSE] %*% precision[-j, j] / precision[j, j]
  }
  scores
}
