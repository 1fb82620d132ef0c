# A kernel estimate's methods for the internal generics of distributions.

#' @export
log_density.discern_kde <- function(object, x) {
  core_kde_log_mean(object, x, new_job("Summing kernels")) + object$log_peak
}

#' @export
draw.discern_kde <- function(object, n, ...) {
  core_kde_draws(object, n, dimension(object), new_seed(), new_job("Drawing"))
}

#' @export
cdf.discern_kde <- function(object, x) {
  unbounded <- function(x) core_kde_cdf(object, x, new_job("Summing kernels"))
  if (is.null(object$bounds)) {
    return(unbounded(x))
  }
  reflected_cdf(unbounded, x, object$bounds, min(object$radius, 9) * object$bandwidth)
}

#' @export
inverse_cdf.discern_kde <- function(object, probs) {
  quantiles <- kde_span(object, object$radius)[1 + (probs == 1)]
  inner <- probs > 0 & probs < 1
  # No positive double is as small as the normal tail past 39.
  quantiles[inner] <- invert_kde_cdf(object, probs[inner], kde_span(object, min(object$radius, 39)))
  quantiles
}

# Newton's method within a bracket, which is halved wherever a step would leave it or fails to
# shrink fast. Where the CDF is flat, this finds the least point that reaches the probability.
invert_kde_cdf <- function(object, probs, ends) {
  lower <- rep(ends[1], length(probs))
  upper <- rep(ends[2], length(probs))
  x <- (lower + upper) / 2
  last_step <- upper - lower
  open <- seq_along(probs)
  while (length(open) > 0) {
    at <- x[open]
    excess <- cdf(object, at) - probs[open]
    lower[open[excess < 0]] <- at[excess < 0]
    upper[open[excess >= 0]] <- at[excess >= 0]
    target <- at - excess / exp(log_density(object, matrix(at)))
    trusted <- !is.na(target) & target >= lower[open] & target <= upper[open] &
      abs(target - at) <= last_step[open] / 2
    x[open] <- ifelse(trusted, target, (lower[open] + upper[open]) / 2)
    last_step[open] <- abs(x[open] - at)
    open <- open[last_step[open] > 1e-12 * object$bandwidth]
  }
  x
}

#' @export
as_mixture.discern_kde <- function(object) {
  if (dimension(object) == 1 && object$kernel == "gaussian" && is.null(object$bounds)) {
    n <- nrow(object$values)
    list(
      mean = as.vector(object$values), sd = rep(object$bandwidth, n),
      weights = if (is.null(object$weights)) rep(1 / n, n) else object$weights
    )
  }
}

# Reflection acts on each column alone, and only the Gaussian kernel is its own margin.
#' @export
exact_margin.discern_kde <- function(object, columns) {
  if (object$kernel != "gaussian") {
    return(NULL)
  }
  mix <- if (!is.null(object$mix) && length(columns) > 1) marginal_factor(object$mix, columns)
  bounds <- object$bounds[columns, , drop = FALSE]
  new_kde(
    object$values[, columns, drop = FALSE], marginal_schema(object$schema, columns),
    new_bandwidth(object$bandwidth[columns], mix),
    weights = object$weights, bounds = if (any(is.finite(bounds))) bounds, tolerance = 1e-3
  )
}

# In one dimension, the range of the data with `reach` bandwidths either side, cut to the bounds.
kde_span <- function(object, reach) {
  ends <- core_column_ranges(object$values)[, 1] + c(-1, 1) * reach * object$bandwidth
  if (is.null(object$bounds)) ends else pmin(pmax(ends, object$bounds[1]), object$bounds[2])
}
