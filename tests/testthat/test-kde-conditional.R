# Fits of two columns that use every way to smooth one.
two_column_fits <- function() {
  withr::local_seed(1)
  a <- rexp(300)
  x <- cbind(a = a, b = abs(a + rnorm(300)))
  correlated <- matrix(c(0.1, 0.06, 0.06, 0.2), 2)
  list(
    fit_kde(x, correlated, weights = runif(300)), fit_kde(x, correlated, bounds = c(0, Inf)),
    fit_kde(x, 0.5, bounds = c(0, 10)), fit_kde(x, correlated, transform = "log"),
    fit_kde(x, correlated, period = c(a = 2, b = 3)), fit_kde(x)
  )
}

test_that("margins and conditionals agree with quadrature", {
  for (fit in two_column_fits()) {
    fit$tolerance <- 0
    ends <- quantile(marginal(fit, "b"), c(1e-13, 1 - 1e-13), names = FALSE)
    joint <- function(b) predict(fit, cbind(a = 0.2, b = b))
    total <- integrate(joint, ends[1], min(ends[2], 200), rel.tol = 1e-9, subdivisions = 999)$value
    expect_equal(predict(marginal(fit, "a"), 0.2), total, tolerance = 1e-6)
    slice <- conditional(fit, list(a = 0.2))
    expect_s3_class(slice, "discern_kde")
    expect_equal(predict(slice, c(0.05, 1, 2.5)), joint(c(0.05, 1, 2.5)) / total, tolerance = 1e-6)
    draws <- simulate(fit, 2000, seed = 3, given = list(a = 0.2))[, "b"]
    expect_gt(ks.test(predict(slice, draws, type = "cdf"), "punif")$p.value, 1e-4)
  }
})

test_that("a conditional is the joint over the margin, in several columns and at point masses", {
  withr::local_seed(2)
  z <- rnorm(600)
  x <- data.frame(cost = exp(z) * (z > -0.3), u = z + rnorm(600), v = z + rnorm(600))
  fit <- fit_kde(x)
  rows <- x[c(which.min(z), 1:6), ]
  for (known in list("cost", "u", c("v", "cost"))) {
    slices <- vapply(1:7, function(i) {
      log_kde(conditional(fit, rows[i, known, drop = FALSE]), rows[i, ])
    }, 0)
    expect_near(slices, log_kde(fit, rows) - log_kde(marginal(fit, known), rows), 1e-5)
  }
  filled <- impute(fit, data.frame(cost = NA_real_, u = rep(c(-3, 3), 100), v = NA_real_))
  expect_near(tapply(filled$cost == 0, filled$u, mean), 1:0, 0.15)
  expect_error(conditional(fit, list(cost = -1)), class = "discern_unmet_condition")
})
