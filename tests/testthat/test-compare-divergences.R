divergences <- function(p, q) {
  list(tv = tv_distance(p, q), kl = kl_divergence(p, q), js = js_divergence(p, q))
}

# Plain numbers, each within a relative distance.
expect_exact <- function(found, expected, within = 1e-9) {
  expect_false(any(vapply(as.list(found), is.object, NA)))
  expect_near(unlist(found) / unlist(expected), 1, within)
}

expect_within_se <- function(found, expected) {
  expect_s3_class(found, "discern_estimate")
  expect_near(found, expected, 4.5 * attr(found, "se"))
}

test_that("the 50-digit pairs are matched", {
  for (pair in read_mixture_pairs()) {
    expect_exact(divergences(pair$p, pair$q), pair[c("tv", "kl", "js")], 1e-12)
  }
})

test_that("Pinsker's inequality, symmetry and the bounds on JS hold, in any units", {
  withr::local_seed(1)
  for (i in 1:20) {
    p <- random_mixture(sample(4, 1))
    q <- random_mixture(sample(4, 1))
    found <- divergences(p, q)
    expect_true(with(found, 2 * tv^2 <= kl && tv^2 / 2 <= js && js <= tv * log(2) + 1e-14))
    expect_exact(divergences(q, p)[-2], found[-2])
    scale <- 10^runif(1, -250, 250)
    move <- function(x) gaussian_mixture((x$mean + 1000) * scale, x$sd * scale, x$weights)
    expect_exact(divergences(move(p), move(q)), found)
  }
  expect_identical(js_divergence(p, q, halved = FALSE), 2 * found$js)
  expect_identical(divergences(p, p), list(tv = 0, kl = 0, js = 0))
})

test_that("nearly equal mixtures and far, narrow components keep their digits", {
  shift <- 2^-20
  found <- divergences(gaussian_mixture(c(0, 0)), gaussian_mixture(shift))
  expect_exact(found, c(shift * dnorm(0), shift^2 / 2, shift^2 / 8), 1e-8)
  expect_exact(kl_divergence(gaussian_mixture(0, 1 + 2^-40), gaussian_mixture(0)), 2^-80)
  # Half of the mass is shared, and the other half is two spikes one width apart.
  spiked <- function(at) gaussian_mixture(c(0, 1e9 + at), c(1, 2^-20))
  halves <- unlist(divergences(gaussian_mixture(0), gaussian_mixture(1))) / 2
  expect_exact(divergences(spiked(0), spiked(2^-20))[-1], halves[-1])
})

test_that("categorical distributions are matched by name", {
  found <- divergences(categorical(c(0.5, 0.5, 0)), categorical(c(0, 0.5, 0.5)))
  expect_equal(found, list(tv = 0.5, kl = Inf, js = log(2) / 2))
  expect_equal(kl_divergence(categorical(c(b = 1)), categorical(c(a = 3, b = 1))), log(4))
  close <- js_divergence(categorical(c(0.3, 0.7)), categorical(c(0.3 + 1e-9, 0.7 - 1e-9)))
  expect_exact(close, 1e-18 / 0.21 / 8, 1e-6)
  expect_refusal(tv_distance(categorical(1:2), categorical(1:3)), "`q` must have 2 values")
})

test_that("quadrature copes with jumps, poles and heavy tails", {
  named <- named_distribution
  uniforms <- divergences(named("unif", 0, 1), named("unif", 0, 2, support = c(0, 2)))
  expect_exact(uniforms, c(0.5, log(2), 0.75 * log(4 / 3)))
  cauchys <- divergences(named("cauchy"), named("cauchy", 3))
  expect_exact(cauchys[1:2], c(2 * atan(1.5) / pi, log(13 / 4)))
  expect_exact(kl_divergence(named("gamma", 0.3), named("exp")), -0.7 * digamma(0.3) - lgamma(0.3))
  expect_exact(kl_divergence(named("lnorm", 0, 3), named("lnorm", 3, 3)), 0.5)
  far <- tv_distance(named("norm", 1e5, 0.01), gaussian_mixture(1e5, 0.02))
  expect_exact(far, 0.3226745688, 1e-8)
  # The entropy of t with 3 degrees of freedom, whose variance is 3.
  entropy <- 2 * (digamma(2) - digamma(1.5)) + log(sqrt(3) * beta(1.5, 0.5))
  expect_exact(kl_divergence(named("t", 3), gaussian_mixture(0)), log(2 * pi) / 2 + 1.5 - entropy)
})

test_that("quadrature that falls short says so", {
  # A share of this density lies closer to 1 than doubles can tell.
  found <- kl_divergence(named_distribution("beta", 0.2, 0.2), named_distribution("unif"))
  expect_within_se(found, 1.6 * (digamma(0.4) - digamma(0.2)) - lbeta(0.2, 0.2))
})

test_that("Gaussian kernel estimates give what their mixtures do, near the origin or not", {
  withr::local_seed(1)
  x <- round(64 * rt(300, 2)) / 64
  y <- round(64 * rnorm(200)) / 64
  expected <- divergences(gaussian_mixture(x, 0.1), gaussian_mixture(y, 0.2))
  for (shift in c(0, 1e9)) {
    fits <- Map(fit_kde, list(x + shift, y + shift), c(0.1, 0.2))
    expect_exact(divergences(fits[[1]], fits[[2]]), expected)
  }
})

test_that("KL is infinite where q has no mass, or far too little", {
  normal <- gaussian_mixture(0)
  expect_identical(kl_divergence(named_distribution("cauchy"), normal), Inf)
  expect_identical(kl_divergence(named_distribution("t", 2), normal), Inf)
  expect_identical(kl_divergence(normal, named_distribution("unif", -3, 3)), Inf)
  wide <- named_distribution("unif", -50, 50, support = c(-50, 50))
  expect_identical(kl_divergence(normal, wide), Inf)
  # Underflow in the user's formula is not a hole in the support.
  expect_exact(kl_divergence(normal, distribution(function(x) log(dnorm(x, 1)))), 0.5)
})

test_that("kernel estimates with compact kernels, outliers or bounds are integrated exactly", {
  withr::local_seed(1)
  x <- c(rnorm(200), 1e4)
  y <- rnorm(300, 0.5)
  for (kernel in c("uniform", "epanechnikov", "triangular")) {
    fits <- lapply(list(x, y), fit_kde, bandwidth = 0.3, kernel = kernel)
    # Between these points the densities are polynomials, and rarely cross.
    reach <- 0.3 * kernel_radius(kernel, 1)
    knots <- sort(c(outer(c(x, y), c(-1, 0, 1) * reach, "+"), seq(-6, 6, by = 2e-4)))
    gaps <- diff(predict(fits[[1]], knots, "cdf") - predict(fits[[2]], knots, "cdf"))
    expect_exact(tv_distance(fits[[1]], fits[[2]]), sum(abs(gaps)) / 2, 1e-6)
    expect_identical(kl_divergence(fits[[1]], fits[[2]]), Inf)
    expect_identical(kl_divergence(fits[[1]], fits[[1]]), 0)
  }
  bounded <- fit_kde(c(0, 0.9, 0.95, 0.99, 1), bandwidth = 0.1, bounds = 0:1)
  integrand <- function(x) predict(bounded, x) * predict(bounded, x, type = "log_density")
  expected <- integrate(integrand, 0, 1, rel.tol = 1e-10)$value
  expect_exact(kl_divergence(bounded, named_distribution("unif")), expected, 1e-6)
})

test_that("two Gaussians have closed forms, which Monte Carlo agrees with", {
  withr::local_seed(1)
  a <- matrix(c(2, 0.5, 0.5, 1), 2)
  b <- matrix(c(1, -0.3, -0.3, 3), 2)
  p <- gaussian_mixture(cbind(u = 1, v = 0), cov = a)
  q <- gaussian_mixture(cbind(v = 1, u = 0), cov = b[2:1, 2:1])
  kl <- (sum(diag(solve(b, a))) + mahalanobis(1:0, 0:1, b) - 2 + log(det(b) / det(a))) / 2
  expect_exact(kl_divergence(p, q), kl)

  q <- gaussian_mixture(cbind(u = 0, v = 1), cov = a)
  exact <- divergences(p, q)
  expect_exact(exact$tv, 2 * pnorm(sqrt(mahalanobis(1:0, 0:1, a)) / 2) - 1)
  twice <- gaussian_mixture(q$mean[c(1, 1), ], cov = a)
  Map(expect_within_se, divergences(p, twice), exact)
  no_sampler <- distribution(function(x) predict(q, x, "log_density"), dim = 2)
  Map(expect_within_se, divergences(p, no_sampler), exact)
  expect_within_se(js_divergence(no_sampler, p, halved = FALSE), 2 * exact$js)
  expect_refusal(kl_divergence(no_sampler, p), "`sampler`")
  expect_refusal(tv_distance(p, gaussian_mixture(cbind(u = 0, w = 0))), "only `p` has column `v`")
})

test_that("a sample, or a distribution without a density, gives an estimate", {
  withr::local_seed(1)
  found <- tv_distance(rnorm(1000), distribution(sampler = function(n) rnorm(n, 1)))
  expect_s3_class(found, "discern_estimate")
  expect_near(found, 2 * pnorm(0.5) - 1, 0.06)
  expect_near(tv_distance(rep(4:5, c(900, 100)), categorical(table(4:5))), 0.4, 0.05)
})

test_that("densities in different units are refused", {
  days <- fit_mixture(as.difftime(c(1, 2, 4), units = "days"))
  hours <- fit_mixture(as.difftime(c(1, 2, 4), units = "hours"))
  expect_refusal(tv_distance(days, hours), "in days.*in hours")
})

test_that("KL is infinite from a Gaussian to a bounded density that its draws never leave", {
  p <- gaussian_mixture(cbind(0, 0))
  rows <- simulate(p, 50, seed = 1)
  bounded <- list(
    fit_kde(rows, 1, bounds = list(c(-9, 9), c(-Inf, Inf))), fit_kde(rows, 9, "epanechnikov"),
    distribution(function(x) rep(-log(400), nrow(x)), dim = 2, support = c(-10, 10))
  )
  for (q in bounded) expect_identical(kl_divergence(p, q), Inf)
  expect_true(is.finite(kl_divergence(bounded[[1]], p)))
})
