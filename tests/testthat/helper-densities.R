# x2 = x1^2 - 1 + e / 2, beside standard normal columns.
draw_banana <- function(rows, columns) {
  x <- matrix(rnorm(rows * columns), rows)
  x[, 2] <- x[, 1]^2 - 1 + x[, 2] / 2
  x
}

banana_log_density <- function(x) {
  rowSums(dnorm(x[, -2, drop = FALSE], log = TRUE)) + dnorm(x[, 2], x[, 1]^2 - 1, 0.5, log = TRUE)
}

log_density_of <- function(fit, x) predict(fit, x, type = "log_density")

banana_error <- function(fit, rotation = diag(length(fit$schema$names))) {
  fresh <- draw_banana(5000, ncol(rotation))
  mean(banana_log_density(fresh) - log_density_of(fit, fresh %*% rotation))
}
