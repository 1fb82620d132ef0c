test_that("a sample is tested against a distribution, on either side", {
  withr::local_seed(1)
  normal <- gaussian_mixture(0)
  heavy <- discern(qt(ppoints(300), 5) * sqrt(0.6), normal)
  expect_lt(heavy$p.value, 0.05)
  expect_identical(nobs(heavy), 300L)
  expect_no_difference(discern(normal, qnorm(ppoints(300))))
  expect_no_difference(discern(qgamma(ppoints(200), 3), as_distribution("gamma", shape = 3)))
})

test_that("KL uses the known density, in tails that its draws never reach", {
  withr::local_seed(1)
  x <- qt(ppoints(1000), 3)
  kl <- kl_divergence(x, gaussian_mixture(0))
  expect_near(kl, mean(dt(x, 3, log = TRUE) - dnorm(x, log = TRUE)), 0.05)
  expect_near(kl, 0.646, 2 * attr(kl, "se"))
})

test_that("one row outside the support settles the question", {
  withr::local_seed(1)
  x <- c(-0.01, rexp(50))
  expect_equal(c(kl_divergence(x, as_distribution("exp"))), Inf)
  result <- discern(x, as_distribution("exp"))
  expect_lt(result$p.value, 1e-15)
  expect_output(print(result), "no mass at 1 row")
})

test_that("tables are distributions, and bare probabilities are refused", {
  a <- rep(0:2, c(5, 3, 2))
  b <- rep(1:3, c(1, 4, 5))
  expect_equal(tv_distance(table(a), table(b)), 0.7)
  p <- proportions(1:6)
  expect_refusal(js_divergence(p, rev(p)), "categorical\\(\\)")
  withr::local_seed(1)
  expect_warning(tv_distance(rpois(200, 3), categorical(dpois(0:30, 3))), "holds 0.*start at 1")
})

test_that("the Hellinger distance is right by every method", {
  withr::local_seed(1)
  halves <- lapply(list(c(0.5, 0.5, 0), c(0, 0.5, 0.5)), categorical)
  expect_equal(do.call(hellinger_distance, halves), sqrt(0.5))
  truth <- sqrt(1 - sqrt(4 / 5) * exp(-1 / 20))
  expect_equal(hellinger_distance(gaussian_mixture(0), gaussian_mixture(1, sd = 2)), truth)
  found <- hellinger_distance(rnorm(1500), rnorm(1500, 1, 2))
  expect_near(found, truth, 3 * attr(found, "se"))
  expect_lt(attr(found, "se"), 0.03)

  a <- matrix(c(2, 1, 1, 1), 2)
  b <- matrix(c(1, -0.3, -0.3, 3), 2)
  middle <- (a + b) / 2
  affinity <- (det(a) * det(b))^0.25 / sqrt(det(middle)) *
    exp(-mahalanobis(1:2, c(0, 0), middle) / 8)
  q <- gaussian_mixture(rbind(c(0, 0)), cov = list(b))
  p <- gaussian_mixture(rbind(1:2), cov = list(a))
  expect_equal(hellinger_distance(p, q), sqrt(1 - affinity))
  found <- hellinger_distance(gaussian_mixture(rbind(1:2, 1:2), cov = list(a, a)), q)
  expect_near(found, sqrt(1 - affinity), 4 * attr(found, "se"))
})

test_that("a rounded sample fits the continuous model that it came from", {
  withr::local_seed(1)
  heights <- as.integer(round(qnorm(ppoints(300), 170, 10)))
  model <- gaussian_mixture(170, sd = 10)
  result <- discern(heights, model)
  expect_no_difference(result)
  expect_output(print(result), "rounded as the sample is")
  expect_near(tv_distance(model, heights + 10L), 2 * pnorm(0.5) - 1, 0.1)
  # The density is 0 at the values that were rounded to 0.
  waits <- round(qgamma(ppoints(300), 1.5), 1)
  expect_no_difference(discern(waits, as_distribution("gamma", shape = 1.5)))
  expect_equal(c(kl_divergence(c(-0.1, waits), as_distribution("gamma", shape = 1.5))), Inf)
  expect_gt(tv_distance(rep(0:1, 100), gaussian_mixture(0.5, sd = 0.2)), 0.9)
})

test_that("a test reads a table of counts as a sample of that size", {
  withr::local_seed(1)
  rolls <- as.table(c(a = 8, b = 3, c = 5, d = 4))
  result <- discern(rolls, as.table(c(a = 5, b = 6, c = 4, d = 7)))
  expect_equal(nobs(result), 42)
  expect_gt(result$p.value, 0.05)
  fair <- proportions(table(letters[1:4]))
  expect_gt(discern(rolls, fair)$p.value, 0.05)
  expect_lt(discern(20 * rolls, fair)$p.value, 0.05)
  counts <- table(qpois(ppoints(80), 3))
  expect_gt(discern(counts, as_distribution("pois", lambda = 3))$p.value, 0.05)
})
