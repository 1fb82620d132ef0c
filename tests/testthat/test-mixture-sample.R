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
  expect_identical(copies_per_row(round(rows)), 1)
})

test_that("an outlier or a huge gap does not blur the rest", {
  expect_near(predict(fit_mixture(c(qnorm(ppoints(99)), 1e5)), 0), 0.99 * dnorm(0), 0.02)
  z <- qnorm(ppoints(500))
  expect_near(fit_mixture(c(z, 1e9 + 1000 * z))$sd / c(1, 1000), 1, 0.02)
})
