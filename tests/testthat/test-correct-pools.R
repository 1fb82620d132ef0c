test_that("a pool that grows with the rounds weighs its draws as a fresh one would", {
  withr::local_seed(1)
  fit <- fit_classifier_density(rnorm(3000, 8), gaussian_mixture(0), "logistic")
  expect_gt(length(fit$rounds), 1)
  earlier <- fit
  earlier$rounds <- fit$rounds[1]
  small <- fill_pool(list(), earlier, 2000)
  pool <- fill_pool(small, fit, 30000)
  expect_identical(pool[[1]]$x, small[[1]]$x)
  expect_gt(pool_size(pool), 30000)
  for (batch in pool) {
    expect_identical(batch$log_weights, log_weights(fit, batch$x))
  }
  rows <- resample(pool, 10000, fit)
  expect_near(nrow(rows), 10000, 300)
  expect_near(ecdf(rows)(7:9), predict(fit, 7:9, type = "cdf"), 0.02)
})
