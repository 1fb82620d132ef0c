test_that("the plug-in rule nears the best matrix for normal data", {
  withr::local_seed(3)
  for (p in 2:3) {
    covariance <- diag(0.3, p) + 0.7
    x <- matrix(rnorm(6000 * p), ncol = p) %*% chol(covariance)
    found <- bandwidth(fit_kde(x, "plugin"), "covariance")
    ratios <- eigen(solve(covariance, found))$values / (4 / (p + 2) / 6000)^(2 / (p + 4))
    expect_near(sqrt(ratios), 1.05, 0.15)
  }
})
