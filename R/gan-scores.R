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
  usable <- seq_along(factors)
  counts <- lengths(lapply(factors, `[[`, "values"))
  allowed <- lapply(seq_along(factors), function(f) {
    held <- function(has) is_well_held(rows$places[, f] * has, counts[f], rows)
    allowed <- matrix(held(TRUE), counts[f], ncol(scores))
    for (j in which(colSums(present) < nrow(present))) allowed[, j] <- held(present[, j])
    allowed
  })
  sizes <- lapply(usable, function(f) {
    group_sums(present * rows$weights, rows$places[, f], counts[f])
  })
  fit <- function(f) {
    sums <- group_sums(scores * rows$weights, rows$places[, f], counts[f])
    shrunken_means(sums, sizes[[f]], colSums(scores^2 * rows$weights)) * allowed[[f]]
  }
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

# Group means as random effects, and 0 for a column whose F test does not reject at 0.1%. `sums` and
# `sizes` have a row for each group, and `squares` is each column's sum of squares.
shrunken_means <- function(sums, sizes, squares) {
  n <- colSums(sizes)
  seen <- colSums(sizes > 0)
  means <- sums / pmax(sizes, 1e-300)
  between <- colSums(sizes * means^2)
  spreads <- double(length(n))
  for (j in which(seen >= 2 & n >= seen + 3)) {
    ratio <- between[j] / (seen[j] - 1) / (max(squares[j] - between[j], 1e-12) / (n[j] - seen[j]))
    if (ratio > stats::qf(0.999, seen[j] - 1, n[j] - seen[j])) {
      spreads[j] <- (ratio - 1) * (seen[j] - 1) / (n[j] - sum(sizes[, j]^2) / n[j])
    }
  }
  signal <- sizes * rep(spreads, each = nrow(sizes))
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

# Ties are spread over their range of scores if `random`, and otherwise put in its middle. A
# value on a spike has no score.
score_numbers <- function(values, coding, random) {
  if (is.null(coding$margins)) {
    return(values[, coding$numbers, drop = FALSE])
  }
  seed <- if (random) new_seed() else NA
  scores <- core_normal_scores(values, coding, seed, new_job("Scoring"))
  for (k in which(coding$masks > 0)) {
    scores[values[, coding$numbers[k]] %in% coding$factors[[coding$masks[k]]]$spikes, k] <- NA
  }
  scores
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
