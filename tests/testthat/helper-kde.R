# Plain references for kernel estimates.

# The log density of a Gaussian estimate with kernel covariance `covariance`, a row at a time.
reference_log_kde <- function(x, at, covariance, weights = rep(1, NROW(x))) {
  x <- as.matrix(x)
  root <- chol(covariance)
  constant <- -ncol(x) / 2 * log(2 * pi) - sum(log(diag(root))) - log(sum(weights))
  unname(apply(as.matrix(at), 1, function(row) {
    terms <- log(weights) - colSums(backsolve(root, t(x) - row, transpose = TRUE)^2) / 2
    max(terms) + log(sum(exp(terms - max(terms)))) + constant
  }))
}

log_kde <- function(fit, at) {
  predict(fit, at, type = "log_density")
}

# The midpoint rule over a box in one or two dimensions.
mass_in_box <- function(fit, lower, upper, side = if (length(lower) == 1) 20000 else 300) {
  axes <- Map(function(a, b) a + (b - a) * (seq_len(side) - 0.5) / side, lower, upper)
  mean(predict(fit, unname(as.matrix(expand.grid(axes))))) * prod(upper - lower)
}

random_covariance <- function(p) {
  crossprod(matrix(stats::rnorm(p * p), p)) / p + diag(0.2, p)
}

# The kernels that stats::density() also has, in one dimension at unit variance.
unit_kernels <- list(
  gaussian = stats::dnorm,
  epanechnikov = function(u) 0.75 * pmax(0, 1 - u^2 / 5) / sqrt(5),
  biweight = function(u) 15 / 16 * pmax(0, 1 - u^2 / 7)^2 / sqrt(7),
  triangular = function(u) pmax(0, 1 - abs(u) / sqrt(6)) / sqrt(6),
  uniform = function(u) stats::dunif(u, -sqrt(3), sqrt(3))
)

# The cross-validation criteria, from all pairs.
reference_criterion <- function(x, covariance, rule, weights = rep(1, nrow(x))) {
  weights <- weights / sum(weights)
  squares <- as.matrix(stats::dist(x %*% solve(chol(covariance))))^2
  normal <- function(k) exp(-squares / (2 * k)) / sqrt(det(as.matrix(2 * pi * k * covariance)))
  others <- drop(`diag<-`(normal(1), 0) %*% weights) / (1 - weights)
  if (rule == "cv") {
    return(-sum(weights * log(others)))
  }
  sum(weights * normal(2) %*% weights) - 2 * sum(weights * others)
}

searching_rules <- c("auto", "cv", "lscv", "plugin")

chosen <- function(...) as.vector(bandwidth(fit_kde(...)))

search_sample <- function(x, weights = NULL, bounds = NULL) {
  sample <- smoothed_sample(list(x = x, weights = weights, surplus = 1), list(bounds = bounds))
  selection_sample(sample, letters[seq_len(ncol(x))])
}
