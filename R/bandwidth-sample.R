# The rows from which a bandwidth is chosen. Ties would pull every cross-validated bandwidth to 0,
# so here, and only here, copies of a row are merged and rounded values are spread out again.
#   x, weights  the rows, each column centred and divided by its `spread`; the weights sum to 1
#   bounds      in the same units
#   least       for each column, the smallest bandwidth that hides its rounding
#   tied        the share of rows whose first value is tied with another
#   paired      in one or two dimensions, the most rows that are not pooled on a lattice
#   typical     whether each row is free of outliers
#   split       whether a column falls into clusters so far apart that its spread says nothing
#   fault       why no full matrix can be chosen, or NULL
#   surplus     how many times more rows the data have, in effect, than were taken
selection_sample <- function(values, names, weights, bounds) {
  sample <- thin_sample(list(x = values, weights = weights, surplus = 1), sample_size(ncol(values)))
  x <- sample$x
  weights <- sample$weights
  columns <- lapply(seq_len(ncol(x)), function(j) profile_column(x[, j], weights))
  spread <- vapply(columns, `[[`, 0, "spread")
  # A column whose few other values were all thinned out.
  for (j in which(spread == 0)) spread[j] <- weighted_sd(values[, j])

  rows <- distinct_rows(lapply(columns, `[[`, "ranks"), vapply(columns, `[[`, NA, "rounded"))
  weights <- rows$pool(if (is.null(weights)) rep(1, nrow(x)) else weights)
  weights <- weights / sum(weights)
  x <- x[rows$kept, , drop = FALSE]
  typical <- TRUE
  for (j in seq_along(columns)) {
    column <- columns[[j]]
    typical <- typical & x[, j] >= column$fences[1] & x[, j] <= column$fences[2]
    # Outliers are brought in to where their squares cannot overflow.
    x[, j] <- pmin(pmax((x[, j] - column$centre) / spread[j], -1e12), 1e12)
    if (!is.null(bounds)) bounds[j, ] <- (bounds[j, ] - column$centre) / spread[j]
  }
  typical <- typical | mean(typical) < 0.5
  fault <- full_matrix_fault(x, weights * typical, names)

  within <- vapply(columns, `[[`, 0, "within") / spread
  least <- double(ncol(x))
  for (j in which(vapply(columns, `[[`, NA, "tied"))) {
    ties <- tie_offsets(
      columns[[j]]$levels / spread[j], columns[[j]]$ranks[rows$kept], weights,
      scale = min(1, within[j], na.rm = TRUE), stream = j
    )
    x[, j] <- x[, j] + pmin(pmax(ties$offsets, -1e12), 1e12)
    least[j] <- ties$least
  }
  list(
    x = reflect_into(x, bounds), weights = weights, spread = spread, bounds = bounds, fault = fault,
    tied = mean(tabulate(columns[[1]]$ranks)[columns[[1]]$ranks] > 1),
    split = !all(is.na(within)),
    paired = all_pairs_size(ncol(x)), least = least, typical = typical, surplus = sample$surplus
  )
}

# The most rows that a rule looks at, which keeps its working memory under about 100 MB.
sample_size <- function(p) {
  if (p <= 2) 2^18 else max(all_pairs_size(p), min(16 * all_pairs_size(p), round(4e5 / p)))
}

# The most rows whose pairs are all summed at each step of a search.
all_pairs_size <- function(p) {
  if (p <= 2) 2000 * p else round(sqrt(pair_budget(p)))
}

pair_budget <- function(p) {
  2.5e8 / (p + 8)
}

# The same uniform numbers on every call, so that a bandwidth is a function of the data alone.
fixed_uniforms <- function(count, stream) {
  stats::pnorm(core_normal_draws(count, stream, new_job("Drawing")))
}

# Priority sampling: takes `size` items, heavy ones surely, with weights that keep sums unbiased.
priority_sample <- function(weights, size) {
  if (length(weights) <= size) {
    return(list(items = seq_along(weights), weights = weights))
  }
  # Thinning twice must not meet the same numbers twice.
  priority <- weights / fixed_uniforms(length(weights), 1e5 + length(weights))
  place <- length(weights) - size
  threshold <- sort.int(priority, partial = place)[place]
  items <- which(priority > threshold)
  kept <- pmax(weights[items], threshold)
  list(items = items, weights = kept / sum(kept))
}

thin_sample <- function(sample, size) {
  n <- nrow(sample$x)
  if (n <= size) {
    return(sample)
  }
  taken <- if (is.null(sample$weights)) {
    # Exponential gaps give a random subset in order, with no memory for the rows passed over.
    places <- cumsum(-log(fixed_uniforms(size + 1, 0)))
    list(items = seq_len(size) + floor(places[-(size + 1)] / places[size + 1] * (n - size + 1)))
  } else {
    priority_sample(sample$weights, size)
  }
  keep_rows(sample, taken$items, taken$weights)
}

# Some of the rows, with these weights, standing for them all.
keep_rows <- function(sample, rows, weights) {
  sample$surplus <- sample$surplus *
    effective_count(sample$weights, nrow(sample$x)) / effective_count(weights, length(rows))
  sample$x <- sample$x[rows, , drop = FALSE]
  sample$weights <- if (!is.null(weights)) weights / sum(weights)
  sample$typical <- sample$typical[rows]
  sample
}

without_outliers <- function(sample) {
  if (!all(sample$typical)) {
    sample$x <- sample$x[sample$typical, , drop = FALSE]
    sample$weights <- sample$weights[sample$typical] / sum(sample$weights[sample$typical])
    sample$typical <- sample$typical[sample$typical]
  }
  sample
}

# Values this close, relative to their size, differ only by rounding error.
rounding_error <- 4 * .Machine$double.eps

# A column's distinct `levels`, each row's rank among them, and its centre and spread. The spread is
# the standard deviation of the values inside the fences, which lie so far out, three times the
# width of the central 90%, that only gross outliers are beyond them.
profile_column <- function(x, weights) {
  order <- order(x, method = "radix")
  sorted <- x[order]
  weights <- weights[order]
  n <- length(x)
  starts <- c(TRUE, diff(sorted) > rounding_error * abs(sorted[-1]))
  ranks <- integer(n)
  ranks[order] <- cumsum(starts)

  count <- effective_count(weights, n)
  tail <- if (count < 8) 0 else max(0.05, 1.01 / (count - 1))
  cuts <- sorted_quantile(sorted, weights, c(tail, 1 - tail, 0.5))
  width <- cuts[2] - cuts[1]
  is_wide <- width > 2 * rounding_error * max(abs(cuts))
  fences <- if (is_wide) cuts[1:2] + c(-3, 3) * width else c(-Inf, Inf)
  inside <- (findInterval(fences[1], sorted, left.open = TRUE) + 1):findInterval(fences[2], sorted)

  tied <- !all(starts)
  levels <- if (tied) sorted[starts] - cuts[3]
  list(
    ranks = ranks, tied = tied, levels = levels, centre = cuts[3], fences = fences,
    spread = weighted_sd(sorted[inside], weights[inside]),
    rounded = tied && looks_rounded(levels, tabulate(ranks)),
    within = cluster_spread(if (tied) levels else sorted)
  )
}

# The spread within the clusters of some sorted, distinct values, or NA unless a gap in their
# central 90% is 80 times as long. A typical run of 5% of normal values spans 0.16 of their spread.
cluster_spread <- function(levels) {
  if (length(levels) <= 20) {
    return(NA_real_)
  }
  places <- round(1:19 / 20 * (length(levels) - 1)) + 1
  spread <- stats::median(diff(levels[places])) / 0.16
  if (max(diff(levels[places[1]:places[19]])) > 80 * spread) spread else NA_real_
}

# Why rows in units of their spread cannot determine a full matrix, or NULL if they can.
full_matrix_fault <- function(x, weights, names) {
  p <- ncol(x)
  if (p == 1) {
    return(NULL)
  }
  if (nrow(x) <= p) {
    return(paste0("it has ", count_of(nrow(x), "distinct row"), " for ", p, " columns"))
  }
  if (p > limits$full_bandwidth_columns) {
    return(paste0("it has ", p, " columns; the limit is ", limits$full_bandwidth_columns))
  }
  decomposition <- qr(weighted_covariance(x, weights), tol = 1e-10)
  if (decomposition$rank < p) {
    dependent <- names[decomposition$pivot[(decomposition$rank + 1):p]]
    paste("the other columns determine", name_columns(dependent), "linearly")
  }
}
