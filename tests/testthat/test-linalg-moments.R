test_that("products, covariances and correlations are R's own", {
  x <- withr::with_seed(1, matrix(rnorm(7000), ncol = 7) + 1e6)
  for_each_simd(function() {
    expect_equal(cross_products(x), crossprod(x))
    expect_equal(cross_products(x, x[, 1] - 1e6), crossprod(x * (x[, 1] - 1e6), x))
    expect_equal(covariance_of(x), cov(x))
    expect_equal(correlation_of(x), cor(x))
  })
})
