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
