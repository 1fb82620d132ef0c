#' Kernel density estimate
#'
#' Puts a small bump of probability, the kernel, on each row and adds the bumps up. With rows
#' \eqn{x_i} in \eqn{p} dimensions, weights \eqn{w_i} that sum to 1 and a kernel \eqn{K} of unit
#' covariance, the estimate is
#' \deqn{\hat f(x) = |H|^{-1/2} \sum_i w_i K(H^{-1/2} (x - x_i)),}
#' so \eqn{H} is the covariance of each bump, whichever the kernel. [bandwidth()] describes the
#' rules that choose it, and `vignette("kernel-density")` derives them.
#'
#' @section What the default does:
#' Under `bandwidth = "auto"`, each column is treated as below where its values clearly call for it,
#' and the print says what was done. With `transform = "none"`, or any other `bandwidth`, the result
#' is the plain estimate above.
#'
#' * **Point masses.** A value that recurs far more often than rounding explains is set aside, if it
#'   lies beyond all others, as a code or a limit does, or holds 5% of the rows. It keeps its share
#'   exactly, and `predict()` gives a probability there, in place of a density along that column.
#'   Several columns keep point masses only as long as every combination of them occurs, and the
#'   rows that hold none vary in every column.
#' * **Natural bounds.** A column that is never negative is reflected at 0 if it is transformed, or
#'   more than one row's worth of the estimate would cross. So is a fraction that crowds against 1,
#'   or a percentage against 100. Dates have no natural bound.
#' * **Transforms.** The kernels are put on \eqn{T(x_i)}, and
#'   \eqn{\hat f(x) = \hat g(T(x)) T'(x)}. \eqn{T} is the member of Johnson's families,
#'   \eqn{\log(x - a)}, \eqn{\log((x - a) / (b - x))} or \eqn{\mathrm{asinh}((x - a) / b)}, under
#'   which the column has the highest normal likelihood. It is used if that likelihood ratio is
#'   large and the leave-one-out likelihood of the estimate agrees, and fades to the identity as
#'   they weaken. Beyond the fifth row from each end its slope tapers to a third, so that a new
#'   extreme is not scored as impossible. It is scaled to a slope of 1 at the median, so the
#'   bandwidth is in the units of the data there.
#'
#' Smoothing on a log-like scale raises the mean, by a factor of \eqn{e^{h^2 / 2}} for the log, and
#' the taper raises it further. For 200 exponential values it is about 10% above the sample's, and
#' for a very long tail it can be several times as high. Quantiles beyond the fifth row from the end
#' are as generous. For totals, use the data's own mean.
#'
#' A transform that you name is applied as it is, and its bandwidth is on the transformed scale.
#' `"log"` is measured from the lower bound, or 0; `"logit"` between the bounds, or 0 and 1; and
#' `"asinh"` has its \eqn{a} and \eqn{b} fitted.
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
#' With a `period`, the kernel wraps around instead. The circle runs from 0, or from minus half the
#' period if the column has negative values, and [mean()] gives the mean direction.
#'
#' @section Accuracy and cost:
#' Sums are taken in log space, so log densities stay right where densities underflow. In low
#' dimensions, rows too far away to matter are skipped, and in one or two dimensions a power series
#' stands in for a crowded cell of rows. Both come with a bound on their error that is held against
#' the density at the very point asked for, so `tolerance` holds in the tails too. No value depends
#' on the other rows of `newdata`. Compact kernels are always summed exactly, in one dimension
#' from moments of the rows.
#'
#' The fit holds two copies of the data, or three if it has a transform or point masses.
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
#' @param weights `NULL`, a column's name, or a numeric vector with a non-negative weight for each
#'   row. Only their ratios matter, and rows of weight 0 are dropped.
#' @param bounds `NULL`; or `c(lower, upper)` for every column; or a list of such pairs, named by
#'   column or with an element for each. Use `-Inf` or `Inf` for an open side.
#' @param tolerance A number: the relative error allowed in a density. 0 asks for the exact sum.
#' @param na.rm A logical: drop rows with `NA`? Otherwise they are an error.
#' @param transform A string: `"auto"`, `"none"`, `"log"`, `"logit"` or `"asinh"`. Or a character
#'   vector of those, named by column or with an element for each.
#' @param period `NULL`, or the length of the circle on which angles or times of day lie: one
#'   number, or numbers named by column. A column of class `circular` brings its own.
#' @param cluster `NULL`, a column's name, or a vector that says which rows belong to one person or
#'   site. Cross-validation, left-out scores and intervals then go by cluster.
#' @return A distribution of class `discern_kde`, which answers the [distribution_verbs] and those
#'   in [kde_methods]. `$rule` and `$shape` record how its bandwidth was chosen.
#' @examples
#' fit <- fit_kde(faithful)
#' fit
#' plot(fit)
#' predict(fit, data.frame(eruptions = c(2, 3), waiting = 55))
#' simulate(fit, 3, seed = 1)
#'
#' # River lengths are skewed, and none is negative.
#' fit <- fit_kde(rivers)
#' fit
#' quantile(fit, c(0.05, 0.5, 0.95))
#'
#' # Days without rain are a point mass.
#' set.seed(1)
#' rain <- rbinom(500, 1, 0.5) * rgamma(500, 0.7, scale = 8)
#' plot(fit_kde(rain))
#'
#' hours <- fit_kde(c(22, 23.5, 0.5, 1, 3), bandwidth = 1.5, period = 24)
#' predict(hours, c(0, 24))
#' @export
fit_kde <- function(x, bandwidth = "auto", kernel = "gaussian", shape = "auto", weights = NULL,
                    bounds = NULL, tolerance = 1e-6, na.rm = FALSE, transform = "auto",
                    period = NULL, cluster = NULL) {
  kernel <- check_choice(kernel, names(kde_kernels))
  shape <- check_choice(shape, c("auto", "full", "diagonal", "scalar"))
  check_number(tolerance, 0, 0.5)
  table <- read_kde_table(x, weights, cluster, na.rm)
  schema <- table$schema
  carried <- attr(bandwidth, "setting")
  bandwidth <- check_bandwidth(bandwidth, schema)
  transform <- check_transform(transform, schema)
  setting <- new_setting(table, bounds, period)
  if (inherits(carried, "discern_setting")) {
    setting <- carry_setting(setting, carried, table, transform)
  }
  check_bounds_hold(setting, table)
  table$values <- wrap_angles(table$values, setting$scales)
  transform[columns_with(setting$scales, "turn")] <- "none"
  read <- identical(bandwidth, "auto") & transform != "none"
  if (is.character(bandwidth)) {
    check_selectable(table$values, schema$names, bandwidth)
  } else if (shape != "auto" && shape != bandwidth$shape) {
    abort("`shape` guides the rules that choose a bandwidth, so it cannot go with a given one.")
  }
  delayedAssign("sample", distinct_sample(table))
  if (any(read | !transform %in% c("auto", "none"))) {
    transform[!read & transform == "auto"] <- "none"
    setting <- read_scales(setting, sample, table$values, transform, read, schema)
  }
  if (is.character(bandwidth)) {
    bandwidth <- select_bandwidth(table, sample, setting, bandwidth, shape, kernel)
    setting <- drop_idle_bounds(setting, sample, bandwidth, kernel)
  }
  new_kde(table, bandwidth, setting, kernel, tolerance)
}

# The complete rows of positive weight: their `schema`, `values`, `weights`, which are NULL or sum
# to 1, and `cluster`.
read_kde_table <- function(x, weights, cluster, na.rm) {
  if (is.null(weights) && is.null(cluster)) {
    return(read_complete_table(x, "x", na.rm)[c("schema", "values")])
  }
  if (isTRUE(na.rm) && is.numeric(weights) && length(weights) == table_height(x)) {
    # A row that is dropped needs no weight.
    dropped <- !stats::complete.cases(x)
    weights[dropped & is.na(weights)] <- 0
  }
  design <- read_design(x, weights, cluster)
  table <- read_complete_table(design$x, "x", na.rm)
  take_kde_rows(
    list(schema = table$schema, values = table$values, cluster = design$cluster[table$rows]),
    design$weights[table$rows]
  )
}

# Gives the rows new weights. Those under 1e-150 of the heaviest are beyond the range of the sums.
take_kde_rows <- function(table, weights) {
  if (!is.null(weights) && min(weights) <= 1e-150 * max(weights)) {
    kept <- weights > 1e-150 * max(weights)
    table$values <- table$values[kept, , drop = FALSE]
    table$cluster <- table$cluster[kept]
    weights <- weights[kept]
  }
  table$weights <- if (!is.null(weights) && min(weights) < max(weights)) weights / sum(weights)
  table$cluster <- if (!is.null(table$cluster)) number_groups(table$cluster)
  table
}

# The model is a `table` as above, a result of new_bandwidth(), and the `scales` and `bounds` of a
# `setting`. Bandwidths are on the transformed scale, and bounds on that of the data.
new_kde <- function(table, bandwidth, setting, kernel = "gaussian", tolerance = 1e-6) {
  fit <- c(bandwidth, list(
    values = table$values, weights = table$weights, cluster = table$cluster, kernel = kernel,
    bounds = if (any(is.finite(setting$bounds))) setting$bounds,
    scales = if (any(lengths(setting$scales) > 0)) setting$scales,
    natural = any(setting$natural & is.finite(setting$bounds)), tolerance = tolerance
  ))
  check_reflections(fit, table$schema$names)
  fit$index <- index_kde(fit)
  new_distribution(fit, table$schema, "discern_kde")
}

# The plain estimate of a matrix, under a rule.
plain_kde <- function(values, schema, rule, shape, bounds, tolerance) {
  table <- list(schema = schema, values = values)
  setting <- list(bounds = bounds)
  check_selectable(values, schema$names, rule)
  bandwidth <- select_bandwidth(table, distinct_sample(table), setting, rule, shape, "gaussian")
  new_kde(table, bandwidth, setting, tolerance = tolerance)
}
