#' A distribution from your own functions
#'
#' Wraps a log density, a sampler or both, so that any distribution answers the
#' [distribution verbs][distribution_verbs] and can be compared with any other.
#'
#' In one dimension the log density is enough: the CDF \eqn{F(x) = \int_{-\infty}^x p(u) \, du}
#' then comes from adaptive quadrature, and quantiles and draws from inverting it. A distribution
#' with only a sampler is compared with others through its draws, as a sample would be.
#'
#' @param log_density `NULL`, or a function that returns the normalised log density of each point,
#'   `-Inf` where the density is 0. It gets a numeric vector in one dimension, and otherwise a
#'   matrix with a row for each point.
#' @param sampler `NULL`, or a function of `n` that returns `n` draws: a numeric vector in one
#'   dimension, and otherwise a matrix or data frame with `dim` columns.
#' @param cdf `NULL`, or in one dimension a function that returns the CDF at each point of a vector.
#' @param dim A whole number: the number of columns.
#' @param support `NULL` for all of space, or `c(lower, upper)`, or a list of such pairs, one for
#'   each column. The density is 0 outside, and your functions are not called there.
#' @param names `NULL`, or a character vector that names the columns, so that they are matched to
#'   data by name.
#' @return A distribution of class `discern_custom`. `tidy()` gives the `lower` and `upper` end of
#'   each `variable`'s support, and `glance()` says which functions were given.
#' @section Limits:
#' Quadrature has to find the mass. It looks around the sampler's draws, the CDF's quantiles and the
#' peaks of the log density, and gives an error if what it finds is not close to 1. A narrow bump
#' far from the rest needs a `sampler` or a `cdf`. Point masses are not supported; see
#' [categorical()].
#' @examples
#' p <- distribution(function(x) dgamma(x, 3, log = TRUE), support = c(0, Inf))
#' predict(p, 2, type = "cdf")
#' pgamma(2, 3)
#' kl_divergence(p, gaussian_mixture(3, sqrt(3)))
#' @export
distribution <- function(log_density = NULL, sampler = NULL, cdf = NULL, dim = 1, support = NULL,
                         names = NULL) {
  functions <- list(log_density = log_density, sampler = sampler, cdf = cdf)
  for (arg in c("log_density", "sampler", "cdf")) {
    if (!is.null(functions[[arg]]) && !is.function(functions[[arg]])) {
      abort_expected(arg, "a function or NULL", functions[[arg]])
    }
  }
  if (is.null(log_density) && is.null(sampler) && is.null(cdf)) {
    abort("Give at least one of `log_density`, `sampler` and `cdf`.")
  }
  dim <- check_count(dim, 1, limits$columns)
  if (!is.null(cdf) && dim > 1) {
    abort("`cdf` is for one dimension, but `dim` is ", dim, ".")
  }
  if (!is.null(names) && !(is.character(names) && length(unique(names)) == dim &&
                             length(names) == dim)) {
    abort_expected("names", paste0("a distinct name for each column (", dim, ")"), names)
  }
  fields <- c(functions, list(support = check_support(support, dim)))
  new_distribution(fields, numeric_schema(dim, names), "discern_custom")
}

# Returns a matrix with the lower and upper end of each column in its two rows.
check_support <- function(support, dim) {
  pairs <- if (is.list(support)) support else list(if (is.null(support)) c(-Inf, Inf) else support)
  is_pair <- function(pair) is.numeric(pair) && length(pair) == 2 && isTRUE(pair[1] < pair[2])
  if (!length(pairs) %in% c(1, dim) || !all(vapply(pairs, is_pair, NA))) {
    expected <- "c(lower, upper) with lower < upper, or a list of one such pair for each column"
    abort_expected("support", expected, support)
  }
  matrix(as.double(unlist(pairs)), 2, dim)
}

within_support <- function(object, x) {
  support <- object$support
  inside <- rep(TRUE, nrow(x))
  for (j in which(colSums(is.finite(support)) > 0)) {
    inside <- inside & x[, j] >= support[1, j] & x[, j] <= support[2, j]
  }
  inside
}

# Calls one of the user's functions on the rows of `x`, and checks that it gives a number for each.
call_pointwise <- function(object, arg, x) {
  dimnames(x) <- list(NULL, object$schema$given)
  values <- object[[arg]](if (ncol(x) == 1) as.vector(x) else x)
  if (!is.numeric(values) || length(values) != nrow(x)) {
    abort(
      code(arg), " must return a number for each of the ", count_of(nrow(x), "point"),
      " that it was given, not ", describe(values), "."
    )
  }
  as.double(values)
}

#' @export
has_density.discern_custom <- function(object) {
  !is.null(object$log_density)
}

#' @export
log_density.discern_custom <- function(object, x) {
  values <- unchecked_log_density(object, x)
  if (anyNA(values)) {
    abort(
      "`log_density` returned NA or NaN at ", describe(unname(x[which(is.na(values))[1], ])),
      ". Return -Inf where the density is 0, or give `support`."
    )
  }
  values
}

unchecked_log_density <- function(object, x) {
  if (!has_density(object)) {
    abort("This distribution has no density: give distribution() a `log_density`.")
  }
  inside <- within_support(object, x)
  values <- rep(-Inf, nrow(x))
  if (any(inside)) {
    values[inside] <- call_pointwise(object, "log_density", x[inside, , drop = FALSE])
  }
  values
}

#' @export
draw.discern_custom <- function(object, n, ...) {
  if (is.null(object$sampler)) {
    if (dimension(object) > 1) {
      abort("This distribution cannot be drawn from: give distribution() a `sampler`.")
    }
    return(matrix(inverse_cdf(object, stats::runif(n))))
  }
  draws <- encode_table(object$sampler(n), object$schema, "sampler(n)")
  if (nrow(draws) != n) {
    abort("`sampler` must return the ", count_of(n, "draw"), " asked for, not ", nrow(draws), ".")
  }
  if (!all(is.finite(draws)) || !all(within_support(object, draws))) {
    abort("`sampler` must return finite draws within `support`, but some are not.")
  }
  draws
}

#' @export
cdf.discern_custom <- function(object, x) {
  if (is.null(object$cdf)) {
    return(cdf_from_table(tabulate_cdf(object), x))
  }
  support <- object$support
  values <- as.double(x >= support[2])
  inside <- x > support[1] & x < support[2]
  if (any(inside)) {
    values[inside] <- call_pointwise(object, "cdf", matrix(x[inside]))
  }
  if (!isTRUE(all(values > -1e-9 & values < 1 + 1e-9))) {
    abort("`cdf` must return probabilities from 0 to 1, not ", describe(range(values)), ".")
  }
  pmin(pmax(values, 0), 1)
}

#' @export
inverse_cdf.discern_custom <- function(object, probs) {
  if (!is.null(object[["quantile"]])) {
    return(object$quantile(probs))
  }
  result <- object$support[1 + (probs == 1)]
  inside <- probs > 0 & probs < 1
  if (any(inside)) {
    result[inside] <- if (is.null(object$cdf)) {
      quantiles_from_table(tabulate_cdf(object), probs[inside])
    } else {
      invert_given_cdf(object, probs[inside])
    }
  }
  result
}

invert_given_cdf <- function(object, probs) {
  for (reach in 2^c(4, 16, 64, 256, 1023)) {
    ends <- cdf(object, c(-reach, reach))
    if (ends[1] < min(probs) && ends[2] >= max(probs)) {
      limit <- rep(reach, length(probs))
      return(bisect(function(x) cdf(object, x), probs, -limit, limit))
    }
  }
  abort("`cdf` must rise from 0 to 1, but runs over ", describe(ends), ".")
}

#' @export
landmarks.discern_custom <- function(object) {
  support <- as.vector(object$support)
  probs <- c(10^(-9:-3), 1:255 / 256, 1 - 10^(-3:-9))
  breaks <- if (!is.null(object[["quantile"]])) {
    sort(unique(c(object$quantile(probs), object$corners)))
  } else if (!is.null(object$sampler)) {
    breaks_from_draws(object)
  } else if (!is.null(object$cdf)) {
    invert_given_cdf(object, probs)
  } else {
    breaks_from_peaks(function(x) unchecked_log_density(object, matrix(x)), support)
  }
  list(breaks = breaks, support = support)
}

#' @export
print.discern_custom <- function(x, ...) {
  given <- unlist(glance(x)[-1])
  ranges <- tidy(x)
  print_fields(paste("Distribution in", count_of(dimension(x), "dimension")), c(
    if (is.null(x[["label"]])) c(Given = enumerate(names(given)[given])) else c(Family = x$label),
    Support = enumerate(paste(format_number(ranges$lower), "to", format_number(ranges$upper)))
  ))
  invisible(x)
}

#' @export
tidy.discern_custom <- function(x, ...) {
  x <- check_fit(x)
  support <- x$support
  data.frame(variable = x$schema$names, lower = support[1, ], upper = support[2, ])
}

#' @export
glance.discern_custom <- function(x, ...) {
  x <- check_fit(x)
  data.frame(
    dimensions = dimension(x), log_density = !is.null(x$log_density),
    sampler = !is.null(x$sampler), cdf = !is.null(x$cdf)
  )
}
