# A learner (see learn-learners.R) for sparse tables of counts. Each combination of the discrete
# columns is a cell with odds of its own, and all the cells together show how far a few rows can be
# trusted. Where a split asks for `repeated` rows, each whole row that recurs is a cell.
learn_lookup <- function(samples, splits) {
  lapply(splits, function(split) {
    repeated <- isTRUE(split$repeated)
    columns <- if (repeated) seq_len(ncol(samples$x)) else discrete_columns(split$features)
    cells <- count_cells(samples, split$rows, columns, if (repeated) 1 else 0.8)
    if (is.null(cells)) {
      return(NULL)
    }
    chances <- cell_posterior(cells)
    prior <- prior_log_odds(samples, split$rows)
    log_odds <- stats::qlogis(drop(chances$posterior %*% chances$at))[chances$pattern]
    # Good and Turing's rule: rows that were never seen are like those that were seen once.
    once <- cells$rows == 1
    unseen <- log(sum(cells$real[once], exp(prior / 2)) / sum(cells$fake[once], exp(-prior / 2)))
    # A fit that is released stores no cell that fewer than `min_count` real rows hold.
    rare <- cells$real_rows > 0 & cells$real_rows < max(samples$min_count, 1)
    kept <- !rare & !(repeated & once)
    list(
      kind = "lookup", columns = columns,
      cells = samples$x[cells$first[kept], columns, drop = FALSE],
      log_ratios = c(log_odds[kept], unseen) - prior
    )
  })
}

# The columns that have indicators, and too few values for shapes.
discrete_columns <- function(features) {
  indicators <- !is.na(features$knots[1, ]) & is.na(features$knots[2, ])
  setdiff(features$columns[1, indicators], features$columns[1, features$shape > 0])
}

# For each cell, its `first` row, its numbers of `rows` and `real_rows`, and their `real` and `fake`
# weight. NULL if the cells are so few that any learner can fit them, or are more than the share
# `most` of the rows.
count_cells <- function(samples, rows, columns, most = 0.8) {
  if (length(columns) == 0) {
    return(NULL)
  }
  cell <- number_groups(core_row_keys(samples$x, list(rows = rows, columns = columns)))
  if (max(cell) < 16 || max(cell) > most * length(rows)) {
    return(NULL)
  }
  y <- samples$y[rows]
  counts <- if (is.null(samples$weights)) {
    cbind(tabulate(cell[y == 1], max(cell)), tabulate(cell[y == 0], max(cell)))
  } else {
    unname(rowsum(samples$weights[rows] * cbind(y, 1 - y), cell))
  }
  list(
    first = rows[!duplicated(cell)], rows = tabulate(cell),
    real_rows = tabulate(cell[y == 1], max(cell)), real = counts[, 1], fake = counts[, 2]
  )
}

# Empirical Bayes for each cell's chance that a row is real. The `prior` over the chances `at` which
# it may lie is fitted by EM, stopped while it is still smooth. Cells with the same counts share a
# `pattern`, which is their row of the `posterior`.
cell_posterior <- function(cells) {
  log_ratios <- sinh(-16:16 / 6)
  log_odds <- log_ratios + log(sum(cells$real) / sum(cells$fake))
  codes <- round(10 * cells$real) + (10 * max(cells$real) + 2) * round(10 * cells$fake)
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
