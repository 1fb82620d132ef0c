# A learner (see learn-learners.R) for sparse tables of counts. Each combination of the discrete columns
# is a cell with odds of its own, and all the cells together show how far a few rows can be trusted.
learn_lookup <- function(samples, splits) {
  lapply(splits, function(split) {
    cells <- count_cells(samples, split$rows, discrete_columns(split$features))
    if (is.null(cells)) {
      return(NULL)
    }
    chances <- cell_posterior(cells)
    # The last is for rows that were never seen.
    means <- c(chances$posterior %*% chances$at, sum(chances$prior * chances$at))
    log_ratios <- stats::qlogis(means) - prior_log_odds(samples$y[split$rows])
    list(
      kind = "lookup", columns = cells$columns, keys = cells$keys,
      log_ratios = log_ratios[c(chances$pattern, length(means))]
    )
  })
}

# The columns that have indicators, and too few values for shapes.
discrete_columns <- function(features) {
  indicators <- !is.na(features$knots[1, ]) & is.na(features$knots[2, ])
  setdiff(features$columns[1, indicators], features$columns[1, features$shape > 0])
}

# The sorted `keys` of the cells, and their counts of `real` and `fake` rows. NULL if the cells are
# so few that any learner can fit them, or so many that few rows recur.
count_cells <- function(samples, rows, columns) {
  if (length(columns) == 0) {
    return(NULL)
  }
  keys <- core_row_keys(samples$x, list(rows = rows, columns = columns))
  distinct <- sort.int(unique(keys), method = "radix")
  if (length(distinct) < 16 || length(distinct) > 0.8 * length(rows)) {
    return(NULL)
  }
  counts <- tabulate(2L * match(keys, distinct) - samples$y[rows], 2 * length(distinct))
  list(
    columns = columns, keys = distinct, real = counts[c(TRUE, FALSE)], fake = counts[c(FALSE, TRUE)]
  )
}

# Empirical Bayes for each cell's chance that a row is real. The `prior` over the chances `at` which
# it may lie is fitted by EM, stopped while it is still smooth. Cells with the same counts share a
# `pattern`, which is their row of the `posterior`.
cell_posterior <- function(cells) {
  log_ratios <- sinh(-16:16 / 6)
  log_odds <- log_ratios + log(sum(cells$real) / sum(cells$fake))
  codes <- cells$real + (max(cells$real) + 1) * cells$fake
  first <- which(!duplicated(codes))
  pattern <- match(codes, codes[first])
  shares <- tabulate(pattern) / length(pattern)
  fits <- outer(cells$real[first], stats::plogis(log_odds, log.p = TRUE)) +
    outer(cells$fake[first], stats::plogis(-log_odds, log.p = TRUE))
  likelihoods <- exp(fits - fits[cbind(seq_along(first), max.col(fits, "first"))])
  # Many cells are exactly alike in both samples, which a flat start would be slow to find.
  prior <- 1 + 6 * (log_ratios == 0)
  for (step in 1:50) {
    prior <- prior * drop(crossprod(likelihoods, shares / drop(likelihoods %*% prior))) + 1e-6
  }
  posterior <- likelihoods * rep(prior, each = length(first))
  list(
    at = stats::plogis(log_odds), prior = prior / sum(prior),
    posterior = posterior / rowSums(posterior), pattern = pattern
  )
}

# The odds of a cell cannot be learned from its few rows, so held-out scores understate
# the divergences of a sparse table. The posterior holds what they miss. Returns its TV and JS.
cell_divergences <- function(samples, columns) {
  cells <- count_cells(samples, samples$rows, columns)
  if (is.null(cells)) {
    return(c(tv = 0, js = 0))
  }
  chances <- cell_posterior(cells)
  masses <- drop(crossprod(rowsum(cells$real + cells$fake, chances$pattern), chances$posterior))
  p <- masses * chances$at / sum(masses * chances$at)
  q <- masses * (1 - chances$at) / sum(masses * (1 - chances$at))
  gains <- function(p, q) p * log(2 * p / (p + q))
  c(tv = sum(abs(p - q)), js = sum(gains(p, q), gains(q, p), na.rm = TRUE)) / 2
}
