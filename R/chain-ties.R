# Equal rows and equal values in the data of fit_classifier_density().

# The `rows` to use and their `folds`. A huge table is sampled. Copies that count share a fold, or
# a model that memorised rows would look good.
deal_rows <- function(x, schema) {
  most <- min(250000, 1e7 %/% ncol(x))
  rows <- if (nrow(x) > most) sample.int(nrow(x), most) else seq_len(nrow(x))
  originals <- find_repeats(x[rows, , drop = FALSE], schema)
  kept <- drop_copies(originals)
  units <- unique(originals[kept])
  folds <- sample(rep_len(seq_len(if (length(units) > 20000) 10 else 5), length(units)))
  list(rows = rows[kept], folds = folds[match(originals[kept], units)])
}

# Copies count once, unless their numbers vary more than those of a resample, whose counts are
# Poisson: then they stand for weights. Returns the rows that count.
drop_copies <- function(originals) {
  counts <- tabulate(originals)
  rate <- mean(counts[originals]) - 1
  weighted <- rate > 0 && mean(counts[counts > 0]) < 0.85 * rate / (1 - exp(-rate))
  if (weighted) seq_along(originals) else which(counts > 0)
}

# A row that spreading would carry out of the user's proposal goes the other way, or else stays put.
spread_within_proposal <- function(fit, x) {
  spread <- x
  for (j in which(!is_discrete(fit$schema))) {
    spread[, j] <- spread_ties(x[, j], fit$schema$names[j])
  }
  if (fit$own_proposal) {
    return(spread)
  }
  for (instead in list(x + (x - spread), x)) {
    outside <- !is.finite(proposal_log_density(fit, spread))
    spread[outside, ] <- instead[outside, ]
  }
  spread
}

# Tied values have no density. Each is taken as rounded, and spread evenly over an interval as wide
# as the gap to its nearest neighbour.
spread_ties <- function(column, name) {
  places <- order(column)
  sorted <- column[places]
  gaps <- diff(sorted)
  apart <- gaps > 8 * .Machine$double.eps * abs(sorted[-1])
  if (!any(apart)) {
    abort("Column ", code(name), " of `x` is constant, so it has no density. Drop it.")
  }
  run <- cumsum(c(TRUE, apart))
  steps <- if (all(apart)) gaps else rounding_steps(gaps[apart])
  widths <- pmin(c(Inf, steps), c(steps, Inf))
  tied <- tabulate(run)[run] > 1
  widths <- replace(double(length(column)), places[tied], widths[run[tied]])
  column + (stats::runif(length(column)) - 0.5) * widths
}

# A gap far wider than those around it is empty space, as between the zeros of an income column and
# its least wage, and says nothing of the rounding. The factor is not whole, so that on a lattice
# the units cannot decide the comparison.
rounding_steps <- function(gaps) {
  window <- min(5, length(gaps) - 1 + length(gaps) %% 2)
  usual <- stats::runmed(gaps, window, endrule = "constant")
  ifelse(gaps > 4 * pi * usual, usual, gaps)
}
