#' The cross-validation curve of a kernel estimate
#'
#' Scales a fit's kernel up and down and evaluates a cross-validation criterion at each size. A flat
#' curve means that the bandwidth matters little; a second dip, that the data have structure on two
#' scales. `plot(fit, type = "cv")` draws it.
#'
#' The criteria are those of the rules in [bandwidth()], with ties, outliers and large samples
#' treated as described there. `"cv"` is \eqn{-\sum_i w_i \log \hat f_{-i}(x_i)} and `"lscv"` is
#' \eqn{\int \hat f^2 - 2 \sum_i w_i \hat f_{-i}(x_i)}, so lower is better for both. Where a rule
#' would use a sample of the rows, so does the curve, and its values are those of that sample.
#'
#' @param object The result of [fit_kde()], with at least two rows and no constant column.
#' @param criterion `NULL`, or a string: `"cv"` or `"lscv"`. The default is the fit's own rule, or
#'   else `"lscv"` in one or two dimensions and `"cv"` in more.
#' @param factors A numeric vector of values from 0.001 to 1000, by which to multiply the kernel's
#'   standard deviations.
#' @return A data frame of `factor`, `bandwidth` (with several columns, the geometric mean of
#'   theirs), `criterion` and its `value`.
#' @examples
#' fit <- fit_kde(faithful$eruptions, "lscv")
#' bandwidth_curve(fit, factors = c(0.5, 1, 2))
#' plot(fit, type = "cv")
#' @export
bandwidth_curve <- function(object, criterion = NULL, factors = 2^seq(-1.5, 1.5, by = 0.125)) {
  sd <- as.vector(bandwidth(object))
  object <- check_fit(object)
  p <- length(sd)
  criterion <- check_choice(default_criterion(object, criterion), c("cv", "lscv"), "criterion")
  if (!is.numeric(factors) || length(factors) == 0 || !isTRUE(all(abs(log10(abs(factors))) <= 3)) ||
        any(factors < 0)) {
    abort_expected("factors", "numbers from 0.001 to 1000", factors)
  }
  check_selectable(object$values, object$schema$names, criterion)
  sample <- selection_sample(smoothed_sample(distinct_sample(object), object), object$schema$names)
  if (criterion == "cv") {
    sample <- without_outliers(sample)
  }
  root <- sd / sample$spread / kernel_bandwidth_factor(object$kernel, p) / surplus_factor(sample)
  if (!is.null(object$mix)) {
    root <- object$mix * rep(root, each = p)
  }

  pairs <- new_pairs(sample, root * max(factors), effort = 3, resolved = root * min(factors, 1))
  score <- if (criterion == "cv") likelihood_criterion(pairs) else squared_error_criterion(pairs)
  values <- vapply(factors, function(factor) score(root * factor)$value, 0)
  log_unit <- sum(log(sample$spread))
  data.frame(
    factor = factors, bandwidth = factors * exp(mean(log(sd))), criterion = criterion,
    value = if (criterion == "cv") values + log_unit else values / exp(log_unit) / (2 * pi)^(p / 2)
  )
}

default_criterion <- function(object, criterion) {
  if (!is.null(criterion)) {
    criterion
  } else if (isTRUE(object$method %in% c("cv", "lscv"))) {
    object$method
  } else if (dimension(object) <= 2) {
    "lscv"
  } else {
    "cv"
  }
}

plot_bandwidth_curve <- function(object, criterion = NULL, factors = 2^seq(-1.5, 1.5, by = 0.125),
                                 ...) {
  curve <- bandwidth_curve(object, criterion, sort(factors, na.last = TRUE))
  object <- check_fit(object)
  unit <- if (dimension(object) == 1) object$bandwidth else 1
  titles <- c(cv = "Leave-one-out log loss", lscv = "Least-squares cross-validation")
  local_par()
  defaults <- list(
    log = "x", main = titles[[curve$criterion[1]]], ylab = "",
    xlab = if (dimension(object) == 1) "Bandwidth" else "Multiple of the fit's bandwidth"
  )
  open_panel(unit * curve$factor, curve$value, defaults, ...)
  graphics::lines(unit * curve$factor, curve$value, col = colour("fake"), lwd = 2)
  graphics::abline(v = unit, col = colour("neutral"), lty = 2)
  graphics::text(unit, max(curve$value), "This fit", pos = 4, cex = 0.8, col = colour("neutral"))
}
