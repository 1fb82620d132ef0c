test_that("the index is rebuilt when it is absent, of another version or out of date", {
  x <- withr::with_seed(1, pmax(rnorm(300), 0))
  for (fit in list(fit_kde(faithful), fit_kde(x))) {
    expected <- list(predict(fit), simulate(fit, 5, seed = 1))
    for (index in list(NULL, list(key = list(version = 99L), parts = "unknown"))) {
      fit$index <- index
      expect_identical(list(predict(fit), simulate(fit, 5, seed = 1)), expected)
    }
  }
  fit <- fit_kde(x, 1)
  fit$bandwidth <- 2
  expect_identical(predict(fit), predict(fit_kde(x, 2)))
})

test_that("a fit of one column shares no memory with it", {
  skip_if_not_installed("data.table")
  x <- data.table::data.table(a = seq(0.5, 100))
  fit <- fit_kde(x, 1)
  data.table::set(x, 1L, 1L, -5)
  expect_identical(augment(fit)$a, seq(0.5, 100))
})
