# The numeric cells. A row's normal scores are the sum of its factors' `effects` (NULL, or a
# matrix with a row for each level) and of its cells times `colour`, whose inverse is `whiten`.
# White noise in the cells is then already a fair model, and the networks see what it misses at
# unit scale, however tightly the columns are related.

fit_whitening <- function(coding, values) {
  p <- length(coding$numbers)
  if (p == 0) {
    return(coding)
  }
  values <- values[spaced_rows(nrow(values), 50000), , drop = FALSE]
  levels <- encode_levels(values, coding)
  scores <- score_numbers(values, coding, random = TRUE)
  coding$factors <- fit_effects(replace(scores, is.na(scores), 0), levels, coding$factors)
  rest <- add_effects(scores, levels, coding, -1)
  coding$whiten <- linear_network(diag(p))
  # Missing scores are drawn given the covariance, so the two are refined in turn.
  for (sweep in seq_len(if (anyNA(rest)) 4 else 1)) {
    products <- cross_products(fill_scores(rest, coding, random = TRUE))
    spectrum <- eigen(products / nrow(rest), symmetric = TRUE)
    # With few rows for its columns, a sample's smallest variances are far too small.
    root <- sqrt(pmax(spectrum$values, 0) + 1e-3 + (p / nrow(rest))^2)
    coding$colour <- linear_network(cross_products(t(spectrum$vectors) * sqrt(root)))
    coding$whiten <- linear_network(cross_products(t(spectrum$vectors) / sqrt(root)))
  }
  coding
}

# An additive model by backfitting, with the factors that explain most going first.
fit_effects <- function(scores, levels, factors) {
  fit <- function(f) shrunken_means(scores, levels[, f] + 1, length(factors[[f]]$shares))
  at_rows <- function(effect, f) effect[levels[, f] + 1, , drop = FALSE]
  usable <- which(!vapply(factors, `[[`, TRUE, "is_mask"))
  explained <- vapply(usable, function(f) sum(at_rows(fit(f), f)^2), 0)
  for (f in rep(usable[order(-explained)], 3)) {
    if (!is.null(factors[[f]]$effects)) {
      scores <- scores + at_rows(factors[[f]]$effects, f)
    }
    effect <- fit(f)
    factors[[f]]$effects <- if (any(effect != 0)) effect
    scores <- scores - at_rows(effect, f)
  }
  factors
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

# Multiplies by a symmetric matrix: R's stock BLAS is far slower, and cannot be interrupted.
linear_network <- function(by) {
  list(widths = dim(by), parameters = c(by, double(ncol(by))))
}

add_effects <- function(scores, levels, coding, sign = 1) {
  for (f in seq_along(coding$factors)) {
    effects <- coding$factors[[f]]$effects
    if (!is.null(effects)) {
      scores <- scores + rbind(0, sign * effects)[levels[, f] + 2, , drop = FALSE]
    }
  }
  scores
}

# Ties are spread over their range of scores if `random`, and otherwise put in its middle.
score_numbers <- function(values, coding, random) {
  if (is.null(coding$margins)) {
    return(values[, coding$numbers, drop = FALSE])
  }
  seed <- if (random) new_seed() else NA
  core_normal_scores(values, coding, seed, new_job("Scoring"))
}

# Replaces NA by a Gibbs draw given the row's other scores if `random`, and otherwise by its mean.
fill_scores <- function(scores, coding, random) {
  if (!anyNA(scores)) {
    return(scores)
  }
  absent <- is.na(scores)
  scores[absent] <- 0
  p <- ncol(scores)
  precision <- cross_products(matrix(coding$whiten$parameters[seq_len(p^2)], p))
  for (j in rep(which(colSums(absent) > 0), 5)) {
    rows <- which(absent[, j])
    noise <- if (random) stats::rnorm(length(rows)) / sqrt(precision[j, j]) else 0
    scores[rows, j] <- noise - scores[rows, -j, drop = FALSE] %*% precision[-j, j] / precision[j, j]
  }
  scores
}
