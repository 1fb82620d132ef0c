# What a fitted mixture adds to the verbs of mixture-methods.R.

#' @export
logLik.discern_fitted_mixture <- function(object, newdata, ...) {
  if (!missing(newdata)) {
    return(NextMethod())
  }
  check_dots_empty(...)
  object <- check_fit(object)
  new_log_likelihood(object$log_likelihood, object$nobs, object$df)
}

#' @export
glance.discern_fitted_mixture <- function(x, ...) {
  about <- NextMethod()
  value <- logLik(x)
  about$covariance <- x$covariance
  cbind(
    about,
    df = x$df, logLik = as.double(value), AIC = stats::AIC(value), BIC = stats::BIC(value),
    nobs = x$nobs
  )
}

#' @rdname fit_mixture
#' @param type A string: `"density"` to draw the density, or `"search"` for the scores of the fits
#'   that were tried. For `plot()`, `x` is the fit.
#' @param ... Passed on to the plot.
#' @export
plot.discern_fitted_mixture <- function(x, type = c("density", "search"), ...) {
  if (check_choice(type, c("density", "search")) == "density") {
    return(plot.discern_distribution(x, ...))
  }
  x <- check_fit(x)
  tried <- x$search
  local_par()
  # The scores that matter are near the best, and the first ones can be thousands below.
  height <- function(score) -log10(1 - score)
  defaults <- list(xlab = "Components", ylab = "Score below the best", yaxt = "n")
  open_panel(tried$components, c(-1, height(tried$score)), defaults, ...)
  ticks <- c(0, 10^(1:9))
  graphics::axis(2, height(-ticks), format_number(ticks))
  shown <- intersect(covariance_structures, tried$covariance)
  shades <- colour(c("neutral", "accent", "fake"))[match(shown, covariance_structures)]
  for (i in seq_along(shown)) {
    path <- tried[tried$covariance == shown[i], ]
    graphics::lines(path$components, height(path$score), "o", col = shades[i], pch = 14 + i)
  }
  graphics::legend("bottomright", shown, col = shades, pch = 14 + seq_along(shown), bty = "n")
  invisible(x)
}
