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
  columns <- core_column_profiles(sample$x, sample$weights, new_job("Choosing a bandwidth"))
  spread <- columns$spread
  # A column whose few other values were all thinned out.
  spread[spread == 0] <- core_column_sds(values[, spread == 0, drop = FALSE], NULL)

  rows <- distinct_rows(columns)
  weights <- rows$pool(if (is.null(weights)) rep(1, nrow(sample$x)) else sample$weights)
  weights <- weights / sum(weights)
  # Outliers are brought in to where their squares cannot overflow.
  bring_in <- function(x) if (max(-min(x), max(x)) > 1e12) pmin(pmax(x, -1e12), 1e12) else x
  x <- bring_in(t((t(sample$x[rows$kept, , drop = FALSE]) - columns$centre) / spread))
  bounds <- if (!is.null(bounds)) (bounds - columns$centre) / spread
  typical <- columns$typical[rows$kept]
  typical <- typical | mean(typical) < 0.5
  fault <- full_matrix_fault(x, weights * typical, names)

  least <- double(ncol(x))
  for (j in which(lengths(columns$levels) > 0)) {
    ties <- tie_offsets(
      (columns$levels[[j]] - columns$centre[j]) / spread[j], columns$ranks[rows$kept, j], weights,
      scale = min(1, columns$within[j] / spread[j], na.rm = TRUE), stream = j
    )
    x[, j] <- x[, j] + bring_in(ties$offsets)
    least[j] <- ties$least
  }
  counts <- tabulate(columns$ranks[, 1])
  list(
    x = reflect_into(x, bounds), weights = weights, spread = spread, bounds = bounds, fault = fault,
    tied = sum(counts[counts > 1]) / sum(counts), split = !all(is.na(columns$within)),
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
