test_that("a margin is the density summed over the other column", {
  withr::local_seed(1)
  x <- cbind(runif(5), rexp(5), runif(5))
  covariances <- list(random_covariance(3) / 10, random_covariance(3) / 20)
  objects <- list(
    gaussian_mixture(x[1:2, ], cov = covariances, weights = 1:2),
    gaussian_mixture(x, sd = 1:5 / 10),
    fit_kde(x, c(0.2, 0.4, 0.3)),
    fit_kde(x, covariances[[1]], weights = 1:5, bounds = list(c(0, 1), c(0, Inf), NULL))
  )
  axis <- seq(-6, 12, by = 0.005) + 0.0025
  for (object in objects) {
    summed <- 0.005 * sum(predict(object, unname(cbind(0.1, axis, 0.7))))
    expect_near(predict(marginal(object, c(3, 1)), cbind(0.7, 0.1)) / summed, 1, 1e-3)
    pair <- marginal(object, 2:3)
    summed <- 0.005 * sum(predict(pair, unname(cbind(axis, 0.7))))
    expect_near(predict(marginal(object, 3), 0.7) / summed, 1, 1e-3)
  }
  expect_null(marginal(fit_kde(x, 1, "biweight"), 1:2))
})
