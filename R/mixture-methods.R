# The verbs of `discern_mixture`, which gaussian_mixture() and fit_mixture() both return.

#' @export
log_density.discern_mixture <- function(object, x) {
  core_mixture_log_density(object, x, new_job("Evaluating"))
}

#' @export
draw.discern_mixture <- function(object, n, ...) {
  core_mixture_draws(object, n, dimension(object), new_seed(), new_job("Drawing"))
}

#' @export
as_mixture.discern_mixture <- function(object) {
  if (dimension(object) == 1) .subset(object, c("mean", "sd", "weights"))
}

#' @export
exact_margin.discern_mixture <- function(object, columns) {
  k <- length(object$weights)
  factors <- if (!is.null(object$factors)) {
    margins <- lapply(seq_len(k), function(j) marginal_factor(object$factors[, , j], columns))
    array(unlist(margins), c(length(columns), length(columns), k))
  }
  new_mixture(
    object$weights, object$mean[, columns, drop = FALSE], object$sd[, columns, drop = FALSE],
    factors, marginal_schema(object$schema, columns)
  )
}

#' @export
cdf.discern_mixture <- function(object, x) {
  core_mixture_cdf(object, x, new_job("Evaluating"))
}

# An upper quantile is a lower one of the mirror image, where the CDF keeps its relative accuracy.
#' @export
inverse_cdf.discern_mixture <- function(object, probs) {
  mixture <- as_mixture(object)
  upper <- probs > 0.5
  result <- double(length(probs))
  result[!upper] <- lower_quantiles(mixture, probs[!upper])
  mixture$mean <- -mixture$mean
  result[upper] <- -lower_quantiles(mixture, 1 - probs[upper])
  result
}

# A mixture's quantile lies between the least and the greatest of its components' quantiles.
lower_quantiles <- function(mixture, probs) {
  result <- rep(-Inf, length(probs))
  z <- stats::qnorm(probs[probs > 0])
  job <- new_job("Evaluating")
  result[probs > 0] <- bisect(
    function(x) core_mixture_cdf(mixture, x, job), probs[probs > 0],
    lower = min(mixture$mean) + z * max(mixture$sd), upper = max(mixture$mean) + z * min(mixture$sd)
  )
  result
}

#' @export
landmarks.discern_mixture <- function(object) {
  list(breaks = bump_breaks(object$mean, object$sd), support = c(-Inf, Inf))
}

#' @export
print.discern_mixture <- function(x, ...) {
  about <- glance(x)
  listed <- function(values) enumerate(format_number(values, 4))
  fields <- c(Weights = listed(x$weights))
  fields <- if (dimension(x) == 1) {
    c(fields, Means = listed(x$mean), SDs = listed(x$sd))
  } else {
    c(fields, Columns = enumerate(x$schema$names), Covariance = about$covariance)
  }
  if (!is.null(about$nobs)) {
    fields["Fitted to"] <- count_of(about$nobs, "row")
    fields["Log-likelihood"] <- format_number(about$logLik, 6)
  }
  print_fields(paste("Gaussian mixture of", count_of(about$components, "component")), fields)
  invisible(x)
}

#' @export
tidy.discern_mixture <- function(x, ...) {
  x <- check_fit(x)
  p <- dimension(x)
  data.frame(
    component = rep(seq_along(x$weights), each = p), weight = rep(x$weights, each = p),
    variable = x$schema$names, mean = as.vector(t(x$mean)), sd = as.vector(t(x$sd))
  )
}

#' @export
glance.discern_mixture <- function(x, ...) {
  x <- check_fit(x)
  data.frame(
    components = length(x$weights), dimensions = dimension(x),
    covariance = if (is.null(x$factors)) "diagonal" else "full"
  )
}

#' @export
exact_mean.discern_mixture <- function(object) {
  drop(object$weights %*% as.matrix(object$mean))
}

# With the given columns first, the factor of a covariance is [A B; 0 C]. The others then have the
# factor C and the mean mu + B'z, where A'z is the given values less their mean.
#' @export
exact_conditional.discern_mixture <- function(object, columns, values) {
  k <- length(object$weights)
  free <- seq_len(dimension(object))[-columns]
  mean <- object$mean[, free, drop = FALSE]
  gaps <- values - t(object$mean[, columns, drop = FALSE])
  factors <- NULL
  if (is.null(object$factors)) {
    pivots <- t(object$sd[, columns, drop = FALSE])
    z <- gaps / pivots
  } else {
    factors <- array(0, c(length(free), length(free), k))
    z <- pivots <- gaps
    first <- seq_along(columns)
    for (j in seq_len(k)) {
      factor <- marginal_factor(object$factors[, , j], c(columns, free))
      pivots[, j] <- diag(factor)[first]
      z[, j] <- backsolve(factor, gaps[, j], length(first), transpose = TRUE)
      mean[j, ] <- mean[j, ] + z[, j] %*% factor[first, -first, drop = FALSE]
      factors[, , j] <- factor[-first, -first]
    }
  }
  terms <- log(object$weights) - colSums(z^2 / 2 + log(pivots))
  if (max(terms) > -Inf) {
    weights <- exp(terms - max(terms))
    new_mixture(
      weights / sum(weights), mean, object$sd[, free, drop = FALSE], factors,
      marginal_schema(object$schema, free)
    )
  }
}
