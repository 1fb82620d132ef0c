test_that("pooling on a lattice leaves the shape of a criterion as it was", {
  x <- withr::with_seed(3, matrix(rnorm(2400)))
  plain <- vapply(0.2 * c(0.7, 1, 1.5), function(h) reference_criterion(x, h^2, "lscv"), 0)
  pooled <- bandwidth_curve(fit_kde(x, 0.2), "lscv", c(0.7, 1, 1.5))$value
  expect_near(diff(pooled), diff(plain), 0.03 * max(abs(diff(plain))))
})
