# Minimises a criterion over the roots of one shape (see kde-bandwidth-root.R).

# In units of a column's spread. No rule has reason to go past these.
narrowest_kernel <- 1e-8
widest_kernel <- 4

# Scales `root` down, then up, until the criterion has failed to improve `patience` times running.
# Cross-validation criteria often have several minima, of which a descent would find the nearest.
scan_scale <- function(criterion, root, finest, patience = 3) {
  best <- list(root = root, value = criterion(root)$value)
  for (ratio in c(1 / 1.4, 1.4)) {
    trial <- root * ratio
    misses <- 0
    while (misses < patience && all(root_diagonal(trial) >= finest) &&
             all(root_diagonal(trial) <= widest_kernel)) {
      value <- criterion(trial)$value
      misses <- if (value < best$value) 0 else misses + 1
      if (misses == 0) best <- list(root = trial, value = value)
      trial <- trial * ratio
    }
    patience <- min(patience, 2)
  }
  best$root
}

# Descends from `start` over the roots U %*% start, where U is upper triangular with the log of its
# diagonal, and any entries above it, as parameters. `ridge` penalises all but a change of scale.
# The descent ends once a step gains a `negligible` amount.
descend <- function(criterion, start, shape, finest = narrowest_kernel, ridge = 0, steps = 100,
                    negligible = 0) {
  p <- NROW(start)
  above <- if (shape == "full") which(upper.tri(start))
  scales <- seq_len(if (shape == "scalar") 1 else p)
  factor_at <- function(theta) {
    factor <- rep_len(exp(theta[scales]), p)
    if (shape == "full") replace(diag(factor, p), above, theta[-scales]) else factor
  }
  root_at <- function(factor) if (is.matrix(factor)) factor %*% start else factor * start

  last <- NULL
  evaluate <- function(theta) {
    if (identical(theta, last$theta)) {
      return(last)
    }
    factor <- factor_at(theta)
    result <- criterion(root_at(factor), gradient = TRUE)
    gradient <- root_diagonal(result$slope)
    if (shape == "scalar") {
      gradient <- sum(gradient)
    } else if (shape == "full") {
      slope <- tcrossprod(result$slope, root_inverse(factor))
      gradient <- c(diag(slope) * diag(factor), slope[above])
    }
    distortion <- c(theta[scales] - mean(theta[scales]), theta[-scales] / 2)
    last <<- list(
      theta = theta, value = result$value + ridge / 2 * sum(distortion * theta),
      gradient = gradient + ridge * distortion
    )
    last
  }

  limit <- function(size, pick) {
    ends <- log(size / root_diagonal(start))
    if (shape == "scalar") pick(ends) else ends
  }
  origin <- double(length(scales) + length(above))
  # Scaled to make the first step a small one, whatever the criterion's units.
  size <- max(5 * sqrt(sum(evaluate(origin)$gradient^2)), 1e-300)
  offset <- evaluate(origin)$value
  best <- stats::optim(
    origin, function(theta) evaluate(theta)$value - offset,
    function(theta) evaluate(theta)$gradient,
    method = "L-BFGS-B",
    lower = c(pmin(limit(finest, max), 0), rep(-100, length(above))),
    upper = c(pmax(limit(widest_kernel, min), 0), rep(100, length(above))),
    control = list(
      fnscale = size, maxit = steps, lmm = 15, factr = max(1e9, negligible / size / 2e-16)
    )
  )
  list(root = root_at(factor_at(best$par)), value = best$value + offset)
}

# Cross-validates from `start`. Returns the `root`, and the criterion's `value` there. Large samples
# in one or two dimensions are pooled on a lattice, which is made finer while the kernel is too
# narrow for it.
cross_validate <- function(sample, new_criterion, start, shape, ...) {
  p <- NROW(start)
  best <- list(root = start)
  for (round in 1:30) {
    root <- best$root
    pairs <- new_pairs(sample, root)
    criterion <- new_criterion(pairs)
    finest <- pmax(if (is.null(pairs$finest)) 0 else pairs$finest, narrowest_kernel)
    # Above two dimensions there is one wide dip, which a few rows are enough to find.
    rough <- if (p > 2) new_criterion(thin_pairs(pairs, 500)) else criterion
    best <- descend(criterion, scan_scale(rough, root, finest), shape, finest, ...)
    if (all(finest == narrowest_kernel) || least_ratio(best$root, root) > c(0.3, 0.6)[p]) {
      break
    }
  }
  best
}
