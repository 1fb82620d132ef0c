# A distribution is a fit of class `discern_distribution` with a `schema` (see table-schema.R). Each
# family gives methods of these internal generics, which see only checked double matrices, and the
# public verbs below are written once in terms of them.

# The log density at each row of `x`, which is finite.
log_density <- function(object, x) UseMethod("log_density")

# A matrix of `n` draws.
draw <- function(object, n, ...) UseMethod("draw")

# In one dimension, the CDF at a vector of finite points.
cdf <- function(object, x) UseMethod("cdf")

# In one dimension, the quantiles at a vector of probabilities in [0, 1].
inverse_cdf <- function(object, probs) UseMethod("inverse_cdf")

new_distribution <- function(fields, schema, class) {
  new_fit(c(fields, list(schema = schema)), c(class, "discern_distribution"))
}

is_distribution <- function(x) {
  inherits(x, "discern_distribution")
}

dimension <- function(object) {
  length(object$schema$names)
}

#' Densities, draws and quantiles of a distribution
#'
#' Every distribution in the package, given or fitted, answers these verbs.
#'
#' Columns of `newdata` are matched by name, and extra ones are ignored. Only a table without
#' column names is matched by position. A row with `NA` gives `NA`, and a row with an infinite value
#' has density 0.
#'
#' @param object,x A distribution, such as the result of [fit_kde()].
#' @param newdata,data A vector, matrix or data frame with the distribution's columns.
#' @param type A string: `"density"`, `"log_density"` or, in one dimension, `"cdf"`.
#' @param nsim A whole number: how many rows to draw.
#' @param seed `NULL`, or a whole number that fixes these draws and leaves R's random stream as it
#'   was.
#' @param probs A numeric vector of probabilities.
#' @param names A logical: label the quantiles with their percentages?
#' @param ... Unused; a misspelt argument is an error.
#' @return
#' * `predict()`: a numeric vector with a value for each row.
#' * `simulate()`: `nsim` rows with the container, names, classes and levels of the training data.
#'   Draws for integer and `Date` columns are therefore rounded.
#' * `quantile()`: a vector as long as `probs`; for one dimension only.
#' * `logLik()`: \eqn{\sum_i \log p(x_i)} over the rows of `newdata`, of class `logLik`.
#' * `augment()`: the data as a data frame, with the columns `.density` and `.log_density`.
#' * `summary()`: a list of the fit and its `glance()` and `tidy()` tables.
#' @examples
#' fit <- fit_kde(faithful$eruptions)
#' predict(fit, c(2, 3, 4))
#' quantile(fit, c(0.1, 0.9))
#' simulate(fit, 5, seed = 1)
#' logLik(fit, c(2, 3, 4))
#' @name distribution_verbs
NULL

#' @rdname distribution_verbs
#' @export
predict.discern_distribution <- function(object, newdata,
                                         type = c("density", "log_density", "cdf"), ...) {
  check_dots_empty(...)
  check_fit(object)
  type <- check_choice(type, c("density", "log_density", "cdf"))
  if (missing(newdata)) {
    abort("`newdata` is missing: give the rows at which to evaluate the distribution.")
  }
  x <- encode_table(newdata, object$schema, "newdata")
  switch(type,
    density = exp(log_density_anywhere(object, x)),
    log_density = log_density_anywhere(object, x),
    cdf = cdf_anywhere(check_univariate(object, "`type = \"cdf\"`"), as.vector(x))
  )
}

# log_density() for rows that may hold NA or infinite values.
log_density_anywhere <- function(object, x) {
  if (nrow(x) > 0 && is.finite(sum(x))) {
    return(log_density(object, x))
  }
  result <- ifelse(stats::complete.cases(x), -Inf, NA_real_)
  finite <- rowSums(is.finite(x)) == ncol(x)
  if (any(finite)) {
    result[finite] <- log_density(object, x[finite, , drop = FALSE])
  }
  as.double(result)
}

cdf_anywhere <- function(object, x) {
  result <- as.double(x > 0)
  finite <- is.finite(x)
  if (any(finite)) {
    result[finite] <- cdf(object, x[finite])
  }
  result
}

check_univariate <- function(object, what) {
  if (dimension(object) != 1) {
    abort(what, " is for one dimension, but this distribution has ", dimension(object), ".")
  }
  object
}

#' @rdname distribution_verbs
#' @export
simulate.discern_distribution <- function(object, nsim = 1, seed = NULL, ...) {
  check_dots_empty(...)
  simulate_table(object, nsim, seed)
}

# `...` goes to the family's draw().
simulate_table <- function(object, nsim, seed, ...) {
  check_fit(object)
  nsim <- check_count(nsim)
  check_limit(as.double(nsim) * dimension(object), limits$cells, "`nsim` asks for", "cells")
  values <- matrix(0, 0, dimension(object))
  if (nsim > 0) {
    values <- with_seed(seed, draw(object, nsim, ...))
  }
  decode_table(values, object$schema)
}

#' @rdname distribution_verbs
#' @export
quantile.discern_distribution <- function(x, probs = seq(0, 1, 0.25), names = TRUE, ...) {
  check_dots_empty(...)
  check_univariate(check_fit(x), "quantile()")
  check_flag(names)
  if (!is.numeric(probs) || anyNA(probs) || any(probs < 0 | probs > 1)) {
    abort_expected("probs", "probabilities from 0 to 1", probs)
  }
  values <- if (length(probs) > 0) inverse_cdf(x, as.double(probs)) else double()
  result <- decode_column(values, x$schema$columns[[1]], round = FALSE)
  if (names) {
    names(result) <- sprintf("%s%%", format_number(100 * probs, 7))
  }
  result
}

#' @rdname distribution_verbs
#' @export
logLik.discern_distribution <- function(object, newdata, ...) {
  check_dots_empty(...)
  values <- predict(object, newdata, type = "log_density")
  new_log_likelihood(sum(values), length(values), object[["df"]])
}

# `df` is the number of fitted parameters, for families that have one.
new_log_likelihood <- function(value, rows, df = NULL) {
  structure(value, nobs = rows, df = if (is.null(df)) NA_real_ else df, class = "logLik")
}

#' @rdname distribution_verbs
#' @export
augment.discern_distribution <- function(x, data, newdata = data, ...) {
  check_dots_empty(...)
  if (missing(data) && missing(newdata)) {
    abort("`data` is missing: give the rows to which the density is to be added.")
  }
  values <- predict(x, newdata, type = "log_density")
  append_columns(newdata, x$schema, .density = exp(values), .log_density = values)
}

#' @rdname distribution_verbs
#' @export
summary.discern_distribution <- function(object, ...) {
  new_summary(check_fit(object))
}
