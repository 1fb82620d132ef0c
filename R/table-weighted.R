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

weighted_covariance <- function(x, weights) {
  if (is.null(weights)) {
    return(covariance_of(x))
  }
  weights <- weights / sum(weights)
  centred <- x - rep(drop(crossprod(weights, x)), each = nrow(x))
  cross_products(centred * sqrt(weights)) / sum(weights * weight_of_others(weights))
}

weighted_iqr <- function(x, weights) {
  diff(core_quantiles(x, weights, c(0.25, 0.75)))
}
