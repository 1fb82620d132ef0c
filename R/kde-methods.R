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
#' @section Leave-one-out scores:
#' With `leave_out = TRUE`, a row that equals a fitted one is scored by \eqn{\hat f_{-i}}, the
#' estimate without that row, or without its cluster. Isolated rows then rank by how isolated they
#' are, where they would otherwise tie at the height of their own kernel.
#'
#' @section Confidence intervals:
#' `interval = "confidence"` gives pointwise intervals for the density. They come from an
#' undersmoothed estimate, at 0.6 of the bandwidth, whose bias is small beside its standard error.
#' That estimate is a weighted count of nearby rows, and gets the gamma interval of Fay and Feuer
#' (1997), widened where needed to hold the fit. With `cluster`, the variance is that between
#' clusters. They hold where the density is smooth on the scale of the kernel.
#'
#' With clusters, intervals take time in proportion to the fitted rows times the rows asked for.
#'
#' @references Fay and Feuer (1997). Confidence intervals for directly standardized rates: a method
#'   based on the gamma distribution. *Statistics in Medicine* 16, 791-801.
#' @param object,x The result of [fit_kde()].
#' @param newdata,data A vector, matrix or data frame; by default, the fitted rows.
#' @param type A string. For `predict()`, as in [distribution_verbs]. For `plot()`, `"density"`, or
#'   `"cv"` for the cross-validation criterion as the bandwidth is scaled (see [bandwidth_curve()]).
#' @param ... For `plot()`, the arguments of [plot.discern_distribution()] or, with `type = "cv"`,
#'   those of [bandwidth_curve()] and graphical parameters. Otherwise unused.
#' @param leave_out A logical: score fitted rows without their own kernels?
#' @param interval A string: `"none"` or `"confidence"`.
#' @param level A number: the confidence level.
#' @return
#' * `tidy()`: a data frame with a row for each column: its `variable`, the kernel's `bandwidth`,
#'   the `lower` and `upper` bounds, its `transform` and `period`, and the `mass_share` of rows on
#'   point masses.
#' * `glance()`: a data frame of one row: `nobs`, `effective_nobs` (\eqn{1 / \sum_i w_i^2}),
#'   `dimensions`, `kernel`, `rule`, `shape` and `tolerance`.
#' * `nobs()`: the number of fitted rows.
#' * `predict()`, `logLik()` and `augment()`: as in [distribution_verbs]. With an `interval`,
#'   `predict()` gives a matrix of `fit`, `lwr` and `upr`.
#' * `plot()`: `x`, invisibly.
#' @examples
#' fit <- fit_kde(faithful)
#' tidy(fit)
#' glance(fit)
#' head(augment(fit, leave_out = TRUE))
#' predict(fit, faithful[1:3, ], interval = "confidence")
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
predict.discern_kde <- function(object, newdata,
                                type = c("density", "log_density", "cdf", "tail_prob"), ...,
                                leave_out = FALSE, interval = c("none", "confidence"),
                                level = 0.95) {
  check_dots_empty(...)
  object <- check_fit(object)
  type <- if (missing(type)) "density" else check_choice(type, density_types)
  bands <- !missing(interval) && check_choice(interval, c("none", "confidence")) == "confidence"
  x <- if (missing(newdata)) object$values else encode_table(newdata, object$schema, "newdata")
  if (!is.null(object$scales) && type != "cdf") {
    x <- wrap_angles(x, object$scales)
  }
  if (check_flag(leave_out) && (bands || type == "cdf") || bands && !endsWith(type, "density")) {
    abort(
      "`interval` is for a density or log density, and `leave_out` also for a tail probability. ",
      "They cannot go together."
    )
  }
  if (type == "cdf") {
    return(cdf_anywhere(check_univariate(object, "`type = \"cdf\"`"), as.vector(x)))
  }
  logs <- log_density_anywhere(object, x)
  if (leave_out) {
    logs <- leave_out_logs(object, x, logs)
  } else if (bands) {
    logs <- density_interval(object, x, logs, check_number(level, 0, 1, open = TRUE))
  }
  switch(type,
    density = exp(logs),
    log_density = logs,
    tail_prob = tail_probs(object, height_of(object, x, logs))
  )
}

#' @rdname kde_methods
#' @export
augment.discern_kde <- function(x, data, newdata = data, ..., leave_out = FALSE) {
  check_dots_empty(...)
  x <- check_fit(x)
  own <- missing(data) && missing(newdata)
  logs <- if (own) {
    predict(x, type = "log_density", leave_out = leave_out)
  } else {
    predict(x, newdata, type = "log_density", leave_out = leave_out)
  }
  rows <- if (own) fitted_rows(x) else newdata
  append_columns(rows, x$schema, .density = exp(logs), .log_density = logs)
}

#' @rdname kde_methods
#' @export
logLik.discern_kde <- function(object, newdata, ...) {
  object <- check_fit(object)
  if (!missing(newdata)) {
    if (length(columns_with(object$scales, "turn")) > 0) {
      angles <- wrap_angles(encode_table(newdata, object$schema, "newdata"), object$scales)
      newdata <- decode_table(angles, object$schema, round = FALSE)
    }
    return(logLik.discern_distribution(object, newdata, ...))
  }
  check_dots_empty(...)
  weights <- row_weights(object)
  values <- log_density(object, object$values)
  shares <- exp(kernel_logs(object, object$values) - values)
  new_log_likelihood(nobs(object) * sum(weights * values), nobs(object), sum(weights * shares))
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
  bounds <- with_turns(x$bounds, NULL, dimension(x))
  scales <- kde_scales(x)
  data.frame(
    variable = x$schema$names, bandwidth = x$bandwidth, lower = bounds[, 1], upper = bounds[, 2],
    transform = vapply(scales, function(scale) c(scale$transform$kind, "none")[1], ""),
    period = vapply(scales, function(scale) c(diff(scale$turn), NA_real_)[1], 0),
    mass_share = vapply(seq_along(scales), function(j) sum(column_masses(x, j)$share), 0)
  )
}

#' @rdname kde_methods
#' @export
glance.discern_kde <- function(x, ...) {
  x <- check_fit(x)
  data.frame(
    nobs = nobs(x), effective_nobs = effective_count(x$weights, nobs(x)), dimensions = dimension(x),
    kernel = x$kernel, rule = x$rule, shape = x$shape, tolerance = x$tolerance
  )
}

#' @export
print.discern_kde <- function(x, ...) {
  fit <- check_fit(x)
  columns <- tidy(fit)
  several <- nrow(columns) > 1
  labels <- if (several) paste0(columns$variable, " ") else ""
  listed <- function(items, shown) if (any(shown)) enumerate(paste0(labels, items)[shown])
  labels_of_rules <- c(bandwidth_rules, given = "given")
  rule <- paste(labels_of_rules[unique(c(fit$rule, fit$method))], collapse = ", by ")
  units <- vapply(kde_scales(fit), function(scale) c(scale$transform$unit, 1)[1], 0)
  print_fields("Kernel density estimate", c(
    Data = paste0(
      count_of(nobs(fit), "row"), ", ", count_of(nrow(columns), "column"),
      if (!is.null(fit$cluster)) paste0(", ", count_of(max(fit$cluster), "cluster")),
      if (!is.null(fit$weights)) {
        paste0("; weighted, worth ", count_of(round(effective_count(fit$weights), 1), "row"))
      }
    ),
    Kernel = kde_kernels[[fit$kernel]]$label,
    Bandwidth = listed(
      paste0(format_number(columns$bandwidth), ifelse(units == 1, "", " at the median")), TRUE
    ),
    Rule = paste0(rule, if (several) paste0("; ", fit$shape, " matrix")),
    Transform = enumerate(unlist(lapply(columns_with(fit$scales, "transform"), function(j) {
      formula <- format_transform(fit$scales[[j]]$transform, columns$variable[j])
      paste(formula, "with bandwidth", format_number(fit$bandwidth[j] / units[j]))
    }))),
    Bounds = listed(
      paste(format_number(columns$lower, 7), "to", format_number(columns$upper, 7)),
      is.finite(columns$lower) | is.finite(columns$upper)
    ),
    Period = listed(format_number(columns$period, 7), !is.na(columns$period)),
    `Point masses` = enumerate(unlist(lapply(columns_with(fit$scales, "masses"), function(j) {
      masses <- column_masses(fit, j)
      values <- decode_column(masses$value, fit$schema$columns[[j]], round = FALSE)
      shown <- vapply(seq_along(values), function(k) format(values[k], scientific = 9), "")
      paste0(labels[j], shown, " (", format_percent(masses$share), ")")
    })))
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
