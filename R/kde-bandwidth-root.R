# While a bandwidth is chosen, the kernel is Gaussian and is given by its `root`: a vector of
# standard deviations, or an upper triangular matrix with crossprod(root) the covariance.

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

# The map under which the kernel is standard normal (see src/kde/kernel_index.h).
root_whitening <- function(root) {
  p <- NROW(root)
  full <- is.matrix(root)
  list(
    centre = double(p), bandwidth = if (full) rep(1, p) else root,
    unmix = if (full) root_inverse(root)
  )
}

# How wide one kernel is beside another, in the direction in which it is narrowest.
least_ratio <- function(root, other) {
  min(svd(root_matrix(root) %*% root_inverse(other), 0, 0)$d)
}
