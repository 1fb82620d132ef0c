#' Kernel density estimate
#'
#' Puts a small bump of probability, the kernel, on each row and adds the bumps up. With rows
#' \eqn{x_i} in \eqn{p} dimensions, weights \eqn{w_i} that sum to 1 and a kernel \eqn{K} of unit
#' covariance, the estimate is
#' \deqn{\hat f(x) = |H|^{-1/2} \sum_i w_i K(H^{-1/2} (x - x_i)),}
#' so \eqn{H} is the covariance of each bump, whichever the kernel. [bandwidth()] describes the
#' rules that choose it, and `vignette("kernel-density")` derives them.
#'
#' @section Kernels:
#' Kernels depend only on the distance from their centre. With \eqn{r} that distance over the radius
#' of the support, `"epanechnikov"` is proportional to \eqn{1 - r^2}, `"biweight"` to
#' \eqn{(1 - r^2)^2}, `"triangular"` to \eqn{1 - r} and `"uniform"` to 1, for \eqn{r < 1}. They give
#' density 0 away from the data, which `"gaussian"` never does.
#'
#' @section Bounds:
#' Mass that would cross a bound is reflected back, again and again between two bounds. The density
#' is 0 outside, integrates to 1, and does not sag to half its height at a bound as an uncorrected
#' estimate does. Draws are reflected in the same way.
#'
#' @section Accuracy and cost:
#' Sums are taken in log space, so log densities stay right where densities underflow. In low
#' dimensions, rows too far away to matter are skipped, and in one or two dimensions a power series
#' stands in for a crowded cell of rows. Both come with a bound on their error that is held against
#' the density at the very point asked for, so `tolerance` holds in the tails too. No value depends
#' on the other rows of `newdata`. Compact kernels are always summed exactly, in one dimension
#' from moments of the rows.
#'
#' The fit holds two copies of the data, and evaluation needs no more memory than its result.
#'
#' @section Limits:
#' A compact kernel, or one with correlation, takes bounds on at most 8 columns; a Gaussian kernel
#' without correlation takes any number. A bandwidth may be at most 10 times the distance between
#' its column's bounds. Kernel estimates need very many rows beyond five or so columns, where
#' [fit_classifier_density()] usually does better.
#'
#' @param x A numeric vector, matrix or data frame. Dates and times count as numbers.
#' @param bandwidth The name of a rule: `"auto"`, `"cv"`, `"lscv"`, `"plugin"`, `"silverman"` or
#'   `"scott"`. Or the kernel's standard deviation in the units of the data, as in
#'   [stats::density()]: one number, or one for each column. Or the kernel's covariance matrix.
#'   Names, where given, are matched to the columns.
#' @param kernel A string: `"gaussian"`, `"epanechnikov"`, `"biweight"`, `"triangular"` or
#'   `"uniform"`.
#' @param shape A string: what a rule may choose. `"full"` is any covariance matrix, `"diagonal"` a
#'   bandwidth for each column, and `"scalar"` one factor times each column's spread. `"auto"`
#'   chooses between the first two.
#' @param weights `NULL`, or a numeric vector with a non-negative weight for each row. Only their
#'   ratios matter, and rows of weight 0 are dropped.
#' @param bounds `NULL`; or `c(lower, upper)` for every column; or a list of such pairs, named by
#'   column or with an element for each. Use `-Inf` or `Inf` for an open side.
#' @param tolerance A number: the relative error allowed in a density. 0 asks for the exact sum.
#' @param na.rm A logical: drop rows with `NA`? Otherwise they are an error.
#' @return A distribution of class `discern_kde`, which answers the [distribution_verbs] and those
#'   in [kde_methods]. `$rule` and `$shape` record how its bandwidth was chosen.
#' @examples
#' fit <- fit_kde(faithful)
#' fit
#' plot(fit)
#' predict(fit, data.frame(eruptions = c(2, 3), waiting = 55))
#' simulate(fit, 3, seed = 1)
#'
#' # Ozone cannot be negative.
#' ozone <- fit_kde(airquality$Ozone, bounds = c(0, Inf), na.rm = TRUE)
#' quantile(ozone, c(0.05, 0.5, 0.95))
#' @export
fit_kde <- function(x, bandwidth = "auto", kernel = "gaussian", shape = "auto", weights = NULL,
                    bounds = NULL, tolerance = 1e-6, na.rm = FALSE) {
  table <- read_complete_table(x, "x", na.rm)
  if (!is.null(weights)) {
    weights <- check_weights(weights, table_height(x), table$rows)
    # Lighter rows than these are beyond the range of the sums.
    if (min(weights) <= 1e-150) {
      table$values <- table$values[weights > 1e-150, , drop = FALSE]
      weights <- weights[weights > 1e-150]
    }
    weights <- if (min(weights) < 1) weights / sum(weights)
  }
  new_kde(
    table$values, table$schema,
    bandwidth = check_bandwidth(bandwidth, table$schema),
    kernel = check_choice(kernel, names(kde_kernels)),
    shape = check_choice(shape, c("auto", "full", "diagonal", "scalar")),
    weights = weights,
    bounds = check_bounds(bounds, table$values, table$schema),
    tolerance = check_number(tolerance, 0, 0.5)
  )
}

# Fits a finite double matrix. `bandwidth` is a rule or the result of new_bandwidth(), `weights` are
# positive and sum to 1, and `bounds` is a matrix of lower and upper bounds with a row per column.
new_kde <- function(values, schema, bandwidth = "auto", kernel = "gaussian", shape = "auto",
                    weights = NULL, bounds = NULL, tolerance = 1e-6) {
  if (is.character(bandwidth)) {
    check_bounded_columns(bounds, kernel == "gaussian" && shape != "full")
    bandwidth <- select_bandwidth(values, schema$names, bandwidth, shape, kernel, weights, bounds)
  } else if (shape != "auto" && shape != bandwidth$shape) {
    abort("`shape` guides the rules that choose a bandwidth, so it cannot go with a given one.")
  }
  p <- ncol(values)
  fit <- c(bandwidth, list(
    values = values, weights = weights, bounds = bounds, kernel = kernel, tolerance = tolerance,
    centre = rough_centre(values), radius = kernel_radius(kernel, p),
    unmix = if (!is.null(bandwidth$mix)) backsolve(bandwidth$mix, diag(p)),
    log_peak = kernel_log_peak(kernel, p) - sum(log(bandwidth$bandwidth)) -
      if (is.null(bandwidth$mix)) 0 else sum(log(diag(bandwidth$mix)))
  ))
  check_reflections(fit, schema$names)
  fit$index <- core_kde_index(fit, index_layout(fit), new_job("Sorting rows"))
  new_distribution(fit, schema, "discern_kde")
}

# Returns the weights of the `kept` rows, over the largest of them.
check_weights <- function(weights, rows, kept) {
  if (!is.numeric(weights) || length(weights) != rows) {
    abort_expected("weights", paste("a numeric vector of length", format_count(rows)), weights)
  }
  weights <- as.double(if (length(kept) < rows) weights[kept] else weights)
  if (!core_all_finite(weights) || min(weights) < 0) {
    faulty <- which(!is.finite(weights) | weights < 0)[1]
    abort(
      "`weights` must be finite and not negative, but element ", kept[faulty], " is ",
      weights[faulty], "."
    )
  }
  if (max(weights) == 0) {
    abort("`weights` must be positive for at least one complete row, but all are 0.")
  }
  weights / max(weights)
}

# A value in the thick of each column. Subtracting it first saves the digits of shifted data.
rough_centre <- function(values) {
  # The median of an odd number of values is one of them.
  rows <- spaced_rows(nrow(values), min(101, (nrow(values) - 1) %/% 2 * 2 + 1))
  core_column_profiles(values[rows, , drop = FALSE], NULL, new_job("Sorting rows"))$centre
}

# The share of boxes within reach of a point grows fast with the dimension, and unless the rows are
# many a tree then only costs time.
index_layout <- function(fit) {
  p <- ncol(fit$values)
  if (fit$kernel != "gaussian") {
    return(if (p <= 6) "tree" else "flat")
  }
  mirrored <- count_bounded(fit$bounds)
  folded <- mirrored > 2 && is.null(fit$mix)
  few <- p > 2 && nrow(fit$values) < 4 * 5^p
  if (fit$tolerance == 0 || few || folded) "flat" else if (p <= 2) "series" else "strips"
}
