# What the core sums over. It rides in a fit as a cache, and is rebuilt from the model whenever it
# is absent or was made for something else. Raise the version when anything in it changes layout.
index_key <- function(fit) {
  list(version = 1L, fit$bandwidth, fit$mix, fit$kernel, fit$bounds, fit$scales, dim(fit$values))
}

# The rows that hold the same point masses form a part: a plain estimate of their other `columns`,
# on the transformed scale, with its `share` of the weight. Most fits have one part.
index_kde <- function(fit) {
  x <- fit$values
  if (length(columns_with(fit$scales, "masses")) == 0) {
    part <- index_part(fit, x, fit$weights, seq_len(ncol(x)))
    # These are the model's own, and a file should not hold them twice.
    if (length(columns_with(fit$scales, "transform")) == 0) part$values <- NULL
    part$weights <- NULL
    return(list(key = index_key(fit), parts = list(c(part, pattern = 0, share = 1))))
  }
  patterns <- mass_patterns(x, fit$scales)
  weights <- row_weights(fit)
  parts <- lapply(sort(unique(patterns)), function(pattern) {
    rows <- which(patterns == pattern)
    held <- x[rows[1], ]
    columns <- smoothed_columns(held, fit$scales)
    share <- sum(weights[rows])
    within <- if (!is.null(fit$weights)) weights[rows] / share
    cells <- x[rows, columns, drop = FALSE]
    part <- if (length(columns) > 0) index_part(fit, cells, within, columns)
    c(part, list(pattern = pattern, share = share, held = held))
  })
  list(key = index_key(fit), parts = parts)
}

smoothed_columns <- function(row, scales) {
  held <- Filter(function(j) row[j] %in% scales[[j]]$masses, columns_with(scales, "masses"))
  setdiff(seq_along(row), held)
}

row_weights <- function(fit) {
  if (is.null(fit$weights)) rep(1 / nrow(fit$values), nrow(fit$values)) else fit$weights
}

index_part <- function(fit, x, weights, columns) {
  part <- part_kernel(fit, columns)
  values <- transform_columns(x, fit$scales[columns])
  part <- c(part, list(values = values, weights = weights, centre = core_kde_centre(values)))
  c(part, list(index = core_kde_index(part, index_layout(part, fit$tolerance), new_job("Sorting"))))
}

# The kernel along some columns. A compact kernel is taken in as many dimensions as they are.
part_kernel <- function(fit, columns) {
  p <- length(columns)
  mix <- fit$mix
  if (!is.null(mix) && p < ncol(mix)) {
    mix <- if (p > 1) marginal_factor(mix, columns)
  }
  bandwidth <- fit$bandwidth[columns]
  list(
    columns = columns, kernel = fit$kernel, radius = kernel_radius(fit$kernel, p),
    bandwidth = bandwidth, mix = mix, unmix = if (!is.null(mix)) backsolve(mix, diag(p)),
    bounds = transform_bounds(fit$bounds[columns, , drop = FALSE], fit$scales[columns]),
    log_peak = kernel_log_peak(fit$kernel, p) - sum(log(bandwidth)) -
      if (is.null(mix)) 0 else sum(log(diag(mix)))
  )
}

kde_parts <- function(object) {
  index <- object$index
  if (!is.list(index) || !identical(index$key, index_key(object))) {
    index <- index_kde(object)
  }
  parts <- index$parts
  check_intact(is.list(parts) && length(parts) > 0, "index")
  for (k in seq_along(parts)) parts[[k]]$tolerance <- object$tolerance
  if (is.null(parts[[1]]$held)) {
    parts[[1]]["weights"] <- list(object$weights)
    if (is.null(parts[[1]]$values)) parts[[1]]$values <- object$values
  }
  parts
}

# The share of boxes within reach of a point grows fast with the dimension, and unless the rows are
# many a tree then only costs time.
index_layout <- function(part, tolerance) {
  p <- ncol(part$values)
  if (part$kernel != "gaussian") {
    return(if (p <= 6) "tree" else "flat")
  }
  folded <- length(bounded_columns(part$bounds)) > 2 && is.null(part$mix)
  few <- p > 2 && nrow(part$values) < 4 * 5^p
  if (tolerance == 0 || few || folded) "flat" else if (p <= 2) "series" else "strips"
}
