# Whitens `z`, then turns it so that its first axes span the directions in which it is least
# Gaussian. Structure in a few oblique directions then lies in a few columns. NULL if that would not
# help or cannot be done. `apart` marks the columns that are in small blocks already.
find_rotation <- function(z, columns, apart) {
  dim <- ncol(z)
  # Some rows point to the axes. All must settle them, or find_blocks() would see their error.
  scouts <- min(nrow(z), max(5000, 200 * dim))
  if (dim < 4 || scouts < 15 * dim || scouts * dim^3 > 5e9) {
    return(NULL)
  }
  spreads <- apply(z, 2, stats::sd)
  axes <- eigen(correlation_of(z), symmetric = TRUE)
  if (axes$values[dim] < 1e-8) {
    return(NULL)
  }
  whiten <- axes$vectors %*% (t(axes$vectors) / sqrt(axes$values)) / spreads
  z <- scale(z, scale = FALSE) %*% whiten
  moments <- eigen(excess_moments(random_slice(z, scouts)), symmetric = TRUE)
  count <- min(sum(moments$values > 2 * stats::median(moments$values)), 6)
  first <- seq_len(count)
  by_variable <- moments$vectors[, first, drop = FALSE]^2 %*% moments$values[first]
  if (sum(sort(by_variable * apart, decreasing = TRUE)[first]) >= 0.85 * sum(by_variable)) {
    return(NULL)
  }
  forward <- whiten %*% refine_axes(z, moments$vectors, max(count, 2))
  forward <- forward * rep(ifelse(colSums(forward) < 0, -1, 1), each = dim)
  list(
    columns = columns, forward = forward, backward = solve(forward, tol = 0),
    log_determinant = -sum(log(axes$values)) / 2 - sum(log(spreads))
  )
}

# A matrix that is 0 along Gaussian directions of the white `z`: the squares of its third moments
# and of its excess fourth moments, weighted to have about the same noise.
excess_moments <- function(z) {
  dim <- ncol(z)
  skewness <- 0
  for (a in seq_len(dim)) {
    skewness <- skewness + cross_products(cross_products(z, z[, a]))
  }
  kurtosis <- cross_products(z, rowSums(z^2)) - nrow(z) * (dim + 2) * diag(dim)
  skewness + crossprod(kurtosis) / 4
}

# Newton's method on the likelihood of z = (s, u), with s along the first `count` axes and u
# Gaussian. If psi = -grad log p(s), the gradient in a turn of s towards u is E[psi u'], and the
# curvature is E[psi psi'] - I.
refine_axes <- function(z, axes, count) {
  first <- seq_len(count)
  for (step in 1:12) {
    psi <- cubic_score(z %*% axes[, first])
    curvature <- crossprod(psi) / nrow(z) - 0.8 * diag(count)
    gradient <- crossprod(psi, z) %*% axes[, -first] / nrow(z)
    axes[, first] <- axes[, first] - axes[, -first] %*% t(solve(curvature, gradient, tol = 0))
    axes <- qr.Q(qr(axes))
  }
  axes
}

# -grad log p at the rows of `s`, projected on cubic polynomials b. Integration by parts gives
# E[b psi'] = E[grad b], so the density itself is not needed.
cubic_score <- function(s) {
  padded <- cbind(s, 1)
  terms <- as.matrix(expand.grid(rep(list(seq_len(ncol(padded))), 3)))
  terms <- terms[terms[, 1] <= terms[, 2] & terms[, 2] <= terms[, 3], ]
  basis <- padded[, terms[, 1]] * padded[, terms[, 2]] * padded[, terms[, 3]]
  products <- crossprod(padded)
  slopes <- 0
  for (k in 1:3) {
    slopes <- slopes + outer(terms[, k], seq_len(ncol(s)), "==") * products[terms[, -k]]
  }
  gram <- cross_products(basis)
  basis %*% solve(gram + diag(1e-8 * diag(gram)), slopes, tol = 0)
}
