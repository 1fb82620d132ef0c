test_that("the Gaussian CDF keeps its relative accuracy in the lower tail", {
  withr::local_seed(1)
  x <- c(runif(20000), rnorm(300, 9))
  weights <- rexp(length(x))
  at <- c(seq(-1.5, 1.3, by = 0.07), 5:14)
  expected <- drop(pnorm(outer(at, x, `-`) / 0.05) %*% weights) / sum(weights)
  for_each_simd(function() {
    found <- predict(fit_kde(x, 0.05, weights = weights), at, type = "cdf")
    expect_near(found / expected, 1, 1e-9)
  })
})

test_that("the CDF integrates the density, and quantiles invert it", {
  probs <- c(1e-12, 0.01, 0.3, 0.5, 0.99)
  x <- qgamma(ppoints(3000), 2)
  for (kernel in names(kde_kernels)) {
    for (bounds in list(NULL, c(0, Inf), c(-Inf, 12), c(0, 12))) {
      fit <- fit_kde(x, 0.6, kernel, bounds = bounds)
      start <- max(-6, bounds[1])
      expect_near(predict(fit, 1.7, type = "cdf"), mass_in_box(fit, start, 1.7, 2000), 1e-4)
      quantiles <- quantile(fit, probs, names = FALSE)
      expect_near(predict(fit, quantiles, type = "cdf"), probs, 1e-9)
    }
  }
})

test_that("quantiles reach the ends of the support and cross gaps", {
  expect_identical(quantile(fit_kde(1:3, 1), 0:1, names = FALSE), c(-Inf, Inf))
  expect_near(quantile(fit_kde(0, 1), 1e-200), qnorm(1e-200), 1e-9)
  gap <- fit_kde(c(0, 10), 1 / sqrt(3), "uniform")
  expect_near(quantile(gap, c(0, 0.25, 0.5, 0.75, 1)), c(-1, 0, 1, 10, 11), 1e-9)
  expect_near(quantile(fit_kde(1e9 + 0:1, 1e-3), 0.25), 1e9, 1e-6)
})

test_that("draws have the estimate's mean and covariance, and the data's shape", {
  weights <- faithful$eruptions
  fit <- fit_kde(faithful, weights = weights)
  draws <- simulate(fit, 50000, seed = 1)
  moments <- cov.wt(faithful, weights, method = "ML")
  expect_named(draws, names(faithful))
  expect_near(colMeans(draws) / moments$center, 1, 0.005)
  expect_near(cov(draws) / (moments$cov + bandwidth(fit, "covariance")), 1, 0.03)
  expect_same_on_any_threads(function() simulate(fit, 70000))
})

test_that("only an unbounded Gaussian estimate of one column is a mixture", {
  fit <- fit_kde(c(0, 2), 0.5, weights = c(3, 1))
  expect_identical(as_mixture(fit), list(mean = c(0, 2), sd = c(0.5, 0.5), weights = c(0.75, 0.25)))
  expect_near(tv_distance(fit_kde(0, 1), fit_kde(1, 1)), 2 * pnorm(0.5) - 1, 1e-12)
  expect_null(as_mixture(fit_kde(1:2, 1, "uniform")))
  expect_null(as_mixture(fit_kde(1:2, 1, bounds = c(0, Inf))))
  expect_null(as_mixture(fit_kde(faithful, 1)))
})
