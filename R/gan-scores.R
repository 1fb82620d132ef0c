# The numeric cells. A row's normal scores are the sum of its factors' `effects` (NULL, or a
# matrix with a row for each value) and of its cells times `colour`, whose inverse is `whiten`.
# White noise in the cells is then already a fair model, and the networks see what it misses at
# unit scale, however tightly the columns are related.

# `rows` is from coding_sample().
fit_whitening <- function(coding, rows) {
  p <- length(coding$numbers)
  if (p == 0) {
    return(coding)
  }
  coding$factors <- fit_effects(coding$factors, rows)
  rest <- add_effects(rows$scores, rows$places, coding, -1)
  n <- sum(rows$weights)
  coding$whiten <- linear_network(diag(p))
  # Missing scores are drawn given the covariance, so the two are refined in turn.
  for (sweep in seq_len(if (anyNA(rest)) 4 else 1)) {
    products <- cross_products(fill_scores(rest, coding, random = TRUE) * sqrt(rows$weights))
    spectrum <- eigen(products / n, symmetric = TRUE)
    # With few rows for its columns, a sample's smallest variances are far too small.
    root <- sqrt(pmax(spectrum$values, 0) + 1e-3 + (p / n)^2)
    coding$colour <- linear_network(cross_products(t(spectrum$vectors) * sqrt(root)))
    coding$whiten <- linear_network(cross_products(t(spectrum$vectors) / sqrt(root)))
  }
  coding
}

# An additive model by backfitting, with the factors that explain most going first. An effect rests
# on `min_count` units that have the number, or is 0.
fit_effects <- function(factors, rows) {
  present <- !is.na(rows$scores)
  scores <- replace(rows$scores, !present, 0)
  usable <- which(!vapply(factors, `[[`, TRUE, "is_mask"))
  counts <- lengths(lapply(factors, `[[`, "values"))
  allowed <- lapply(seq_along(factors), function(f) {
    held <- function(has) is_well_held(rows$places[, f] * has, counts[f], rows)
    allowed <- matrix(held(TRUE), counts[f], ncol(scores))
    for (j in which(colSums(present) < nrow(present))) allowed[, j] <- held(present[, j])
    allowed
  })
  fit <- function(f) shrunken_means(scores, rows$places[, f], counts[f], rows$weights) * allowed[[f]]
  at_rows <- function(effect, f) effect[rows$places[, f], , drop = FALSE] * present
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
shrunken_means <- function(scores, group, count, weights) {
  n <- sum(weights)
  sizes <- as.vector(group_sums(weights, group, count))
  seen <- sum(sizes > 0)
  if (seen < 2 || n < seen + 3) {
    return(matrix(0, count, ncol(scores)))
  }
  weighted <- scores * weights
  means <- group_sums(weighted, group, count) / pmax(sizes, 1e-300)
  between <- colSums(sizes * means^2)
  within <- pmax(colSums(weighted * scores) - between, 1e-12) / (n - seen)
  ratio <- between / (seen - 1) / within
  clear <- ratio > stats::qf(0.999, seen - 1, n - seen)
  signal <- outer(sizes, clear * (ratio - 1) * (seen - 1) / (n - sum(sizes^2) / n))
  means * signal / (1 + signal)
}

# Multiplies by a symmetric matrix: R's stock BLAS is far slower, and cannot be interrupted.
linear_network <- function(by) {
  list(widths = dim(by), parameters = c(by, double(ncol(by))))
}

add_effects <- function(scores, places, coding, sign = 1) {
  for (f in seq_along(coding$factors)) {
    effects <- coding$factors[[f]]$effects
    if (!is.null(effects)) {
      scores <- scores + rbind(0, sign * effects)[places[, f] + 1L, , drop = FALSE]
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
