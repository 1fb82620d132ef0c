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

test_that("flipped sums and permuted products have their null moments", {
  withr::local_seed(1)
  x <- normal_table(37, 2)
  y <- scale(normal_table(37, 3))
  # Four standard errors of a mean square of 999.
  flipped <- core_flipped_sums(x, 999, 1, new_job(""))
  expect_near(rowMeans(flipped^2) / colSums(x^2), 1, 0.18)
  products <- core_permuted_products(x, y, 999, 1, new_job(""))
  expect_equal(products[, 1], c(crossprod(x, y)))
  expect_near(rowMeans(products[, -1]^2) / (36 * apply(x, 2, var)), 1, 0.18)
})

test_that("local differences are found by kernels and within clusters", {
  withr::local_seed(1)
  p_value <- function(real, fake) {
    samples <- read_samples(real, fake)
    terms_p_value(samples, moment_terms(samples))
  }
  x <- matrix(runif(4000), ncol = 2)
  waves <- runif(2000) < (1 + 0.8 * sin(4 * pi * x[, 1]) * sin(4 * pi * x[, 2])) / 2
  expect_lt(p_value(x[waves, ], matrix(runif(2000), ncol = 2)), 0.01)
  corners <- function(sd) {
    corner <- sample(4, 600, TRUE)
    20 * cbind(corner %% 2, corner %/% 3) + normal_table(600, 2) * c(sd, 1, 1, 1)[corner]
  }
  expect_lt(p_value(corners(1), corners(1.5)), 0.01)
})
