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

test_that("summaries by group hold plain numbers", {
  skip_if_not_installed("vctrs")
  skip_if_not_installed("data.table")
  withr::local_seed(1)
  table <- data.frame(group = rep(1:2, each = 20), x = rnorm(40, rep(c(0, 9), each = 20)))
  # This is how dplyr joins its groups' results.
  groups <- unname(split(table$x, table$group))
  by_vctrs <- do.call(vctrs::vec_c, lapply(groups, tv_distance, rnorm(20)))
  # data.table's syntax is for code outside a package that does not import it.
  query <- quote(table[, list(tv = tv_distance(x, stats::rnorm(20))), by = "group"])
  known <- list(table = data.table::as.data.table(table), tv_distance = tv_distance)
  for (tv in list(by_vctrs, eval(query, known, globalenv())$tv)) {
    expect_null(attributes(tv))
    expect_true(tv[1] < 0.5 && tv[2] > 0.9)
  }
})
