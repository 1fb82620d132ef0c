# Margins and conditionals. Only the Gaussian kernel is its own margin; with it, both are again
# kernel estimates.

# Transforms, reflection and wrapping act on each column alone.
#' @export
exact_margin.discern_kde <- function(object, columns) {
  if (object$kernel == "gaussian") {
    mix <- if (!is.null(object$mix) && length(columns) > 1) marginal_factor(object$mix, columns)
    bandwidth <- new_bandwidth(object$bandwidth[columns], mix, object$rule, method = object$method)
    kde_of_columns(object, columns, list(
      values = object$values[, columns, drop = FALSE], weights = object$weights,
      cluster = object$cluster
    ), bandwidth)
  }
}

kde_of_columns <- function(object, columns, table, bandwidth) {
  table$schema <- marginal_schema(object$schema, columns)
  scales <- object$scales[columns]
  for (j in columns_with(scales, "masses")) {
    held <- intersect(scales[[j]]$masses, table$values[, j])
    scales[[j]]$masses <- if (length(held) > 0) held
  }
  setting <- list(
    bounds = object$bounds[columns, , drop = FALSE], scales = scales, natural = object$natural
  )
  new_kde(table, bandwidth, setting, tolerance = object$tolerance)
}

# Given the `values` of some `columns`, row i keeps its kernel in the others, with weight
# w_i K(values - x_i) and its centre moved along the kernel's regression. Returns the `rows`, once
# for each image of the values, their `log_weights`, their moved `centres` on the kernel's scale,
# which are NA at point masses, and the `root` of the covariance that is left. NULL if no row has
# the values.
condition_kernels <- function(object, columns, values) {
  scales <- kde_scales(object)
  free <- seq_len(dimension(object))[-columns]
  at <- wrap_angles(t(values), scales[columns])
  pattern <- mass_patterns(at, scales[columns])
  rows <- which(mass_patterns(object$values[, columns, drop = FALSE], scales[columns]) == pattern)
  kept <- smoothed_columns(at, scales[columns])
  known <- columns[kept]
  part <- part_kernel(object, known)
  whole_row <- replace(matrix(0, 1, dimension(object)), columns, at)
  if (length(rows) == 0 || on_kernel_scale(object, part, whole_row, function(y) 0) == -Inf) {
    return(NULL)
  }
  x <- object$values[rows, , drop = FALSE]
  centres <- transform_columns(x[, free, drop = FALSE], scales[free])
  for (j in columns_with(scales[free], "masses")) {
    centres[x[, free[j]] %in% scales[[free[j]]]$masses, j] <- NA
  }
  ordered <- c(known, free)
  mix <- if (is.null(object$mix)) diag(length(ordered)) else marginal_factor(object$mix, ordered)
  root <- mix * rep(object$bandwidth[ordered], each = length(ordered))
  first <- seq_along(known)
  rest <- length(known) + seq_along(free)
  result <- list(rows = rows, log_weights = log(row_weights(object)[rows]), centres = centres)
  y <- transform_columns(x[, known, drop = FALSE], scales[known])
  at <- transform_columns(at[, kept, drop = FALSE], scales[known])
  if (length(known) > 0 && is.null(object$mix)) {
    at <- at[rep(1, length(rows)), , drop = FALSE]
    result$log_weights <- result$log_weights + profile_logs(part, scales[known], at, y)
  } else if (length(known) > 0) {
    images <- list()
    add_images(at, part, scales[known], function(image) {
      images[[length(images) + 1]] <<- drop(image) - t(y)
      0
    })
    z <- backsolve(root[first, first, drop = FALSE], do.call(cbind, images), transpose = TRUE)
    result$rows <- rep(rows, length(images))
    result$log_weights <- result$log_weights - colSums(z^2) / 2
    result$centres <- centres[rep(seq_along(rows), length(images)), , drop = FALSE] +
      crossprod(z, root[first, rest, drop = FALSE])
  }
  if (max(result$log_weights) > -Inf) c(result, list(root = root[rest, rest, drop = FALSE]))
}

# A centre that the regression moves past a bound is reflected back. That leaves the estimate as it
# is only if the kernel is symmetric about the bound.
#' @export
exact_conditional.discern_kde <- function(object, columns, values) {
  free <- seq_len(dimension(object))[-columns]
  correlated <- !is.null(object$mix) && length(free) > 1
  bounds <- transform_bounds(object$bounds[free, , drop = FALSE], object$scales[free])
  kernels <- if (object$kernel == "gaussian") condition_kernels(object, columns, values)
  if (is.null(kernels) || correlated && !is.null(bounds)) {
    return(NULL)
  }
  sd <- root_sd(kernels$root)
  weights <- exp(kernels$log_weights - max(kernels$log_weights))
  table <- list(
    values = restore_cells(object, kernels$rows, free, kernels$centres, bounds),
    cluster = object$cluster[kernels$rows]
  )
  kde_of_columns(
    object, free, take_kde_rows(table, weights),
    new_bandwidth(sd, if (correlated) kernels$root / rep(sd, each = length(sd)))
  )
}

# Some `columns` of the fitted `rows`, with new values `y` wherever they hold no point mass.
restore_cells <- function(object, rows, columns, y, bounds) {
  held <- is.na(y)
  x <- from_kernel_scale(object, reflect_into(replace(y, held, 0), bounds), columns)
  if (any(held)) x[held] <- object$values[rows, columns, drop = FALSE][held]
  x
}

#' @export
draw_missing.discern_kde <- function(object, x, ...) {
  if (object$kernel != "gaussian" || all(is.na(x))) {
    return(NextMethod())
  }
  given <- new_condition(x, object$schema, by_row = TRUE)
  for (rows in split(seq_len(nrow(x)), first_equal_conditions(given))) {
    row <- x[rows[1], ]
    partial <- anyNA(row) && !all(is.na(row)) && !any(is.infinite(row))
    draws <- (if (partial) draw_from_kernels else draw_free_cells)(object, row, length(rows))
    if (is.null(draws)) {
      abort_unmet(code(paste(describe_terms(given, rows[1]), collapse = " & ")))
    }
    x[rows, ] <- draws
  }
  x
}

# `n` copies of a row with its NA drawn, or NULL if the row has no density.
draw_from_kernels <- function(object, row, n) {
  free <- which(is.na(row))
  kernels <- condition_kernels(object, which(!is.na(row)), row[-free])
  if (is.null(kernels)) {
    return(NULL)
  }
  weights <- exp(kernels$log_weights - max(kernels$log_weights))
  picks <- findInterval(stats::runif(n) * sum(weights), cumsum(weights)) + 1
  noise <- matrix(stats::rnorm(n * length(free)), n) %*% kernels$root
  cells <- restore_cells(
    object, kernels$rows[picks], free, kernels$centres[picks, , drop = FALSE] + noise,
    transform_bounds(object$bounds[free, , drop = FALSE], object$scales[free])
  )
  draws <- matrix(row, n, length(row), byrow = TRUE)
  draws[, free] <- step_off_masses(object, cells, free)
  draws
}
