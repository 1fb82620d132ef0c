# crossprod(), cov() and cor() of a double matrix, by the core: R's own take seconds over a wide
# table, and cannot be interrupted.

cross_products <- function(x, weights = double()) {
  core_cross_products(x, weights, new_job("Multiplying"))
}

covariance_of <- function(x) {
  cross_products(x - rep(colMeans(x), each = nrow(x))) / (nrow(x) - 1)
}

correlation_of <- function(x) {
  stats::cov2cor(covariance_of(x))
}
