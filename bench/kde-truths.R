# Normal mixtures, for which the integrated squared error of a Gaussian estimate has a closed form.
# Each is a list of `weights`, `means` (a row each) and `covariances`.

marron_wand <- function() {
  lapply(1:15, function(k) {
    parts <- unclass(getExportedValue("nor1mix", paste0("MW.nm", k)))
    list(
      weights = parts[, "w"], means = matrix(parts[, "mu"]),
      covariances = lapply(parts[, "sigma"]^2, as.matrix)
    )
  })
}

# One to five parts of random place, size, elongation and direction.
random_mixture <- function(parts, p = 2) {
  weights <- runif(parts, 0.3, 1)
  covariances <- replicate(parts, simplify = FALSE, {
    rotation <- qr.Q(qr(matrix(rnorm(p * p), p)))
    crossprod(rotation * exp(runif(p, log(0.2), log(1))))
  })
  list(
    weights = weights / sum(weights), covariances = covariances,
    means = matrix(rnorm(parts * p, sd = runif(1, 0.5, 2)), parts)
  )
}

draw_mixture <- function(truth, n) {
  parts <- sample(length(truth$weights), n, TRUE, truth$weights)
  x <- matrix(rnorm(n * ncol(truth$means)), n)
  for (k in unique(parts)) {
    x[parts == k, ] <- x[parts == k, , drop = FALSE] %*% chol(truth$covariances[[k]])
  }
  x + truth$means[parts, , drop = FALSE]
}

# The mixture, blurred by a normal of covariance `blur`, at the rows of `x`.
blurred_density <- function(truth, x, blur) {
  Reduce(`+`, lapply(seq_along(truth$weights), function(k) {
    covariance <- truth$covariances[[k]] + blur
    truth$weights[k] * exp(-mahalanobis(x, truth$means[k, ], covariance) / 2) /
      sqrt(det(2 * pi * covariance))
  }))
}

integrated_squared_error <- function(truth, x, covariance) {
  covariance <- as.matrix(covariance)
  own <- vapply(seq_along(truth$weights), function(k) {
    blurred_density(truth, truth$means[k, , drop = FALSE], truth$covariances[[k]])
  }, 0)
  mean(predict(fit_kde(x, 2 * covariance, tolerance = 1e-10), x)) -
    2 * mean(blurred_density(truth, x, covariance)) + sum(truth$weights * own)
}
