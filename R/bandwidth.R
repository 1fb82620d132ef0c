#' The bandwidth of a kernel estimate
#'
#' @param object The result of [fit_kde()].
#' @param type A string: `"sd"` or `"covariance"`.
#' @return The kernel's standard deviation along each column, or its covariance matrix.
#' @examples
#' bandwidth(fit_kde(faithful))
#' @export
bandwidth <- function(object, type = c("sd", "covariance")) {
  if (!inherits(object, "discern_kde")) {
    abort_expected("object", "the result of fit_kde()", object)
  }
  check_kde(object)
  names <- if (!is.null(object$schema$given)) object$schema$names
  if (check_choice(type, c("sd", "covariance")) == "sd") {
    return(stats::setNames(object$bandwidth, names))
  }
  correlation <- if (is.null(object$mix)) diag(dimension(object)) else crossprod(object$mix)
  covariance <- correlation * tcrossprod(object$bandwidth)
  dimnames(covariance) <- if (!is.null(names)) list(names, names)
  covariance
}

bandwidth_rules <- c(
  auto = "automatic", cv = "leave-one-out likelihood", lscv = "least-squares cross-validation",
  plugin = "plug-in", silverman = "Silverman's rule", scott = "Scott's rule"
)

# A kernel's standard deviations, and in `mix` the Cholesky factor of its correlation matrix, or
# NULL for none. Keeping the two apart lets columns differ in scale by any factor.
new_bandwidth <- function(sd, mix = NULL, rule = "given",
                          shape = if (is.null(mix)) "diagonal" else "full") {
  list(bandwidth = as.double(sd), mix = unname(mix), rule = rule, shape = shape)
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
  if (length(bandwidth) > 1) {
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
