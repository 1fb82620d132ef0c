test_that("weighted summaries agree with those of stats", {
  withr::local_seed(1)
  x <- matrix(rexp(300), 100)
  weights <- runif(100)
  covariance <- cov.wt(x, weights)$cov
  expect_equal(weighted_covariance(x, weights), covariance)
  expect_equal(core_column_sds(x, weights), sqrt(diag(covariance)))
  expect_equal(core_column_sds(1e200 * x, NULL), 1e200 * apply(x, 2, sd))
  for (equal in list(NULL, rep(3, 100))) {
    expect_equal(core_quantiles(x[, 1], equal, 0:7 / 7), unname(quantile(x[, 1], 0:7 / 7)))
  }
  # The values stand at 0, 2 / 6 and 1.
  expect_equal(core_quantiles(c(9, 1, 3), c(3, 1, 1), c(1, 2, 4) / 6), c(2, 3, 6))
})

test_that("one row may have nearly all the weight", {
  x <- cbind(c(5, 2))
  expect_equal(core_column_sds(x, c(1e-40, 1)), sd(x))
  expect_equal(weight_of_others(c(1e-40, 1)) / c(1, 1e-40), c(1, 1))
})
