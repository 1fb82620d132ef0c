# Rows that depend on each other: the blocks of a series, and the signs of a dependence that the
# user has not declared.

# A block spans this many autocorrelation times, which leaves a fifth of the variance between
# neighbouring blocks. A series has at least `min_blocks`, so that signs can be flipped in enough
# ways to reach a p-value of 0.001.
block_times <- 2.5
min_blocks <- 6

# The block of each row of a series. The attribute "captured" is the share of the variance of a mean
# that the blocks' own sums show, for an AR(1) process with the same autocorrelation time.
serial_blocks <- function(x) {
  time <- max(1, vapply(spaced_rows(ncol(x), 50), function(j) column_time(x[, j]), 0))
  count <- min(nrow(x), max(min_blocks, nrow(x) %/% (block_times * time)))
  size <- nrow(x) / count
  rho <- (time - 1) / (time + 1)
  captured <- 1 - 2 * rho * (1 - rho^size) / (size * (1 - rho^2))
  structure(ceiling(seq_len(nrow(x)) * count / nrow(x)), captured = captured)
}

# The longer autocorrelation time of a column's level and of its spread. A sorted column is an
# index.
column_time <- function(values) {
  if (is_sorted(values)) {
    return(1)
  }
  ranks <- rank(replace(values, is.na(values), Inf))
  max(autocorrelation_time(ranks), autocorrelation_time(abs(ranks - mean(ranks))))
}

is_sorted <- function(values) {
  !is.unsorted(values, na.rm = TRUE) || !is.unsorted(-values, na.rm = TRUE)
}

# 1 + 2 (rho_1 + rho_2 + ...), by Geyer's initial monotone sequence.
autocorrelation_time <- function(values) {
  count <- length(values)
  padded <- c(values - mean(values), double(stats::nextn(2 * count) - count))
  covariances <- Re(stats::fft(Mod(stats::fft(padded))^2))[seq_len(count - count %% 2)]
  if (covariances[1] <= 0) {
    return(1)
  }
  2 * sum(pmax(cummin(colSums(matrix(covariances, 2))), 0)) / covariances[1] - 1
}

# A smaller share of repeats hardly raises the rate of false alarms.
doubtful_repeats <- 0.05

serial_doubt <-
  "neighbouring rows are alike: for a series set `serial = TRUE`, and for groups `cluster`"

# What follows a statement that the `sides` of `x` repeat their rows. A Metropolis chain does so at
# each rejection, and its distinct rows are still alike.
repeats_advice <- function(x, sides) {
  chained <- vapply(sides, function(rows) {
    rows <- utils::head(rows, doubt_rows)
    neighbours_alike(rows[!duplicated(x[rows, , drop = FALSE])], x)
  }, NA)
  paste0(
    if (any(chained)) ", and neighbouring rows are alike", ": ",
    if (any(chained)) "for a chain, set `serial = TRUE`; ",
    "for a resample, set `repeats = \"weight\"`"
  )
}

# What a difference that was found may rest on, as a sentence that names the argument, or NULL.
find_doubt <- function(samples) {
  sides <- list(which(samples$y == 1), which(samples$y == 0))
  repeating <- samples$repeated >= doubtful_repeats
  if (any(repeating)) {
    return(paste0(
      enumerate(code(samples$args[repeating])),
      if (all(repeating)) " repeat their rows" else " repeats its rows",
      repeats_advice(samples$x, sides[repeating])
    ))
  }
  if (all(samples$declared)) {
    return(NULL)
  }
  grouping <- grouping_columns(samples, sides)
  if (length(grouping) > 0) {
    return(paste0(
      "rows come in groups (see ", enumerate(code(samples$schema$names[grouping]), most = 3),
      "): if each is one person or site, set `cluster`"
    ))
  }
  alike <- !samples$declared & vapply(sides, neighbours_alike, NA, x = samples$x)
  if (any(alike) && !differ_as_series(samples, sides, alike)) {
    serial_doubt
  }
}

# The checks below read this many of the first rows of each sample.
doubt_rows <- 2000

# The columns in which half of each sample's rows hold one of ten or more values that recur in it,
# and never occur in the other, although they lie among the other's values.
grouping_columns <- function(samples, sides) {
  exclusive <- function(j, k) {
    own <- samples$x[utils::head(sides[[k]], doubt_rows), j]
    recurring <- unique(own[duplicated(own)])
    grouped <- function(values) length(values) >= 10 && mean(own %in% values) >= 0.5
    if (!grouped(recurring)) {
      return(FALSE)
    }
    other <- samples$x[sides[[3 - k]], j]
    own_only <- setdiff(recurring, other)
    below <- mean(other < stats::median(own_only, na.rm = TRUE), na.rm = TRUE)
    grouped(own_only) && (is_discrete(samples$schema)[j] || isTRUE(abs(below - 0.5) < 0.45))
  }
  Filter(function(j) exclusive(j, 1) && exclusive(j, 2), spaced_rows(ncol(samples$x), 200))
}

# Whether some column's correlation between neighbours is above 0.2, and 4.5 standard errors.
neighbours_alike <- function(rows, x) {
  rows <- utils::head(rows, doubt_rows)
  least <- max(0.2, 4.5 / sqrt(length(rows)))
  for (j in spaced_rows(ncol(x), 50)) {
    values <- x[rows, j]
    centred <- values[is.finite(values)] - mean(values[is.finite(values)])
    lagged <- sum(centred[-1] * centred[-length(centred)]) / sum(centred^2)
    if (isTRUE(lagged > least) && !is_sorted(values)) {
      return(TRUE)
    }
  }
  FALSE
}

# Whether a mean, square or product still differs clearly when the `serial` samples are in blocks.
differ_as_series <- function(samples, sides, serial) {
  units <- samples$rows
  for (k in which(serial)) {
    narrow <- samples$x[sides[[k]], spaced_rows(ncol(samples$x), 10), drop = FALSE]
    units[sides[[k]]] <- k * length(units) + serial_blocks(narrow)
  }
  samples <- with_design(samples, samples$weights, units)
  terms <- moment_terms(samples)
  z <- term_contrast(samples, terms$rows, terms$values)$z
  # A self-normalised z is Student's t on another scale.
  count <- sum(unit_counts(samples, terms$rows))
  t <- max(abs(z), 0) * sqrt((count - 2) / max(count - max(z^2, 0), 1e-9))
  length(z) > 0 && 2 * length(z) * stats::pt(-t, count - 2) < 0.001
}
