# The rows from which a bandwidth is chosen.

# As many rows of a table as a rule looks at, as `x`, with their `weights` and `cluster`. A row and
# its repeats are one row with their weight. `surplus` is how many times more rows the data have,
# in effect, than were taken.
distinct_sample <- function(table) {
  sample <- list(x = table$values, weights = table$weights, cluster = table$cluster, surplus = 1)
  sample <- thin_sample(sample, sample_size(ncol(sample$x)))
  # For a column whose few other values are all thinned out.
  ends <- core_column_ranges(sample$x)
  sample$whole_spread <- rep(1, ncol(ends))
  for (j in which(ends[1, ] == ends[2, ])) {
    sample$whole_spread[j] <- core_column_sds(table$values[, j, drop = FALSE], NULL)
  }
  # Sorting makes the result independent of the order of the rows.
  sample <- pick_rows(sample, core_kde_order(sample$x))
  if (is.unsorted(column_of(sample$x, 1), strictly = TRUE)) {
    sample <- merge_repeats(sample, table$schema)
  }
  if (!is.null(sample$cluster)) sample$cluster <- number_groups(sample$cluster)
  sample
}

pick_rows <- function(sample, rows) {
  sample$x <- sample$x[rows, , drop = FALSE]
  sample$weights <- sample$weights[rows]
  sample$cluster <- sample$cluster[rows]
  sample$typical <- sample$typical[rows]
  sample
}

merge_repeats <- function(sample, schema) {
  if (ncol(sample$x) > 1) {
    sample <- pick_rows(sample, do.call(order, asplit(unname(sample$x), 2)))
  }
  first <- find_repeats(sample$x, schema)
  if (!is.unsorted(first, strictly = TRUE)) {
    return(sample)
  }
  weights <- if (is.null(sample$weights)) tabulate(first) else rowsum(sample$weights, first)
  sample <- pick_rows(sample, unique(first))
  sample$weights <- weights[weights > 0] / sum(weights)
  sample
}

# The rows without point masses, on the kernel's scale, with their `bounds` there. A column that
# `wraps` is turned so that its circle is cut opposite its mean direction.
smoothed_sample <- function(sample, setting) {
  scales <- setting$scales
  if (length(columns_with(scales, "masses")) > 0) {
    rows <- which(mass_patterns(sample$x, scales) == 0)
    sample <- replace(keep_rows(sample, rows, sample$weights[rows]), "surplus", sample$surplus)
  }
  sample$x <- transform_columns(sample$x, scales)
  sample$bounds <- transform_bounds(setting$bounds, scales)
  sample$wraps <- seq_len(ncol(sample$x)) %in% columns_with(scales, "turn")
  for (j in which(sample$wraps)) {
    turn <- scales[[j]]$turn
    start <- mean_direction(sample$x[, j], sample$weights, turn) - diff(turn) / 2
    sample$x[, j] <- turn[1] + (sample$x[, j] - start) %% diff(turn)
    sample$bounds <- with_turns(sample$bounds, scales, ncol(sample$x))
  }
  sample
}

mean_direction <- function(x, weights, turn) {
  points <- exp(2i * pi * (x - turn[1]) / diff(turn))
  total <- sum(if (is.null(weights)) points else weights * points)
  turn[1] + diff(turn) * (Arg(total) / (2 * pi)) %% 1
}

# A result of smoothed_sample() as the searches take it, with ties spread out (see
# src/kde/bandwidth_columns.h). It also has
#   x, bounds  centred, and divided by each column's `spread`
#   least      for each column, the smallest bandwidth that hides its rounding
#   paired     in one or two dimensions, the most rows that are not pooled on a lattice
#   typical    whether each row is free of outliers
#   split      from 0 to 1, how clearly a column falls into clusters so far apart that its spread
#              says nothing
#   fault      why no full matrix can be chosen, or NULL
selection_sample <- function(sample, names) {
  p <- ncol(sample$x)
  if (!is.null(sample$cluster) && p <= 2) {
    sample <- thin_sample(sample, 2 * all_pairs_size(p))
  }
  columns <- core_kde_smooth(sample$x, sample$weights, new_job("Choosing a bandwidth"))
  if (is.null(sample$weights)) sample$weights <- rep(1 / nrow(sample$x), nrow(sample$x))
  spread <- ifelse(columns$spread > 0, columns$spread, sample$whole_spread)
  sample$typical <- columns$typical | mean(columns$typical) < 0.5
  recorded <- pmin(pmax(t((t(sample$x) - columns$centre) / spread), -1e12), 1e12)
  sample$fault <- full_matrix_fault(recorded, sample$weights * sample$typical, names)
  sample$bounds <- if (!is.null(sample$bounds)) (sample$bounds - columns$centre) / spread
  sample$x <- reflect_into(columns$x, sample$bounds)
  c(sample, list(
    spread = spread, least = columns$least / spread,
    paired = if (is.null(sample$cluster)) all_pairs_size(p) else Inf,
    split = min(max(log(max(columns$separation) / 30) / log(5), 0), 1)
  ))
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
  sample <- pick_rows(sample, rows)
  sample$weights <- if (!is.null(weights)) weights / sum(weights)
  sample
}

without_outliers <- function(sample) {
  if (!all(sample$typical)) {
    sample <- pick_rows(sample, sample$typical)
    sample$weights <- sample$weights / sum(sample$weights)
  }
  sample
}

# Values this close, relative to their size, differ only by rounding error.
rounding_error <- 4 * .Machine$double.eps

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
