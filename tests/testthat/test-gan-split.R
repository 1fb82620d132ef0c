test_that("a unit is in one part, and the test rows are not learnt from", {
  table <- list(values = cbind(1:1000), coded = cbind(1:1000), units = rep(1:200, 5))
  parts <- withr::with_seed(1, split_table(table, 0.15))
  units <- lapply(parts[c("test", "tune", "train")], function(part) unique(part$units))
  expect_identical(lengths(units), c(test = 10L, tune = 20L, train = 170L))
  expect_setequal(unlist(units), 1:200)
  expect_setequal(parts$fitted, setdiff(1:1000, parts$test$values))
})

test_that("resumed training holds out the same rows under another kind of generator", {
  x <- withr::with_seed(1, data.frame(a = rnorm(200), g = sample(letters[1:3], 200, TRUE)))
  first <- quick_gan(x, 5)
  more <- withr::with_seed(2, fit_gan(x, 5, init = first), .rng_kind = "L'Ecuyer-CMRG")
  # The whitening depends on which rows are test rows.
  expect_identical(more$coding, first$coding)
})

test_that("a unit with most of the rows is never held out", {
  table <- list(values = cbind(1:600), coded = cbind(1:600), units = pmin(1:600, 12L))
  for (seed in 1:20) {
    expect_length(withr::with_seed(seed, split_table(table, 0.15))$train$units, 596)
  }
})

test_that("resumed training keeps its safeguards, and says if its test rows are others", {
  withr::local_seed(1)
  x <- data.frame(a = rnorm(200), b = runif(200))
  first <- fit_gan(x, 5, 8, cluster = rep(1:100, 2), rules = ~ b < 2, min_count = 10)
  expect_refusal(fit_gan(x, 5, init = first), "fitted with `cluster` and `rules`")
  resume <- function(x, init) fit_gan(x, 5, init = init, cluster = rep(1:100, 2), rules = NULL)
  same <- resume(x, first)
  expect_identical(same$coding$margins, first$coding$margins)
  expect_output(print(same), "that chose nothing")
  other <- resume(x[200:1, ], first)
  expect_output(print(other), "may have trained on")
  expect_output(print(resume(x[200:1, ], other)), "may have trained on")
})
