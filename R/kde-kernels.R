# A compact kernel is proportional to (1 - r^a)^b, where r is the distance from its centre over the
# radius of its support. In p dimensions r^a then follows the beta distribution B(p / a, b + 1),
# from which every constant below follows.
kde_kernels <- list(
  gaussian = list(label = "Gaussian"),
  epanechnikov = list(label = "Epanechnikov", a = 2, b = 1),
  biweight = list(label = "biweight", a = 2, b = 2),
  triangular = list(label = "triangular", a = 1, b = 1),
  uniform = list(label = "uniform", a = 2, b = 0)
)

# The radius at which the kernel has unit covariance: radius^2 E[r^2] = p.
kernel_radius <- function(kernel, p) {
  if (kernel == "gaussian") {
    return(Inf)
  }
  k <- kde_kernels[[kernel]]
  sqrt(p * exp(lbeta(p / k$a, k$b + 1) - lbeta((p + 2) / k$a, k$b + 1)))
}

# The log of the integral of (K(u) / K(0))^power.
kernel_log_volume <- function(kernel, p, power = 1) {
  if (kernel == "gaussian") {
    return(p / 2 * log(2 * pi / power))
  }
  k <- kde_kernels[[kernel]]
  log_sphere <- log(2) + p / 2 * log(pi) - lgamma(p / 2)
  log_sphere + p * log(kernel_radius(kernel, p)) + lbeta(p / k$a, power * k$b + 1) - log(k$a)
}

kernel_log_peak <- function(kernel, p) {
  -kernel_log_volume(kernel, p)
}

# At unit covariance, kernels differ in their asymptotic error only through R(K), the integral of
# K^2, and the best bandwidth grows as R(K)^(1 / (p + 4)). This turns a Gaussian one into theirs.
kernel_bandwidth_factor <- function(kernel, p) {
  log_roughness <- function(kernel) {
    kernel_log_volume(kernel, p, power = 2) + 2 * kernel_log_peak(kernel, p)
  }
  exp((log_roughness(kernel) - log_roughness("gaussian")) / (p + 4))
}

# log(K / K(0)) at some squared distances, for a list of a `kernel` and its `radius`.
kernel_log_profile <- function(part, squares) {
  if (part$kernel == "gaussian") {
    return(-squares / 2)
  }
  k <- kde_kernels[[part$kernel]]
  r <- sqrt(squares) / part$radius
  log(pmax(1 - r^k$a, 0)^k$b * (r < 1))
}
