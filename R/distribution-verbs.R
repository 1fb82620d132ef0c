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

# The generics below have defaults, so a family gives only those that it can do better.

# A matrix of `n` draws that meet a condition (see table-given.R and draw_until_met()).
draw_given <- function(object, n, given, ...) UseMethod("draw_given")

# `x` with each NA drawn given the rest of its row. It serves the default draw_given().
draw_missing <- function(object, x, ...) UseMethod("draw_missing")

# The distribution of some columns in closed form, with marginal_schema(), or NULL.
exact_margin <- function(object, columns) UseMethod("exact_margin")

# Likewise that of the other columns, given a vector of the `values` of these.
exact_conditional <- function(object, columns, values) UseMethod("exact_conditional")

# The log density of some columns alone. `x` has just those columns.
log_margin <- function(object, x, columns) UseMethod("log_margin")

# The mean of each column in closed form, or NULL.
exact_mean <- function(object) UseMethod("exact_mean")

# In one dimension, the `value` and `share` of each point mass beside the density, or NULL.
point_masses <- function(object) UseMethod("point_masses")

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
#' @section Conditions:
#' `given` takes three forms, on every distribution.
#'
#' | Form | Example | Draws |
#' |---|---|---|
#' | A named list | `list(sex = "F", age = 30:39)` | Have that value, or one of those values |
#' | A one-sided formula | `~ sex == "F" & age > 65` | Make it `TRUE` |
#' | A data frame | `data.frame(age = c(30, 70))` | One for each row, in order |
#'
#' What a family cannot draw directly is met by rejection. A condition that under 1 in 10,000 draws
#' meet is an error of class `discern_unmet_condition`, which names it. `NA` asks for `NA`, except
#' that a distribution which never draws `NA` leaves such a cell of a data frame free.
#'
#' @param object,x A distribution, such as the result of [fit_kde()].
#' @param newdata,data A vector, matrix or data frame with the distribution's columns.
#' @param type A string: `"density"`, `"log_density"`, `"cdf"` (in one dimension) or `"tail_prob"`.
#'   The last is \eqn{P(p(X) \le p(x))}, the probability of a row whose density is no higher: an
#'   anomaly score that is small for unusual rows. It is computed as in [density_region()]. From
#'   draws, values under 0.001 are extrapolated, and are good for ranking only.
#' @param nsim A whole number: how many rows to draw.
#' @param seed `NULL`, or a whole number that fixes these draws and leaves R's random stream as it
#'   was.
#' @param given `NULL`, a named list, a one-sided formula or a data frame: see Conditions.
#' @param probs A numeric vector of probabilities. `NA` gives `NA`.
#' @param names A logical: label the quantiles with their percentages?
#' @param ... Unused; a misspelt argument is an error.
#' @return
#' * `predict()`: a numeric vector with a value for each row.
#' * `simulate()`: `nsim` rows with the container, names, classes and levels of the training data.
#'   Draws for integer and `Date` columns are therefore rounded. The attribute `"seed"` is as in
#'   [stats::simulate()].
#' * `quantile()`: a vector as long as `probs`; for one dimension only.
#' * `mean()`: the mean of each column, and `NA` for labels. Where it comes from draws, it has the
#'   attribute `"std.error"`.
#' * `nobs()`: the number of rows that a fit was fitted to.
#' * `logLik()`: \eqn{\sum_i \log p(x_i)} over the rows of `newdata`, of class `logLik`.
#' * `augment()`: the data as a data frame, with the columns `.density` and `.log_density`.
#' * `summary()`: a list of the fit and its `glance()` and `tidy()` tables.
#' @seealso [marginal()], [conditional()], [impute()] and [density_region()].
#' @examples
#' fit <- fit_kde(faithful$eruptions)
#' predict(fit, c(2, 3, 4))
#' predict(fit, c(2, 3, 7), type = "tail_prob")
#' quantile(fit, c(0.1, 0.9))
#' mean(fit)
#' logLik(fit, c(2, 3, 4))
#' simulate(fit_mixture(faithful), 3, seed = 1, given = ~ waiting > 80)
#' @name distribution_verbs
NULL

#' @rdname distribution_verbs
#' @export
predict.discern_distribution <- function(object, newdata,
                                         type = c("density", "log_density", "cdf", "tail_prob"),
                                         ...) {
  check_dots_empty(...)
  object <- check_fit(object)
  type <- check_choice(type, density_types)
  if (missing(newdata)) {
    abort("`newdata` is missing: give the rows at which to evaluate the distribution.")
  }
  x <- encode_table(newdata, object$schema, "newdata")
  switch(type,
    density = exp(log_density_anywhere(object, x)),
    log_density = log_density_anywhere(object, x),
    cdf = cdf_anywhere(check_univariate(object, "`type = \"cdf\"`"), as.vector(x)),
    tail_prob = {
      object <- with_quick_density(object)
      tail_probs(object, height_of(object, x))
    }
  )
}

density_types <- c("density", "log_density", "cdf", "tail_prob")

# log_density() for rows that may hold NA or infinite values.
log_density_anywhere <- function(object, x) {
  if (nrow(x) > 0 && (is.finite(sum(x)) || scores_missing(object))) {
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
simulate.discern_distribution <- function(object, nsim = 1, seed = NULL, given = NULL, ...) {
  check_dots_empty(...)
  simulate_table(object, if (!missing(nsim)) nsim, seed, given)
}

# `nsim` is NULL if the user gave none. `...` goes to the family's draw() or draw_given().
simulate_table <- function(object, nsim, seed, given = NULL, ...) {
  object <- check_fit(object)
  given <- read_given(given, object$schema)
  check_drawable(given)
  rows <- if (isTRUE(given$by_row)) nrow(given$values)
  nsim <- check_count(if (is.null(nsim)) c(rows, 1)[1] else nsim, arg = "nsim")
  if (!is.null(rows) && !nsim %in% c(1, rows)) {
    abort(
      "`given` has ", count_of(rows, "row"), " and gets one draw for each, but `nsim` is ", nsim,
      ". Leave `nsim` out, and repeat the rows for more draws."
    )
  }
  nsim <- c(rows, nsim)[1]
  check_limit(as.double(nsim) * dimension(object), limits$cells, "`nsim` asks for", "cells")
  record <- seed_record(seed)
  values <- matrix(0, 0, dimension(object))
  if (nsim > 0) {
    values <- with_seed(
      seed, if (is.null(given)) draw(object, nsim, ...) else draw_given(object, nsim, given, ...),
      own_kind = TRUE
    )
  }
  with_seed_record(add_keys(decode_table(values, object$schema), object[["layer"]]$keys), record)
}

# What stats::simulate() documents as the "seed" attribute.
seed_record <- function(seed) {
  if (!is.null(seed)) {
    return(structure(seed, kind = as.list(RNGkind())))
  }
  if (is.null(globalenv()$.Random.seed)) stats::runif(1)
  globalenv()$.Random.seed
}

# A vector or matrix prints its attributes, so there the record has a class that keeps it short.
with_seed_record <- function(draws, record) {
  if (inherits(draws, "data.table")) {
    return(data.table::setattr(draws, "seed", record)[])
  }
  `attr<-`(draws, "seed", if (is.list(draws)) record else `class<-`(record, "discern_seed"))
}

#' @export
print.discern_seed <- function(x, ...) {
  cat(if (length(x) == 1) unclass(x) else "<the state of the random number generator>", "\n")
  invisible(x)
}

#' @rdname distribution_verbs
#' @export
quantile.discern_distribution <- function(x, probs = seq(0, 1, 0.25), names = TRUE, ...) {
  check_dots_empty(...)
  x <- check_univariate(check_fit(x), "quantile()")
  check_flag(names)
  values <- check_quantile_probs(probs)
  known <- !is.na(values)
  if (any(known)) {
    values[known] <- inverse_cdf(x, values[known])
  }
  result <- decode_column(values, x$schema$columns[[1]], round = FALSE)
  if (names) {
    names(result) <- quantile_names(probs)
  }
  result
}

# As in stats::quantile(), NA is allowed, and so is a rounding error past 0 or 1.
check_quantile_probs <- function(probs) {
  slack <- 100 * .Machine$double.eps
  numbers <- is.numeric(probs) || (is.logical(probs) && all(is.na(probs)))
  if (!numbers || any(probs < -slack | probs > 1 + slack, na.rm = TRUE)) {
    abort_expected("probs", "probabilities from 0 to 1", probs)
  }
  pmin(pmax(as.double(probs), 0), 1)
}

quantile_names <- function(probs) {
  names(stats::quantile(0, as.double(probs)))
}

#' @rdname distribution_verbs
#' @importFrom stats nobs
#' @export
nobs.discern_distribution <- function(object, ...) {
  rows <- check_fit(object)[["nobs"]]
  if (is.null(rows)) {
    abort("This distribution was not fitted to rows, so it has no nobs().")
  }
  rows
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
