test_that("a named family has R's own density, quantiles and mean", {
  p <- as_distribution("gamma", shape = 3, rate = 2)
  expect_equal(predict(p, c(-1, 0.5, 4)), dgamma(c(-1, 0.5, 4), 3, 2))
  expect_equal(predict(p, 2, type = "cdf"), pgamma(2, 3, 2))
  expect_equal(unname(quantile(p, c(0, 0.3, NA))), qgamma(c(0, 0.3, NA), 3, 2))
  expect_equal(mean(p), 1.5)
  expect_true(is.na(mean(as_distribution("cauchy"))))
  expect_equal(as_distribution("normal", sd = 2), gaussian_mixture(0, 2))
  expect_s3_class(as_distribution("unif", 0, 1e17), "discern_custom")
  expect_refusal(as_distribution("gamma"), "shape")
  expect_refusal(as_distribution("gamma", shape = -1), "gamma\\(shape = -1\\)")
  expect_refusal(as_distribution("gamma", shape = 1:2), "one number")
  expect_refusal(as_distribution("nothing"), "`dnothing\\(\\)`")
})

test_that("families of counts and tables stay on their numbers", {
  p <- as_distribution("pois", lambda = 2)
  expect_equal(predict(p, c(0, 0.5, 60)), c(dpois(0, 2), 0, dpois(60, 2)))
  expect_equal(predict(p, 2.5, type = "cdf"), ppois(2, 2))
  expect_equal(mean(p), 2)
  expect_type(simulate(p, 2), "integer")
  expected <- sum(abs(dpois(0:50, 2) - dpois(0:50, 5))) / 2
  expect_equal(as.vector(tv_distance(p, as_distribution("pois", 5))), expected)
  expect_equal(mean(as_distribution(table(mtcars$cyl))), mean(mtcars$cyl))
  expect_equal(predict(as_distribution(table(iris$Species)), "setosa"), 1 / 3)
  expect_refusal(as_distribution(table(mtcars$cyl, mtcars$am)), "one-way")
})

test_that("density() is joined by lines, with a CDF and quantiles to match", {
  estimate <- density(faithful$eruptions)
  p <- as_distribution(estimate)
  expect_equal(predict(p, estimate$x), estimate$y, tolerance = 0.002)
  area <- integrate(function(x) predict(p, x), 0, 3, subdivisions = 1000)$value
  expect_near(predict(p, 3, type = "cdf"), area, 1e-4)
  expect_equal(predict(p, unname(quantile(p, 1:9 / 10)), type = "cdf"), 1:9 / 10)
})

test_that("objects of the distributional package are read", {
  skip_if_not_installed("distributional")
  p <- as_distribution(distributional::dist_gamma(3, 2))
  expect_equal(predict(p, 1:3), dgamma(1:3, 3, 2))
  expect_equal(mean(p), 1.5)
  expect_length(simulate(p, 4), 4)
  expect_equal(predict(as_distribution(distributional::dist_poisson(2)), 0:2), dpois(0:2, 2))
  expect_equal(as_distribution(distributional::dist_normal(1, 2)), gaussian_mixture(1, 2))
  pair <- distributional::dist_multivariate_normal(list(1:2), list(diag(2)))
  expect_equal(predict(as_distribution(pair), cbind(1, 2)), dnorm(0)^2)
  expect_refusal(as_distribution(distributional::dist_normal(1:2)), "one distribution")
})

test_that("a family that is neither continuous nor on the whole numbers is refused", {
  expect_refusal(as_distribution("unif", 1, 1), "is no distribution")
  expect_refusal(as_distribution("norm", lower.tail = FALSE), "is no distribution")
  dhalves <- function(x, log = FALSE) dpois(2 * x, 2, log)
  phalves <- function(q) ppois(2 * q, 2)
  qhalves <- function(p) qpois(p, 2) / 2
  expect_refusal(as_distribution("halves"), "has point masses")
  ddry <- function(x, log = FALSE) ifelse(x == 0, 0.3, 0.7 * dexp(x))
  pdry <- function(q) (q >= 0) * (0.3 + 0.7 * pexp(q))
  qdry <- function(p) qexp(pmax(p - 0.3, 0) / 0.7)
  expect_refusal(as_distribution("dry"), "has point masses")
})

test_that("a quantile function that misses its own CDF is not used", {
  dfar <- function(x, log = FALSE) log(dnorm(x) / 2 + dnorm(x, 50) / 2)
  pfar <- function(q) pnorm(q) / 2 + pnorm(q, 50) / 2
  qfar <- function(p) qnorm(p, 50)
  expect_near(mean(as_distribution("far")), 25, 1e-6)
  expect_near(quantile(as_distribution("far"), 0.25), 0, 1e-6)
})
