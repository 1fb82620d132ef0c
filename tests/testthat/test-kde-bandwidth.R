test_that("a given bandwidth is read as standard deviations or a covariance, by name", {
  expect_identical(bandwidth(fit_kde(faithful, 2)), c(eruptions = 2, waiting = 2))
  expect_identical(
    bandwidth(fit_kde(faithful, c(waiting = 3, eruptions = 1))), c(eruptions = 1, waiting = 3)
  )
  covariance <- cov(faithful) / 10
  expect_equal(bandwidth(fit_kde(faithful, covariance[2:1, 2:1]), "covariance"), covariance)
  expect_identical(bandwidth(fit_kde(1:3, matrix(4))), 2)
  expect_identical(bandwidth(fit_kde(Sys.Date() + 0:3, as.difftime(1, units = "weeks"))), 7)
})

test_that("bad bandwidths are refused", {
  bad <- list(
    0, -1, NA, Inf, 1:3, "nrd", NULL, list(1), c(a = 1, b = 2), diag(3), matrix(1, 2, 2),
    matrix(c(1, 0.5, 0, 1), 2), matrix(c(1, 2, 2, 1), 2), as.difftime(1, units = "days"),
    c(waiting = 3)
  )
  for (bandwidth in bad) expect_refusal(fit_kde(faithful, bandwidth), "`bandwidth`")
  expect_refusal(bandwidth(1), "`object`")
})
