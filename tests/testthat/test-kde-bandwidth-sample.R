test_that("a million rows get the bandwidth that theory gives", {
  x <- withr::with_seed(9, rnorm(1e6))
  for (rule in c("auto", "cv", "lscv")) expect_near(log(chosen(x, rule) / 0.067), 0, 0.2)
})

test_that("samples too large to pair get the bandwidth that theory gives", {
  withr::local_seed(10)
  expect_near(chosen(matrix(rnorm(4e4), ncol = 2)) / 2e4^(-1 / 6), 1, 0.1)
  x <- matrix(rnorm(24000), ncol = 3)
  expect_near(chosen(x, "cv", shape = "scalar") / (0.8 / 8000)^(1 / 7), 1.15, 0.2)
})

test_that("a column's profile holds its ranks, median and spread, without its outliers", {
  withr::local_seed(11)
  x <- cbind(c(rnorm(199), 1e6), round(rexp(200), 1), rnorm(200) + c(0, 1e4))
  columns <- core_column_profiles(x, NULL, new_job("Profiling"))
  expect_identical(columns$ranks, apply(x, 2, function(column) match(column, sort(unique(column)))))
  expect_identical(columns$levels, list(NULL, sort(unique(x[, 2])), NULL))
  expect_equal(columns$centre, apply(x, 2, median))
  expect_equal(columns$spread, c(sd(x[-200, 1]), sd(x[, 2]), sd(x[, 3])))
  expect_identical(which(!columns$typical), 200L)
  expect_identical(is.na(columns$within), c(TRUE, TRUE, FALSE))
})
