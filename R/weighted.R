# Summaries under weights, where NULL means equal weights and only the ratios of weights matter.
# With equal weights each is the usual one.

# Kish's effective sample size.
effective_count <- function(weights, rows) {
  if (is.null(weights)) rows else sum(weights)^2 / sum(weights^2)
}

# 1 - weight, for weights that sum to 1, without the cancellation where one of them is nearly all.
weight_of_others <- function(weights) {
  heaviest <- which.max(weights)
  replace(1 - weights, heaviest, sum(weights[-heaviest]))
}

centre_rows <- function(x, weights) {
  x - rep(drop(crossprod(weights, x)) / sum(weights), each = nrow(x))
}

weighted_covariance <- function(x, weights) {
  if (is.null(weights)) {
    return(stats::cov(x))
  }
  weights <- weights / sum(weights)
  crossprod(centre_rows(x, weights) * sqrt(weights)) / sum(weights * weight_of_others(weights))
}

# Scales first, so that no square overflows or underflows.
weighted_sd <- function(x, weights = NULL) {
  size <- max(x) / 2 - min(x) / 2
  if (size == 0) 0 else size * sqrt(drop(weighted_covariance(matrix((x - x[1]) / size), weights)))
}

# Each value stands at the middle of its weight, and the first and last at 0 and 1: type 7.
sorted_quantile <- function(sorted, weights, probs) {
  n <- length(sorted)
  if (n == 1) {
    return(rep(sorted, length(probs)))
  }
  if (is.null(weights)) {
    below <- pmin(floor(1 + probs * (n - 1)), n - 1)
    fraction <- 1 + probs * (n - 1) - below
  } else {
    places <- c(0, cumsum(weights[-1] + weights[-n]))
    targets <- probs * places[n]
    below <- findInterval(targets, places, all.inside = TRUE)
    fraction <- (targets - places[below]) / pmax(places[below + 1] - places[below], 1e-300)
  }
  sorted[below] + fraction * (sorted[below + 1] - sorted[below])
}

weighted_iqr <- function(x, weights = NULL) {
  if (is.null(weights)) {
    return(stats::IQR(x))
  }
  order <- order(x)
  diff(sorted_quantile(x[order], weights[order], c(0.25, 0.75)))
}
