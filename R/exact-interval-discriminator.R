#' A discriminator from given intervals
#'
#' The indicator of a union of closed intervals:
#' \deqn{D(x) = 1 \mbox{ if } l_i \le x \le u_i \mbox{ for some } i, \mbox{ and otherwise } 0.}
#' Its [wgan_objective()] and [classification_rate()] are sums of CDFs.
#'
#' @param lower,upper Numeric vectors of the same length, with the ends of the intervals. Ends may
#'   be infinite. Intervals that overlap or touch are merged.
#' @return A [discriminator][discriminator_verbs] of class `discern_interval_discriminator`, whose
#'   `intervals` are a sorted data frame of `lower` and `upper`. `tidy()` gives those, and
#'   `glance()` their number and total `length`. For `plot()`, see [plot_discriminator()].
#' @examples
#' d <- interval_discriminator(c(-3, 1), c(-1, 3))
#' predict(d, c(-2, 0, 2))
#'
#' p <- gaussian_mixture(c(-2, 2))
#' q <- gaussian_mixture(c(1, 5))
#' wgan_objective(d, p, q)
#' plot(d, p, q)
#' @export
interval_discriminator <- function(lower, upper) {
  intervals <- check_intervals(lower, upper, c("lower", "upper"))
  fields <- list(intervals = merge_intervals(intervals))
  new_discriminator(fields, numeric_schema(1), "discern_interval_discriminator")
}

new_intervals <- function(lower, upper) {
  intervals <- list(lower = lower, upper = upper)
  attr(intervals, "row.names") <- .set_row_names(length(lower))
  class(intervals) <- "data.frame"
  intervals
}

check_intervals <- function(lower, upper, args) {
  for (i in 1:2) {
    ends <- if (i == 1) lower else upper
    if (!is.numeric(ends) || anyNA(ends)) {
      abort_expected(args[i], "a numeric vector without NA", ends)
    }
  }
  if (length(upper) != length(lower)) {
    abort(
      code(args[2]), " must have ", count_of(length(lower), "value"), ", as ", code(args[1]),
      " has, not ", length(upper), "."
    )
  }
  i <- which(lower > upper)[1]
  if (!is.na(i)) {
    abort(
      code(args[1]), " must be at most ", code(args[2]), ", but interval ", i, " runs from ",
      lower[i], " to ", upper[i], "."
    )
  }
  new_intervals(as.double(lower), as.double(upper))
}

merge_intervals <- function(intervals) {
  if (nrow(intervals) < 2) {
    return(intervals)
  }
  sorted <- order(intervals$lower)
  lower <- intervals$lower[sorted]
  reach <- cummax(intervals$upper[sorted])
  apart <- lower[-1] > reach[-length(reach)]
  new_intervals(lower[c(TRUE, apart)], reach[c(apart, TRUE)])
}

# lower[1], upper[1], lower[2] and so on.
interval_ends <- function(intervals) {
  as.vector(rbind(intervals$lower, intervals$upper))
}

in_intervals <- function(x, ends) {
  place <- findInterval(x, ends)
  place %% 2 == 1 | place > findInterval(x, ends, left.open = TRUE)
}

# With the digits that tell neighbours apart, and that resolve a distance of `scale`.
format_ends <- function(ends, scale = Inf) {
  finite <- unique(ends[is.finite(ends)])
  crowding <- max(1, abs(finite[-1]) / diff(finite), abs(finite) / scale)
  format_number(ends, min(15, max(4, 3 + floor(log10(crowding)))))
}

format_intervals <- function(intervals, scale = Inf) {
  ends <- matrix(format_ends(interval_ends(intervals), scale), 2)
  if (length(ends) == 0) "nowhere" else enumerate(paste0("[", ends[1, ], ", ", ends[2, ], "]"))
}

#' @export
log_ratio.discern_interval_discriminator <- function(object, x) {
  c(-Inf, Inf)[in_intervals(x, interval_ends(object$intervals)) + 1]
}

#' @export
print.discern_interval_discriminator <- function(x, ...) {
  x <- check_fit(x)
  print_fields("Interval discriminator", c("Real on" = format_intervals(x$intervals)))
  invisible(x)
}

#' @export
tidy.discern_interval_discriminator <- function(x, ...) {
  check_fit(x)$intervals
}

#' @export
glance.discern_interval_discriminator <- function(x, ...) {
  intervals <- tidy(x)
  widths <- intervals$upper - intervals$lower
  data.frame(intervals = nrow(intervals), length = sum(widths, na.rm = TRUE))
}
