test_that("permuted sums are sums over a random subset of the right size", {
  withr::local_seed(1)
  y <- rep(1:0, c(13, 24))
  x <- cbind(1, normal_table(37, 6))
  for_each_simd(function() {
    sums <- core_permuted_sums(x, y, 999, new_seed(), new_job(""))
    expect_equal(sums[, 1], unname(colSums(x[y == 1, ])))
    expect_equal(sums[1, ], rep(13, 1000))
    # The variance of a sum drawn without replacement.
    expect_near(var(sums[2, ]) / (13 * 24 / 37 * var(x[, 2])), 1, 0.2)
  })
})

test_that("tail shares count ties against the hypothesis", {
  expect_equal(tail_shares(c(0.3, 0.1 + 0.2, 0, 1)), c(0.75, 0.75, 1, 0.25))
})
