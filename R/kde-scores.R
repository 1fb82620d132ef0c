# Leave-one-out scores and pointwise intervals, which need the kernels of single rows.

# The log of the kernel of each of the fitted `rows` at the same row of `x`, as a density of the
# data. With no `rows`, that of a row at `x` itself.
kernel_logs <- function(object, x, rows = NULL) {
  centres <- if (is.null(rows)) x else object$values[rows, , drop = FALSE]
  patterns <- mass_patterns(x, object$scales)
  matched <- patterns == mass_patterns(centres, object$scales)
  logs <- rep(-Inf, nrow(x))
  for (part in kde_parts(object)) {
    pairs <- which(matched & patterns == part$pattern)
    scales <- kde_scales(object)[part$columns]
    at <- x[pairs, , drop = FALSE]
    inside <- is.finite(on_kernel_scale(object, part, at, function(y) 0))
    from <- transform_columns(centres[pairs[inside], part$columns, drop = FALSE], scales)
    logs[pairs] <- on_kernel_scale(object, part, at, function(y) {
      part$log_peak + profile_logs(part, scales, y, from)
    })
  }
  logs
}

# log(K / K(0)) between the rows of `y`, with their images, and those of `from`. A product kernel
# takes the images of one column at a time.
profile_logs <- function(part, scales, y, from) {
  if (part$kernel == "gaussian" && is.null(part$mix) && ncol(y) > 1) {
    return(Reduce(`+`, lapply(seq_len(ncol(y)), function(j) {
      line <- list(
        kernel = part$kernel, bandwidth = part$bandwidth[j], bounds = part$bounds[j, , drop = FALSE]
      )
      profile_logs(line, scales[j], y[, j, drop = FALSE], from[, j, drop = FALSE])
    })))
  }
  add_images(y, part, scales, function(image) {
    z <- (image - from) / rep(part$bandwidth, each = nrow(from))
    if (!is.null(part$mix)) z <- z %*% part$unmix
    kernel_log_profile(part, rowSums(z^2))
  })
}

# Pairs of a point and a fitted row that are worked on at once: a few tens of megabytes.
pair_block_cells <- 1e6

# Calls summarise(terms, points) on blocks of the rows of `x`. `terms` has a column for each of
# those `points`, with the log of each fitted row's weight times its kernel there.
by_kernel_terms <- function(object, x, summarise) {
  n <- nrow(object$values)
  blocks <- ceiling(seq_len(nrow(x)) / max(1, pair_block_cells %/% length(object$values)))
  unlist(use.names = FALSE, lapply(split(seq_len(nrow(x)), blocks), function(points) {
    at <- x[rep(points, each = n), , drop = FALSE]
    logs <- kernel_logs(object, at, rep(seq_len(n), length(points)))
    summarise(matrix(logs + log(row_weights(object)), n), points)
  }))
}

# The log densities `logs` at `x`, with each row that equals a fitted one scored without that row,
# or without its cluster.
leave_out_logs <- function(object, x, logs) {
  n <- nrow(object$values)
  units <- if (is.null(object$cluster)) seq_len(n) else object$cluster
  if (max(units) < 2) {
    abort("`leave_out` needs a fit to at least 2 rows or clusters, not 1.")
  }
  first <- core_first_equal_rows(rbind(object$values, x), new_job("Matching rows"))
  is_own <- nrow(x) == n && all(first[seq_len(n)] == first[-seq_len(n)])
  rows <- if (is_own) seq_len(n) else first[-seq_len(n)]
  points <- which(rows <= n)
  rows <- rows[points]
  x <- x[points, , drop = FALSE]
  # A difference keeps its digits unless what is left out is nearly all of the density.
  object$tolerance <- object$tolerance / 100
  whole <- log_density_anywhere(object, x)
  own <- own_shares(object, x, rows, whole)
  rest <- ifelse(own < 0.99, whole + log1p(-pmin(own, 1)), NA_real_)
  hard <- which(is.na(rest))
  rest[hard] <- by_kernel_terms(object, x[hard, , drop = FALSE], function(terms, block) {
    terms[units == rep(units[rows[hard[block]]], each = n)] <- -Inf
    most <- pmax(apply(terms, 2, max), -.Machine$double.xmax)
    most + log(colSums(exp(terms - rep(most, each = n))))
  })
  others <- weight_of_others(as.vector(rowsum(row_weights(object), units)))
  replace(logs, points, rest - log(others[units[rows]]))
}

# The share that each of the fitted `rows`, or its cluster, has in the log density `whole` at `x`.
own_shares <- function(object, x, rows, whole) {
  weights <- row_weights(object)
  if (is.null(object$cluster)) {
    return(weights[rows] * exp(kernel_logs(object, x) - whole))
  }
  members <- split(seq_along(weights), object$cluster)[object$cluster[rows]]
  blocks <- cumsum(as.double(lengths(members))) %/% (pair_block_cells / ncol(x))
  as.double(unlist(lapply(split(seq_along(rows), blocks), function(block) {
    points <- rep(block, lengths(members[block]))
    from <- unlist(members[block], use.names = FALSE)
    logs <- kernel_logs(object, x[points, , drop = FALSE], from)
    rowsum(weights[from] * exp(logs - whole[points]), points)
  })))
}

# The bias of a well chosen kernel is about half its standard error, and more at peaks. At this
# fraction of its width, that ratio falls by a factor of 3.6 in one dimension, and more in several.
undersmoothing <- 0.6

# Columns `fit`, `lwr` and `upr` of log densities. The undersmoothed estimate is a weighted count of
# nearby rows, with variance `quantum` times itself, and gets Fay and Feuer's gamma interval.
density_interval <- function(object, x, logs, level) {
  result <- cbind(fit = logs, lwr = logs, upr = logs)
  points <- which(is.finite(rowSums(x)))
  x <- x[points, , drop = FALSE]
  narrow <- object
  narrow$bandwidth <- undersmoothing * object$bandwidth
  narrow$index <- index_kde(narrow)
  estimate <- log_density_anywhere(narrow, x)
  peak <- kernel_logs(narrow, x)
  weights <- row_weights(object)
  local_weight <- rep(sum(weights^2), length(points))
  if (!is.null(object$weights)) {
    squared <- replace(narrow, c("weights", "index"), list(weights^2 / sum(weights^2), NULL))
    ratio <- exp(log_density_anywhere(squared, x) - estimate)
    local_weight <- local_weight * replace(ratio, is.na(ratio), 1)
  }
  smoothed <- ncol(x) - Reduce(`+`, lapply(columns_with(object$scales, "masses"), function(j) {
    x[, j] %in% object$scales[[j]]$masses
  }), integer(nrow(x)))
  # The integral of K^2 over K(0).
  overlap <- vapply(seq_len(ncol(x)), function(p) {
    exp(kernel_log_volume(object$kernel, p, 2) - kernel_log_volume(object$kernel, p))
  }, 0)
  height <- exp(estimate - peak)
  quantum <- local_weight * pmax(c(1, overlap)[smoothed + 1] - height, 1e-3)
  if (!is.null(object$cluster)) {
    shares <- as.vector(rowsum(weights, object$cluster))
    between <- by_kernel_terms(narrow, x, function(terms, block) {
      sums <- rowsum(exp(terms - rep(peak[block], each = nrow(terms))), object$cluster)
      colSums((sums - outer(shares, height[block]))^2) / (1 - sum(shares^2)) / height[block]
    })
    quantum <- pmax(quantum, between, na.rm = TRUE)
  }
  inside <- peak > -Inf
  end <- function(prob, extra) {
    (peak + log(quantum * stats::qgamma(prob, height / quantum + extra)))[inside]
  }
  points <- points[inside]
  result[points, "lwr"] <- pmin(end((1 - level) / 2, 0), logs[points])
  result[points, "upr"] <- pmax(end((1 + level) / 2, 1), logs[points])
  result
}
