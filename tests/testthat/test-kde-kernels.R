test_that("each kernel matches its formula in one dimension", {
  withr::local_seed(1)
  x <- c(rnorm(3000), rep(0.5, 400))
  weights <- rexp(3400)
  at <- seq(-6, 6, length.out = 101)
  for (kernel in names(unit_kernels)) {
    expected <- vapply(at, function(t) {
      weighted.mean(unit_kernels[[kernel]]((t - x) / 0.4), weights) / 0.4
    }, 0)
    for_each_simd(function() {
      found <- predict(fit_kde(x, 0.4, kernel, weights = weights, tolerance = 1e-10), at)
      expect_near(found, expected, 1e-10)
      expect_identical(found == 0, expected == 0)
    })
  }
})

test_that("each kernel has mass 1 and the covariance that was asked for", {
  covariance <- matrix(c(1, 0.6, 0.6, 2), 2)
  axis <- seq(-8, 8, length.out = 401)
  grid <- unname(as.matrix(expand.grid(axis, axis)))
  for (kernel in names(kde_kernels)) {
    mass <- predict(fit_kde(matrix(0, 1, 2), covariance, kernel), grid) * 0.04^2
    expect_near(sum(mass), 1, 2e-3)
    expect_near(crossprod(grid * mass, grid), covariance, 0.01)
  }
})

test_that("draws follow the kernel in any dimension", {
  for (kernel in names(kde_kernels)) {
    fit <- fit_kde(matrix(0, 1, 7), diag(0.5, 7) + 0.5, kernel)
    draws <- simulate(fit, 20000, seed = 1)
    expect_near(cov(draws), diag(0.5, 7) + 0.5, 0.05)
    # Over draws from f, the mean of g / f is the mass of g, here a kernel of half the size.
    half <- fit_kde(matrix(0, 1, 7), (diag(0.5, 7) + 0.5) * 0.6, kernel)
    expect_near(mean(predict(half, draws) / predict(fit, draws)), 1, 0.06)
  }
})

test_that("a tree gives compact kernels the plain sum", {
  withr::local_seed(2)
  x <- matrix(rnorm(9000), ncol = 3)
  at <- x[1:30, ] * 1.5
  # In three dimensions the Epanechnikov kernel of unit covariance has radius sqrt(7).
  radius <- 0.3 * sqrt(7)
  expected <- apply(at, 1, function(row) mean(pmax(0, 1 - colSums((t(x) - row)^2) / radius^2)))
  expect_equal(predict(fit_kde(x, 0.3, "epanechnikov"), at), expected * 15 / (8 * pi * radius^3))
})

test_that("bandwidths carry over between kernels by their roughness", {
  roughness <- vapply(unit_kernels, function(k) integrate(function(u) k(u)^2, -5, 5)$value, 0)
  for (kernel in names(unit_kernels)) {
    ratio <- bandwidth(fit_kde(precip, kernel = kernel)) / bandwidth(fit_kde(precip))
    expect_near(ratio, (roughness[[kernel]] / roughness[["gaussian"]])^0.2, 1e-4)
  }
})

test_that("moments give compact kernels the plain sum out to the ends of their support", {
  withr::local_seed(3)
  x <- c(runif(30000), 1e9 + rexp(500))
  for (kernel in names(unit_kernels)[-1]) {
    ends <- range(x[1:30000]) + c(-1, 1) * 0.2 * kernel_radius(kernel, 1)
    at <- c(ends[1] + 10^(-5:0), ends[2] - 10^(-5:0), 0.5)
    expected <- vapply(at, function(t) mean(unit_kernels[[kernel]]((t - x) / 0.2)) / 0.2, 0)
    expect_near(predict(fit_kde(x, 0.2, kernel), at) / expected, 1, 1e-9)
  }
})
