test_that("a shared row is never in two folds, and folds are even", {
  withr::local_seed(1)
  x <- normal_table(100, 2)
  samples <- read_samples(x, rbind(x[sample(100, 80), ], normal_table(50, 2)))
  folds <- deal_folds(samples, samples$rows, 5)
  expect_equal(max(tapply(folds, samples$x[samples$rows, 1], function(f) length(unique(f)))), 1)
  expect_lte(max(apply(table(folds, samples$y[samples$rows]), 2, function(n) diff(range(n)))), 1)
})

test_that("every row is as likely as any other to get each fold, or to be kept", {
  withr::local_seed(1)
  samples <- list(y = rep(1:0, c(7, 13)))
  folds <- replicate(3000, deal_folds(samples, 1:20, 3))
  expect_true(all(apply(folds, 2, tabulate) == c(7, 7, 6)))
  # Four standard errors.
  expect_near(rowMeans(folds == 1), rep(c(2 / 7, 5 / 13), c(7, 13)), 0.036)
  kept <- replicate(3000, thin_rows(samples, 1:20, 10))
  expect_true(all(diff(kept) > 0 & colSums(kept <= 7)[col(diff(kept))] == 5))
  expect_near(tabulate(kept) / 3000, rep(5 / c(7, 13), c(7, 13)), 0.036)
})
