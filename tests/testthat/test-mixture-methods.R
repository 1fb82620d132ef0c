test_that("thousands of components give the plain sum, even where most have no weight", {
  means <- seq(-50, 50, length.out = 5000)
  at <- c(-60, -3, 20, 49.9)
  for (weights in list(rep(1, 5000), rep(0:1, c(4500, 500)))) {
    expected <- reference_log_kde(means[weights > 0], at, 0.04)
    for_each_simd(function() {
      expect_equal(predict(gaussian_mixture(means, 0.2, weights), at, "log_density"), expected)
    })
  }
})
