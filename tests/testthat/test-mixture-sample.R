test_that("ties do not make components collapse", {
  expect_gt(min(fit_mixture(quakes$mag)$sd), 0.05)
  expect_gt(min(fit_mixture(rep(qnorm(ppoints(20)), 5))$sd), 0.3)
  expect_gt(min(fit_mixture(c(rep(0, 9), 1, 4))$sd), 0.1)
  expect_gt(min(fit_mixture(rep(1:5, c(100, 300, 500, 300, 100)))$sd), 0.5)
})

test_that("copies of rows are not taken for clusters", {
  rows <- simulate(gaussian_mixture(matrix(0, 1, 3)), 300, seed = 1)
  expect_equal(fit_mixture(rows[rep(1:300, 6), ])$mean, fit_mixture(rows)$mean)
  expect_lte(length(fit_mixture(rows[withr::with_seed(1, sample(300, 2000, TRUE)), ])$weights), 2)
})

test_that("an outlier or a huge gap does not blur the rest", {
  expect_near(predict(fit_mixture(c(qnorm(ppoints(99)), 1e5)), 0), 0.99 * dnorm(0), 0.02)
  z <- qnorm(ppoints(500))
  expect_near(fit_mixture(c(z, 1e9 + 1000 * z))$sd / c(1, 1000), 1, 0.02)
})

test_that("the order of the rows changes nothing", {
  for (x in list(trees, airquality[1:4])) {
    expect_equal(coef(fit_mixture(x[rev(seq_len(nrow(x))), ])), coef(fit_mixture(x)))
  }
})

test_that("weights and repeats tilt the fit alike, whatever their scale", {
  x <- withr::with_seed(1, rnorm(3000))
  w <- ifelse(x > 0, 5, 1)
  expected <- dnorm(1) * c(1, 5) / 3
  expect_near(predict(fit_mixture(x, weights = w), c(-1, 1)), expected, 0.045)
  expect_near(predict(fit_mixture(rep(x, w)), c(-1, 1)), expected, 0.045)
  expect_equal(coef(fit_mixture(data.frame(x, w = 1e6 * w), 2, weights = "w")),
               coef(fit_mixture(x, 2, weights = w)))
  expect_equal(coef(fit_mixture(x, weights = x < 1)), coef(fit_mixture(x[x < 1])))
  expect_refusal(fit_mixture(x, weights = -w), "`weights`")
})

test_that("weighted moments are cov.wt()'s, for every structure and width", {
  withr::local_seed(1)
  for (shape in list(c(2000, 3), c(2000, 33), c(12000, 2))) {
    x <- matrix(rnorm(prod(shape)), shape[1]) + rnorm(shape[1])
    w <- exp(x[, 1] / 3)
    expected <- cov.wt(x, w)
    for (structure in c("diagonal", "shared")) {
      fit <- fit_mixture(x, 1, covariance = structure, weights = w)
      expect_near(fit$mean, expected$center, 1e-8)
      expect_near(fit$sd^2 / diag(expected$cov), 1, 0.03)
    }
    fit <- fit_mixture(rbind(x, x + 50), 2, covariance = "full", weights = c(w, 3 * w))
    expect_near(c(fit$weights, fit$mean[1, ]), c(0.25, 0.75, expected$center), 1e-8)
  }
})

test_that("rows of a cluster count as far as they differ", {
  withr::local_seed(1)
  x <- matrix(rnorm(300), 100)[rep(1:100, 10), ] + rnorm(3000, sd = 0.01)
  expect_lte(length(fit_mixture(x, cluster = rep(1:100, 10))$weights), 2)
  apart <- c(rnorm(500), rnorm(500, 4))
  expect_length(fit_mixture(apart, cluster = rep(1:5, 200))$weights, 2)
})
