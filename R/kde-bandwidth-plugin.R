# The plug-in rule minimises the asymptotic mean integrated squared error,
#   (4 pi)^(-p / 2) / (n |root|) + the integral of tr(H f'')^2 / 4,
# with f'' taken from a pilot estimate. As in Sheather and Jones's rule for one column (see
# src/kde/bandwidth_line.h), the pilot's width is tied to the bandwidth, and both are solved for.
plugin_root <- function(sample, shape) {
  p <- ncol(sample$x)
  n <- effective_count(sample$weights)
  outline <- reference_outline(sample, shape)
  if (shape != "scalar") {
    outline <- outline * rep(quartile_ratios(sample), each = if (shape == "full") p else 1)
  }
  # psi(k) is the integral of |(Laplacian^k f) f|. The best pilot for it depends on psi(k + 1), for
  # which the value of a normal density serves.
  psi <- function(k) {
    normal <- laplacian_peak(p, k + 1) / 2^(p / 2 + k + 1)
    width <- (2 * laplacian_peak(p, k) / (n * normal))^(1 / (p + 2 * k + 2))
    abs(pilot_moments(sample, outline * width)$psi[k - 1]) / width^(p + 2 * k)
  }
  coupling <- (2 * laplacian_peak(p, 2) * (4 * pi)^(p / 2) / p * psi(2) / psi(3))^(1 / (p + 6))
  # A pilot that takes the kernel's shape also sees the kernel's own noise as curvature, and
  # undersmooths. On random normal mixtures, 15% more width made up for it.
  coupling <- coupling * 1.15

  root <- outline * reference_factor(p, n)
  for (round in 1:40) {
    scale <- exp((root_log_det(root) - root_log_det(outline)) / p)
    width <- coupling * scale^((p + 4) / (p + 6))
    pilot <- root / scale * width
    previous <- root
    criterion <- asymptotic_error_criterion(pilot_moments(sample, pilot), pilot, n)
    root <- descend(criterion, root, shape)$root
    if (max(abs(log(root_diagonal(root) / root_diagonal(previous)))) < 0.002 * p^2) {
      break
    }
  }
  root
}

# |Laplacian^k phi| at 0, for the standard normal density phi.
laplacian_peak <- function(p, k) {
  prod(p + 2 * (seq_len(k) - 1)) / (2 * pi)^(p / 2)
}

# For each column, the spread that its quartiles imply, where that is less than its own.
quartile_ratios <- function(sample) {
  sample <- thin_sample(sample, 50000)
  apply(sample$x, 2, function(x) {
    ratio <- weighted_iqr(x, sample$weights) / 1.349
    if (ratio > 0) min(1, ratio) else 1
  })
}

# Sums over pairs of phi(d) times 1, d d' and (d x d)(d x d)', with d whitened by the pilot, and the
# sums of Laplacian^2 phi and Laplacian^3 phi.
pilot_moments <- function(sample, pilot) {
  p <- ncol(sample$x)
  pairs <- new_pairs(sample, pilot)
  sums <- core_kde_moments(pairs, root_whitening(pilot), new_job("Choosing a bandwidth"))
  sums <- sums / (2 * pi)^(p / 2)
  # The place of entry (a, b) in a symmetric matrix packed by its upper triangle.
  packed <- function(a, b) pmin(a, b) + choose(pmax(a, b), 2)
  products <- 1 + as.vector(outer(seq_len(p), seq_len(p), packed))
  second <- matrix(sums[packed(1, products)], p)
  fourth <- matrix(sums[outer(products, products, packed)], p^2)
  diagonal <- which(diag(p) == 1)
  radial <- c(sums[1], sum(diag(second)), sum(fourth[diagonal, diagonal]), sums[length(sums)])
  list(
    zeroth = sums[1], second = second, fourth = fourth,
    psi = c(
      sum(radial[1:3] * c(p * (p + 2), -2 * (p + 2), 1)),
      sum(radial * c(-p * (p + 2) * (p + 4), 3 * (p + 2) * (p + 4), -3 * (p + 4), 1))
    )
  )
}

# With A the kernel's covariance in the pilot's coordinates, tr(A D^2)^2 phi is phi times
# (d'Ad - tr A)^2 - 4 d'A^2 d + 2 tr A^2. The error is multiplied by n |pilot| (4 pi)^(p / 2).
asymptotic_error_criterion <- function(moments, pilot, n) {
  p <- NROW(pilot)
  unmix <- root_inverse(pilot)
  second <- moments$second
  function(root, gradient = FALSE) {
    relative <- root_matrix(root) %*% unmix
    a <- crossprod(relative)
    trace <- sum(diag(a))
    curvature <- matrix(moments$fourth %*% as.vector(a), p) - trace * second +
      diag(moments$zeroth * trace - sum(a * second), p) + 2 * moments$zeroth * a -
      2 * (a %*% second + second %*% a)
    curvature <- curvature * n * (4 * pi)^(p / 2)
    variance <- exp(-root_log_det(relative))
    slope <- relative %*% tcrossprod(curvature, relative) - diag(variance, p)
    list(
      value = variance + sum(a * curvature) / 4, slope = if (is.matrix(root)) slope else diag(slope)
    )
  }
}
