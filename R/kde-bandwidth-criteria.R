# A criterion is a function of the root that returns the `value` to be minimised and, on request,
# its `slope`: the gradient in E of the value at (I + E) %*% root, or its diagonal for a vector.

# The core's score, with its `moment`, and an `identity`, in the shape of the root.
score_pairs <- function(pairs, root, options) {
  score <- core_kde_score(pairs, root_whitening(root), options, new_job("Choosing a bandwidth"))
  if (options$gradient) {
    dim(score$moment) <- dim(root)
    score$identity <- if (is.matrix(root)) diag(ncol(root)) else 1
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
