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
