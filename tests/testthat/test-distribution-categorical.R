test_that("probabilities, CDF and quantiles follow the given order", {
  p <- categorical(c(low = 1, mid = 0, high = 3))
  expect_equal(predict(p, c("high", "low", "mid", "other", NA)), c(0.75, 0.25, 0, 0, NA))
  expect_equal(predict(p, c("low", "high"), type = "cdf"), c(0.25, 1))
  expect_identical(as.character(quantile(p, c(0, 0.25, 0.26, 1))), rep(c("low", "high"), each = 2))
  expect_equal(predict(categorical(1:3), c(0, 2, 2.5)), c(0, 1 / 3, 0))
  expect_equal(predict(categorical(table(mtcars$cyl)), 4), 11 / 32)
})

test_that("numbers and dates find the names that table() gave them", {
  expect_equal(predict(categorical(c("100000" = 1, "2e+05" = 3)), c(1e5, 2e5, 3)), c(1, 3, 0) / 4)
  expect_equal(predict(categorical(table(c(1e5, 2e5))), c(100000L, NA)), c(0.5, NA))
  expect_equal(predict(categorical(c("01" = 1, "1" = 3, a = 0)), c(1, NA)), c(0.75, NA))
  cyl <- categorical(table(mtcars$cyl))
  expect_equal(predict(cyl, mtcars["cyl"]), predict(cyl, mtcars$cyl))
  days <- as.Date("2020-01-01") + c(0, 0, 1)
  expect_equal(predict(categorical(table(days)), days), c(2, 2, 1) / 3)
})

test_that("draws have the right shares and levels", {
  draws <- simulate(categorical(c(z = 0.05, a = 0, m = 0.95)), 1e4, seed = 1)
  expect_identical(levels(draws), c("z", "a", "m"))
  expect_near(table(draws) / 1e4, c(0.05, 0, 0.95), 0.01)
  expect_identical(as.vector(simulate(categorical(c(0, 1)), 2)), c(2L, 2L))
})

test_that("bad probabilities are refused by name", {
  expect_refusal(categorical(c(1, -1)), "`prob`")
  expect_refusal(categorical(c(a = 1, a = 2)), "`prob`.*`a`")
  expect_refusal(categorical(table(mtcars$cyl, mtcars$am)), "one-way")
})

test_that("a categorical distribution describes and draws itself", {
  p <- categorical(c(a = 1, b = 1, c = 0))
  expect_equal(glance(p), data.frame(values = 3L, entropy = log(2)))
  expect_output(print(summary(p)), "3 values")
  expect_clean_plot(plot(p))
})
