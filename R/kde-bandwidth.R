#' The bandwidth of a kernel estimate, and the rules that choose it
#'
#' `bandwidth()` reads the kernel's standard deviations, or its covariance matrix \eqn{H}, from a
#' fit. Either can be given back to [fit_kde()], as it is or multiplied by a number. It carries the
#' fit's transforms, point masses and natural bounds in the attribute `"setting"`; [as.vector()]
#' drops them.
#'
#' @section Rules:
#' Below, \eqn{\hat f_{-i}} is the estimate without row \eqn{i}, and \eqn{n} is the effective number
#' of rows, \eqn{1 / \sum_i w_i^2}. Weights therefore count as sampling weights: to treat them as
#' counts, repeat the rows.
#'
#' * `"cv"` maximises the leave-one-out likelihood \eqn{\sum_i w_i \log \hat f_{-i}(x_i)}. It suits
#'   log densities, and smooths heavy-tailed data a lot.
#' * `"lscv"` minimises \eqn{\int \hat f^2 - 2 \sum_i w_i \hat f_{-i}(x_i)}, an unbiased estimate of
#'   the integrated squared error up to a constant. It finds fine structure, but is noisy.
#' * `"plugin"` minimises the asymptotic mean integrated squared error, with the density's curvature
#'   taken from a pilot estimate. In one dimension it is the rule of [stats::bw.SJ()].
#' * `"silverman"` and `"scott"` suit normal data and oversmooth the rest. In one dimension they are
#'   [stats::bw.nrd0()] and [stats::bw.nrd()]. In \eqn{p} they multiply the data's standard
#'   deviations by \eqn{(4 / ((p + 2) n))^{1 / (p + 4)}} and \eqn{n^{-1 / (p + 4)}}.
#' * `"auto"` is `"plugin"` in one or two dimensions. In one, with \eqn{h_0} that bandwidth,
#'   \eqn{h = h_0 (h_1 / h_0)^t}. Here \eqn{h_1} is a soft minimum of `"lscv"` from \eqn{h_0 / 4} to
#'   \eqn{2 h_0}, and \eqn{t} rises from 0 to 1 as the gain in that criterion rises from 0.5 to 5.5
#'   times its noise; \eqn{t} is multiplied by the share of untied values. Above two dimensions it
#'   is `"cv"`, with a ridge penalty that holds the kernel near the shape of the data when rows are
#'   few. That also serves a fit with `cluster`, and two columns of which one lies between two
#'   bounds. It blends into plain `"cv"` where a column falls into groups from 30 to 150 times their
#'   own spread apart. The fit's `$method` names the rule that prevailed.
#'
#' With five or more clusters, `"cv"` and `"lscv"` leave out a row's whole `cluster`. `"plugin"`,
#' `"silverman"` and `"scott"` ignore clusters.
#'
#' `shape = "auto"` is a full matrix, unless there are bounds or the data cannot determine one. The
#' likelihood also tries a diagonal matrix, and chooses between the two by Akaike's criterion, made
#' stricter in many dimensions.
#'
#' The searches use the Gaussian kernel, reflected at any bounds. For another kernel their result is
#' multiplied by the ratio of the two kernels' asymptotically best bandwidths. No rule draws on R's
#' random stream.
#'
#' @section Awkward data:
#' Ties would pull a cross-validated bandwidth to 0. So, for choosing the bandwidth only, a row and
#' its repeats are merged, and rounded values are spread over the interval that they stand for. A
#' column rounded to five or more values gets a bandwidth of at least half its step.
#'
#' A gross outlier lies beyond the central 90% of its column by more than three times the width of
#' that range. It counts neither in a column's spread nor in the likelihood. The estimate itself
#' always uses every row as it is.
#'
#' @section Large data:
#' In one or two dimensions, more than 2,000 rows a column (500 for `"auto"` and `"plugin"`) are
#' pooled on a lattice finer than the kernel, and the likelihood gets a floor, near \eqn{10^{-8}} of
#' a typical density, for stray rows. At most 262,144 rows are used. From 60,000 values of one
#' column, `"lscv"` is averaged over parts of about 30,000, which steadies it. Above two
#' dimensions, the kernel's shape comes from up to about 4,000 rows and its size from up to 16 times
#' as many; the plug-in rule uses the smaller sample alone. A bandwidth is carried from a sample to
#' all the rows by its asymptotic rate, \eqn{n^{-1 / (p + 4)}}.
#'
#' @section Limits:
#' `"plugin"` takes at most 10 columns, and a rule chooses a full matrix for at most 100. Every rule
#' needs two rows and refuses a constant column.
#'
#' @param object The result of [fit_kde()].
#' @param type A string: `"sd"` or `"covariance"`.
#' @return The kernel's standard deviation along each column, or its covariance matrix, named as
#'   the data's columns were.
#' @seealso [bandwidth_curve()] for the criterion around the chosen bandwidth.
#' @examples
#' fit <- fit_kde(faithful)
#' bandwidth(fit)
#' bandwidth(fit, type = "covariance")
#'
#' # Magnitudes are rounded to tenths, which no rule mistakes for structure.
#' sapply(c("auto", "cv", "lscv", "plugin"), function(rule) bandwidth(fit_kde(quakes$mag, rule)))
#' @export
bandwidth <- function(object, type = c("sd", "covariance")) {
  if (!inherits(object, "discern_kde")) {
    abort_expected("object", "the result of fit_kde()", object)
  }
  object <- check_fit(object)
  names <- if (!is.null(object$schema$given)) object$schema$names
  result <- stats::setNames(object$bandwidth, names)
  if (check_choice(type, c("sd", "covariance")) == "covariance") {
    correlation <- if (is.null(object$mix)) diag(dimension(object)) else crossprod(object$mix)
    result <- correlation * tcrossprod(object$bandwidth)
    dimnames(result) <- if (!is.null(names)) list(names, names)
  }
  if (!is.null(object$scales) || isTRUE(object$natural)) {
    setting <- list(
      names = names, scales = kde_scales(object),
      bounds = with_turns(object$bounds, NULL, dimension(object))
    )
    attr(result, "setting") <- structure(setting, class = "discern_setting")
  }
  result
}

bandwidth_rules <- c(
  auto = "automatic", cv = "leave-one-out likelihood", lscv = "least-squares cross-validation",
  plugin = "plug-in", silverman = "Silverman's rule", scott = "Scott's rule"
)

# A kernel's standard deviations, and in `mix` the Cholesky factor of its correlation matrix, or
# NULL for none. Keeping the two apart lets columns differ in scale by any factor.
new_bandwidth <- function(sd, mix = NULL, rule = "given",
                          shape = if (is.null(mix)) "diagonal" else "full", method = rule) {
  list(bandwidth = as.double(sd), mix = unname(mix), rule = rule, shape = shape, method = method)
}

check_bandwidth <- function(bandwidth, schema) {
  if (is.character(bandwidth)) {
    return(check_choice(bandwidth, names(bandwidth_rules)))
  }
  p <- length(schema$names)
  if (inherits(bandwidth, "difftime")) {
    bandwidth <- bandwidth_from_duration(bandwidth, schema)
  }
  if (is.matrix(bandwidth) && is.numeric(bandwidth)) {
    return(check_bandwidth_matrix(bandwidth, schema))
  }
  if (!is.numeric(bandwidth) || !length(bandwidth) %in% c(1, p) ||
        !all(is.finite(bandwidth) & bandwidth >= .Machine$double.xmin)) {
    numbers <- if (p == 1) "a positive number" else paste("1 or", p, "positive numbers")
    abort_expected("bandwidth", paste0("a rule, ", numbers, " or a covariance matrix"), bandwidth)
  }
  # One number is for all columns, unless it is named for one of them.
  if (length(bandwidth) > 1 || any(names(bandwidth) %in% schema$given)) {
    bandwidth <- bandwidth[bandwidth_order(names(bandwidth), schema)]
  }
  new_bandwidth(rep_len(bandwidth, p))
}

bandwidth_from_duration <- function(duration, schema) {
  units <- unique(lapply(schema$columns, function(column) {
    switch(column$kind, date = "days", datetime = "secs", duration = column$attributes$units)
  }))
  if (length(units) != 1 || is.null(units[[1]])) {
    abort("`bandwidth` can be a duration only when all columns hold times in the same units.")
  }
  stats::setNames(as.double(duration, units = units[[1]]), names(duration))
}

bandwidth_order <- function(names, schema) {
  if (is.null(names) || is.null(schema$given)) {
    return(seq_along(schema$names))
  }
  places <- match(schema$names, names)
  if (anyNA(places)) {
    abort("`bandwidth` has names, but lacks ", name_columns(schema$names[is.na(places)]), ".")
  }
  places
}

check_bandwidth_matrix <- function(covariance, schema) {
  p <- length(schema$names)
  if (any(dim(covariance) != p) || !all(is.finite(covariance)) || any(diag(covariance) <= 0)) {
    expected <- paste("a finite", p, "x", p, "matrix with a positive diagonal")
    abort_expected("bandwidth", expected, covariance)
  }
  places <- bandwidth_order(colnames(covariance), schema)
  covariance <- unname(covariance[places, places, drop = FALSE])
  sd <- sqrt(diag(covariance))
  correlation <- covariance / sd / rep(sd, each = p)
  if (max(abs(correlation - t(correlation))) > 1e-8 || !is_positive_definite(correlation)) {
    abort("`bandwidth` is a matrix, so it must be a covariance: symmetric and positive definite.")
  }
  new_bandwidth(sd, if (any(correlation[upper.tri(correlation)] != 0)) chol(correlation))
}

is_positive_definite <- function(correlation, least = 1e-13) {
  min(eigen(correlation, symmetric = TRUE, only.values = TRUE)$values) > least
}
