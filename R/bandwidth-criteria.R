# While a bandwidth is chosen, the kernel is Gaussian and is given by its `root`: a vector of
# standard deviations, or an upper triangular matrix with crossprod(root) the covariance.
#
# A criterion is a function of the root that returns the `value` to be minimised and, on request,
# its `slope`: the gradient in E of the value at (I + E) %*% root, or its diagonal for a vector.

root_matrix <- function(root) {
  if (is.matrix(root)) root else diag(root, length(root))
}

root_diagonal <- function(root) {
  if (is.matrix(root)) diag(root) else root
}

root_sd <- function(root) {
  if (is.matrix(root)) sqrt(colSums(root^2)) else root
}

root_log_det <- function(root) {
  sum(log(root_diagonal(root)))
}

root_inverse <- function(root) {
  backsolve(root_matrix(root), diag(NROW(root)))
}

whiten_rows <- function(x, root) {
  if (is.matrix(root)) x %*% root_inverse(root) else x / rep(root, each = nrow(x))
}

# What the core sums over (see src/density/bandwidth_pairs.h), for kernels of about this root and
# down to about `resolved`. `effort` multiplies the number of pairs that one sum may take.
new_pairs <- function(sample, root, effort = 1, resolved = root) {
  p <- ncol(sample$x)
  points <- list(x = sample$x, weights = sample$weights, squares = sample$weights^2)
  pooled <- p <= 2 && nrow(sample$x) > sample$paired
  if (pooled) {
    points <- pool_rows(sample, root_matrix(resolved) * lattice_spacing[p])
  }
  n <- nrow(points$x)
  mirrored <- add_mirror_images(points$x, sample$bounds, 6 * root_sd(root))
  order <- order(mirrored$x[, 1])
  x <- mirrored$x[order, , drop = FALSE]
  owners <- mirrored$owners[order]
  originals <- which(order <= n)

  # In low dimensions, pairs 9 bandwidths apart add less than 2e-9 of what near ones do.
  reach <- if (p <= 2) 9 else Inf
  window <- reach * root_diagonal(root)[1]
  partners <- findInterval(x[, 1] + window, x[, 1]) - findInterval(x[, 1] - window, x[, 1])
  affordable <- effort * pair_budget(p) * (if (p <= 2) 3 else 1.01) / mean(partners[originals])
  scored <- priority_sample(points$weights[owners[originals]], max(200, floor(affordable)))
  rows <- owners[originals[scored$items]]
  # What stays of a point when a row, of the mean weight among its own, is left out.
  own <- if (pooled) pmax(points$weights - points$squares / points$weights, 0) else double(n)
  list(
    x = x, weights = points$weights[owners], owners = owners - 1L, reach = reach,
    scored = originals[scored$items] - 1L, score_weights = scored$weights,
    own_weights = own[rows], other_weights = weight_of_others(points$weights)[rows] + own[rows],
    count = 1 / sum(points$squares),
    finest = if (pooled) root_diagonal(resolved) * lattice_spacing[p]
  )
}

# In bandwidths. Rounding to a lattice blurs the density a little, and sums over it are trapezoid
# rules, which for a Gaussian are exact to 1e-8 once the spacing is down to one bandwidth.
lattice_spacing <- c(1 / 32, 1 / 2)

pool_rows <- function(sample, basis) {
  pooled <- core_kde_pool(sample$x, sample$weights, root_inverse(basis))
  pooled$x <- cbind(pooled$first, if (ncol(basis) == 2) pooled$second) %*% basis
  pooled
}

# Adds the reflections of the rows within `reach` of a bound, as long as that is affordable.
add_mirror_images <- function(x, bounds, reach) {
  n <- nrow(x)
  owners <- seq_len(n)
  for (j in seq_len(NROW(bounds))) {
    below <- which(x[, j] - bounds[j, 1] < reach[j])
    above <- which(bounds[j, 2] - x[, j] < reach[j])
    if (nrow(x) + length(below) + length(above) > 9 * n) {
      next
    }
    images <- x[c(below, above), , drop = FALSE]
    images[, j] <- 2 * rep(bounds[j, ], c(length(below), length(above))) - images[, j]
    x <- rbind(x, images)
    owners <- owners[c(seq_along(owners), below, above)]
  }
  list(x = x, owners = owners)
}

# The core's score, with `moment` the sum over pairs of slope * d d'.
score_pairs <- function(pairs, root, options) {
  z <- whiten_rows(pairs$x, root)
  score <- core_kde_score(z, pairs, options, new_job("Choosing a bandwidth"))
  if (options$gradient) {
    forces <- matrix(score$forces, nrow(z))
    score$moment <- if (is.matrix(root)) crossprod(z, forces) else colSums(z * forces)
    score$identity <- if (is.matrix(root)) diag(ncol(z)) else 1
  }
  score
}

# Minus the mean log density that each row gets from the others. Among the many rows of a pooled
# sample some are sure to be strays, so a floor, far below any density in the body of the data,
# stops them from setting the bandwidth for all. Without it even the farthest neighbour counts.
likelihood_criterion <- function(pairs) {
  p <- ncol(pairs$x)
  depth <- 15 + 3 * p
  if (is.null(pairs$finest)) {
    depth <- Inf
    pairs$reach <- Inf
  }
  function(root, gradient = FALSE) {
    log_volume <- root_log_det(root) + p / 2 * log(2 * pi)
    options <- list(log_floor = log_volume - depth, gradient = gradient)
    score <- score_pairs(pairs, root, options)
    list(value = log_volume - score$value, slope = score$active * score$identity - score$moment)
  }
}

# The integral of the squared estimate, less twice the mean density that each row gets from the
# others. It is multiplied by (2 pi)^(p / 2), which keeps it in range for large p.
squared_error_criterion <- function(pairs) {
  overlap <- 2^(-ncol(pairs$x) / 2)
  function(root, gradient = FALSE) {
    options <- list(wide = overlap * (1 - 1 / pairs$count), gradient = gradient)
    score <- score_pairs(pairs, root, options)
    height <- exp(min(-root_log_det(root), 600))
    value <- height * (score$value + overlap / pairs$count)
    list(value = value, slope = height * score$moment - value * score$identity)
  }
}
