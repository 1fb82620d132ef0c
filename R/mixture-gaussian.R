#' A known Gaussian mixture
#'
#' The distribution with density
#' \deqn{p(x) = \sum_{j=1}^k w_j \, N(x; \mu_j, \Sigma_j).}
#' It answers all the [distribution verbs][distribution_verbs]. Densities are summed in log space,
#' so log densities stay accurate far into the tails. To estimate a mixture from data, see
#' [fit_mixture()].
#'
#' @param mean A numeric vector with the mean of each univariate component, or a matrix or data
#'   frame with a row for each multivariate one. Its column names name the variables.
#' @param sd Positive standard deviations: one number, or one for each component. With a matrix of
#'   means it may also be a matrix of the same shape. Columns are then independent within a
#'   component.
#' @param weights `NULL` for equal weights, or a non-negative number for each component. They are
#'   scaled to sum to 1.
#' @param cov In place of `sd`, a list with a positive definite covariance matrix for each
#'   component, an array of them, or one matrix for all. Named rows and columns are matched to the
#'   columns of `mean`.
#' @return A distribution of class `discern_mixture`: a list with `weights`, `mean` and `sd`
#'   (vectors in one dimension, and otherwise matrices with a row for each component) and, in more
#'   than one dimension, the list `cov`. That is left out for diagonal matrices of over 10 million
#'   cells in all.
#'
#'   `tidy()` gives a row for each component and variable, with `weight`, `mean` and `sd`.
#'   `glance()` gives the numbers of `components` and `dimensions`, and the kind of `covariance`.
#' @section Limits:
#' At most 1,000,000 components and 10,000 dimensions.
#' @examples
#' p <- gaussian_mixture(c(-2, 2), sd = c(1, 0.5), weights = c(3, 1))
#' predict(p, c(-2, 0, 2))
#' quantile(p, c(0.1, 0.5, 0.9))
#'
#' tilted <- matrix(c(1, 0.8, 0.8, 1), 2)
#' q <- gaussian_mixture(rbind(c(a = 0, b = 0), c(3, 1)), cov = list(diag(2), tilted))
#' simulate(q, 3, seed = 1)
#' @export
gaussian_mixture <- function(mean, sd = 1, weights = NULL, cov = NULL) {
  mean <- check_means(mean)
  k <- nrow(mean)
  weights <- if (is.null(weights)) rep(1 / k, k) else check_component_weights(weights, k)
  schema <- mixture_schema(mean)
  if (is.null(cov)) {
    return(new_mixture(weights, mean, sd = check_sds(sd, mean), schema = schema))
  }
  if (!missing(sd)) {
    abort("Give `sd` or `cov`, not both.")
  }
  new_mixture(weights, mean, factors = covariance_factors(cov, mean), schema = schema)
}

# `mean` and `sd` have a row for each component. `factors`, given in place of `sd`, is a p x p x k
# array of upper Cholesky factors.
new_mixture <- function(weights, mean, sd = NULL, factors = NULL, schema) {
  p <- ncol(mean)
  fields <- list(weights = weights, mean = NULL, sd = NULL, cov = NULL)
  if (p == 1) {
    fields$mean <- as.vector(mean)
    fields$sd <- as.vector(if (is.null(factors)) sd else factors)
    return(new_distribution(fields, schema, "discern_mixture"))
  }
  shape <- function(values) matrix(values, ncol = p, dimnames = list(NULL, schema$names))
  square <- function(values) `dimnames<-`(values, list(schema$names, schema$names))
  fields$mean <- shape(mean)
  if (is.null(factors)) {
    fields$sd <- shape(sd)
    if (as.double(p) * length(sd) <= 1e7) {
      fields$cov <- lapply(seq_along(weights), function(j) square(diag(fields$sd[j, ]^2)))
    }
  } else {
    # Dividing by each column's size first keeps the squares from overflowing or underflowing.
    sizes <- colSums(abs(factors))
    fields$sd <- shape(t(sizes * sqrt(colSums((factors / rep(sizes, each = p))^2))))
    fields$cov <- lapply(seq_along(weights), function(j) square(cross_products(factors[, , j])))
    fields$factors <- factors
  }
  new_distribution(fields, schema, "discern_mixture")
}

mixture_schema <- function(mean) {
  check_limit(ncol(mean), limits$columns, "`mean` has", "columns")
  check_distinct_names(colnames(mean), colnames(mean), "mean")
  numeric_schema(ncol(mean), colnames(mean))
}

# Returns a matrix with a row for each component.
check_means <- function(mean) {
  if (is.data.frame(mean)) {
    mean <- as.matrix(mean)
  }
  if (!is.numeric(mean) || length(mean) == 0 || length(dim(mean)) > 2 || !all(is.finite(mean))) {
    abort_expected("mean", "a vector or matrix of finite numbers", mean)
  }
  check_limit(NROW(mean), limits$components, "`mean` has", "components")
  matrix(as.double(mean), NROW(mean), dimnames = list(NULL, if (is.matrix(mean)) colnames(mean)))
}

check_sds <- function(sd, mean) {
  if (!is.numeric(sd) || !all(is.finite(sd) & sd >= .Machine$double.xmin)) {
    abort_expected("sd", "finite, positive numbers", sd)
  }
  fits <- if (is.matrix(sd)) identical(dim(sd), dim(mean)) else length(sd) %in% c(1, nrow(mean))
  if (!fits) {
    shapes <- c(
      "one number", paste0("one for each component (", nrow(mean), ")"),
      if (ncol(mean) > 1) "a matrix shaped like `mean`"
    )
    abort_expected("sd", enumerate(shapes, "or"), sd)
  }
  if (is.matrix(sd)) {
    sd <- sd[, variable_order(colnames(sd), mean, "sd")]
  }
  matrix(as.double(sd), nrow(mean), ncol(mean))
}

check_component_weights <- function(weights, k) {
  if (length(weights) != k) {
    abort_expected("weights", paste0("one number for each component (", k, ")"), weights)
  }
  as_probabilities(weights, "weights")
}

as_probabilities <- function(x, arg) {
  if (!is.numeric(x) || !all(is.finite(x) & x >= 0) || !any(x > 0)) {
    abort_expected(arg, "finite, non-negative numbers that are not all 0", x)
  }
  x <- as.double(x)
  if (!is.finite(sum(x))) {
    x <- x / max(x)
  }
  x / sum(x)
}

# Where among `names` the columns of `mean` are.
variable_order <- function(names, mean, arg) {
  if (is.null(names) || is.null(colnames(mean))) {
    return(seq_len(ncol(mean)))
  }
  places <- match(colnames(mean), names)
  if (anyNA(places)) {
    abort(code(arg), " lacks ", name_columns(colnames(mean)[is.na(places)]), " of `mean`.")
  }
  places
}

covariance_factors <- function(cov, mean) {
  k <- nrow(mean)
  p <- ncol(mean)
  check_limit(as.double(k) * p * p, limits$cells, "`cov` would have", "cells")
  matrices <- if (length(dim(cov)) == 3) {
    asplit(cov, 3)
  } else if (is.list(cov) || (p == 1 && is.numeric(cov))) {
    as.list(cov)
  } else {
    list(cov)
  }
  if (!length(matrices) %in% c(1, k)) {
    abort(
      "`cov` must hold one matrix, or one for each component (", k, "), not ", length(matrices), "."
    )
  }
  args <- if (is.list(cov)) paste0("cov[[", seq_along(matrices), "]]") else "cov"
  array(unlist(Map(covariance_factor, matrices, args, list(mean))), c(p, p, k))
}

covariance_factor <- function(cov, arg, mean) {
  p <- ncol(mean)
  if (!is.numeric(cov) || NROW(cov) != p || length(cov) != p * p || !all(is.finite(cov))) {
    abort_expected(arg, paste0(
      "a finite ", p, " x ", p, " matrix, since `mean` has ", count_of(p, "column"),
      " (and a row for each component)"
    ), cov)
  }
  places <- variable_order(if (is.matrix(cov)) colnames(cov), mean, arg)
  cov <- matrix(as.double(cov), p)[places, places, drop = FALSE]
  spread <- sqrt(abs(diag(cov)))
  if (any(abs(cov - t(cov)) > 1e-8 * outer(spread, spread))) {
    abort(code(arg), " must be symmetric, but differs from its transpose.")
  }
  factor <- tryCatch(chol(cov), error = function(error) NULL)
  # A smaller pivot is rounding error.
  if (is.null(factor) || any(diag(factor) < 3e-8 * spread)) {
    abort(code(arg), " must be positive definite, but gives some direction no positive variance.")
  }
  factor
}
