test_that("an estimate prints with its standard error", {
  x <- new_estimate(0.123456, 0.0123)
  expect_output(print(x), "0.1235 (se 0.012)", fixed = TRUE)
  expect_identical(tidy(x), data.frame(estimate = 0.123456, std.error = 0.0123))
})

test_that("whatever changes an estimate drops its standard error", {
  x <- new_estimate(0.25, 0.01)
  results <- list(x + 1, 2 * x, -x, x / x, sqrt(x), x > 0)
  expect_identical(results, list(1.25, 0.5, -0.25, 1, 0.5, TRUE))
  expect_identical(data.frame(tv = x), data.frame(tv = 0.25))
  x[2] <- 1
  expect_identical(x, c(0.25, 1))
})

test_that("rescaling and adding carry the standard error", {
  expect_identical(rescale_estimate(new_estimate(1, 0.5), -2, 3), new_estimate(1, 1))
  expect_identical(add_estimates(new_estimate(1, 3), new_estimate(2, 4)), new_estimate(3, 5))
  expect_identical(add_estimates(1, 2), 3)
})
