# What the core sums over (see src/kde/bandwidth_pairs.h), for kernels of about this root and
# down to about `resolved`. `effort` multiplies the number of pairs that one sum may take.
new_pairs <- function(sample, root, effort = 1, resolved = root) {
  p <- ncol(sample$x)
  points <- list(x = sample$x, weights = sample$weights, squares = sample$weights^2)
  pooled <- p <= 2 && nrow(sample$x) > sample$paired
  if (pooled) {
    points <- pool_rows(sample, root_matrix(resolved) * lattice_spacing[p])
  }
  n <- nrow(points$x)
  mirrored <- add_mirror_images(points$x, sample$bounds, 6 * root_sd(root), sample$wraps)
  order <- order(mirrored$x[, 1])
  x <- mirrored$x[order, , drop = FALSE]
  owners <- mirrored$owners[order]
  originals <- which(order <= n)

  # In low dimensions, pairs 9 bandwidths apart add less than 2e-9 of what near ones do.
  reach <- if (p <= 2) 9 else Inf
  window <- reach * root_diagonal(root)[1]
  partners <- findInterval(x[, 1] + window, x[, 1]) - findInterval(x[, 1] - window, x[, 1])
  affordable <- effort * pair_budget(p) * (if (p <= 2) 3 else 1.01) / mean(partners[originals])
  rows <- owners[originals]
  # What stays of a point when a row, of the mean weight among its own, is left out.
  own <- if (pooled) pmax(points$weights - points$squares / points$weights, 0) else double(n)
  # A row is left out with its whole cluster.
  units <- if (is.null(sample$cluster)) seq_len(n) else number_groups(sample$cluster)
  shares <- points$weights
  if (!is.null(sample$cluster)) shares <- as.vector(rowsum(shares, units))
  pairs <- list(
    x = x, weights = points$weights[owners], owners = units[owners] - 1L, reach = reach,
    scored = originals - 1L, score_weights = points$weights[rows],
    own_weights = own[rows], other_weights = weight_of_others(shares)[units[rows]] + own[rows],
    count = 1 / sum(if (pooled) points$squares else shares^2),
    finest = if (pooled) root_diagonal(resolved) * lattice_spacing[p]
  )
  thin_pairs(pairs, max(200, floor(affordable)))
}

# In bandwidths. Rounding to a lattice blurs the density a little, and sums over it are trapezoid
# rules, which for a Gaussian are exact to 1e-8 once the spacing is down to one bandwidth.
lattice_spacing <- c(1 / 32, 1 / 2)

pool_rows <- function(sample, basis) {
  pooled <- core_kde_pool(sample$x, sample$weights, root_inverse(basis))
  pooled$x <- cbind(pooled$first, if (ncol(basis) == 2) pooled$second) %*% basis
  pooled
}

# Adds the reflections of the rows within `reach` of a bound, as long as that is affordable. Where
# a column `wraps`, they reappear beyond the other bound.
add_mirror_images <- function(x, bounds, reach, wraps) {
  n <- nrow(x)
  owners <- seq_len(n)
  for (j in seq_len(NROW(bounds))) {
    below <- which(x[, j] - bounds[j, 1] < reach[j])
    above <- which(bounds[j, 2] - x[, j] < reach[j])
    if (nrow(x) + length(below) + length(above) > 9 * n) {
      next
    }
    images <- x[c(below, above), , drop = FALSE]
    sides <- rep(1:2, c(length(below), length(above)))
    images[, j] <- if (wraps[j]) {
      images[, j] + bounds[j, 3 - sides] - bounds[j, sides]
    } else {
      2 * bounds[j, sides] - images[, j]
    }
    x <- rbind(x, images)
    owners <- owners[c(seq_along(owners), below, above)]
  }
  list(x = x, owners = owners)
}

# The pairs of about `size` of the scored points.
thin_pairs <- function(pairs, size) {
  taken <- priority_sample(pairs$score_weights, size)
  by_point <- c("scored", "own_weights", "other_weights")
  pairs[by_point] <- lapply(pairs[by_point], `[`, taken$items)
  pairs$score_weights <- taken$weights
  pairs
}
