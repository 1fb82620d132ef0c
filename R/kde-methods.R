#' Methods for kernel estimates
#'
#' A kernel estimate keeps its rows, so where other distributions need `newdata` or `data`, it falls
#' back on the rows that it was fitted to: those that are complete and have positive weight.
#'
#' On its own rows the log-likelihood flatters a kernel estimate, since each row sits on its own
#' kernel. `logLik()` therefore reports the effective degrees of freedom
#' \eqn{\sum_i w_i K_H(0) / \hat f(x_i)}, the summed share that rows have in their own densities,
#' which [stats::AIC()] charges for. Weights count in that log-likelihood, scaled to a mean of 1.
#'
#' @param object,x The result of [fit_kde()].
#' @param newdata,data A vector, matrix or data frame; by default, the fitted rows.
#' @param type For `plot()`, a string: `"density"`, or `"cv"` for the cross-validation criterion as
#'   the bandwidth is scaled up and down (see [bandwidth_curve()]).
#' @param ... Passed to the method for all distributions: see [distribution_verbs] and
#'   [plot.discern_distribution()]. With `type = "cv"`, the arguments of [bandwidth_curve()] and
#'   graphical parameters.
#' @return
#' * `tidy()`: a data frame with a row for each column: its `variable`, the kernel's `bandwidth`,
#'   and the `lower` and `upper` bounds.
#' * `glance()`: a data frame of one row: `nobs`, `effective_nobs` (\eqn{1 / \sum_i w_i^2}),
#'   `dimension`, `kernel`, `rule`, `shape` and `tolerance`.
#' * `nobs()`: the number of fitted rows.
#' * `predict()`, `logLik()` and `augment()`: as in [distribution_verbs].
#' * `plot()`: `x`, invisibly.
#' @examples
#' fit <- fit_kde(faithful)
#' tidy(fit)
#' glance(fit)
#' head(augment(fit))
#' logLik(fit)
#' plot(fit, type = "cv")
#' @name kde_methods
NULL

fitted_rows <- function(object) {
  object <- check_fit(object)
  decode_table(object$values, object$schema, round = FALSE)
}

#' @rdname kde_methods
#' @export
predict.discern_kde <- function(object, newdata, ...) {
  predict.discern_distribution(object, if (missing(newdata)) fitted_rows(object) else newdata, ...)
}

#' @rdname kde_methods
#' @export
augment.discern_kde <- function(x, data, newdata = data, ...) {
  own <- missing(data) && missing(newdata)
  augment.discern_distribution(x, if (own) fitted_rows(x) else newdata, ...)
}

#' @rdname kde_methods
#' @export
logLik.discern_kde <- function(object, newdata, ...) {
  if (!missing(newdata)) {
    return(logLik.discern_distribution(object, newdata, ...))
  }
  check_dots_empty(...)
  n <- nobs(object)
  weights <- if (is.null(object$weights)) 1 / n else object$weights
  values <- log_density(object, object$values)
  new_log_likelihood(n * sum(weights * values), n, sum(weights * exp(object$log_peak - values)))
}

#' @rdname kde_methods
#' @importFrom stats nobs
#' @export
nobs.discern_kde <- function(object, ...) {
  nrow(check_fit(object)$values)
}

#' @rdname kde_methods
#' @export
tidy.discern_kde <- function(x, ...) {
  x <- check_fit(x)
  bounds <- if (is.null(x$bounds)) cbind(-Inf, Inf) else x$bounds
  data.frame(
    variable = x$schema$names, bandwidth = x$bandwidth, lower = bounds[, 1], upper = bounds[, 2]
  )
}

#' @rdname kde_methods
#' @export
glance.discern_kde <- function(x, ...) {
  data.frame(
    nobs = nobs(x), effective_nobs = effective_count(x$weights, nobs(x)), dimension = dimension(x),
    kernel = x$kernel, rule = x$rule, shape = x$shape, tolerance = x$tolerance
  )
}

#' @export
print.discern_kde <- function(x, ...) {
  columns <- tidy(x)
  several <- nrow(columns) > 1
  labels <- if (several) paste0(columns$variable, " ") else ""
  bounded <- is.finite(columns$lower) | is.finite(columns$upper)
  ranges <- paste0(labels, format_number(columns$lower, 7), " to ", format_number(columns$upper, 7))
  labels_of_rules <- c(bandwidth_rules, given = "given")
  rule <- paste(labels_of_rules[unique(c(x$rule, x$method))], collapse = ", by ")
  print_fields("Kernel density estimate", c(
    Data = paste0(
      count_of(nobs(x), "row"), ", ", count_of(nrow(columns), "column"),
      if (!is.null(x$weights)) {
        paste0("; weighted, worth ", count_of(round(effective_count(x$weights), 1), "row"))
      }
    ),
    Kernel = kde_kernels[[x$kernel]]$label,
    Bandwidth = enumerate(paste0(labels, format_number(columns$bandwidth))),
    Rule = paste0(rule, if (several) paste0("; ", x$shape, " matrix")),
    Bounds = if (any(bounded)) enumerate(ranges[bounded])
  ))
  invisible(x)
}

#' @rdname kde_methods
#' @export
plot.discern_kde <- function(x, data, type = c("density", "cv"), ...) {
  if (check_choice(type, c("density", "cv")) == "cv") {
    plot_bandwidth_curve(x, ...)
    return(invisible(x))
  }
  plot.discern_distribution(x, if (missing(data)) fitted_rows(x) else data, ...)
}
