test_that("the true log ratios of two normals give their divergences", {
  # N(0, 4) against N(0, 1).
  log_ratio <- function(u) 3 * u^2 / 8 - log(2)
  z <- qnorm(ppoints(20000))
  estimates <- estimate_divergences(list(real = log_ratio(2 * z), fake = log_ratio(z)))
  crossing <- sqrt(8 * log(2) / 3)
  js <- integrate(function(u) {
    m <- (dnorm(u, 0, 2) + dnorm(u)) / 2
    (dnorm(u, 0, 2) * log(dnorm(u, 0, 2) / m) + dnorm(u) * log(dnorm(u) / m)) / 2
  }, -20, 20)$value
  truth <- c(
    2 * (pnorm(crossing) - pnorm(crossing / 2)), js, 1.5 - log(2), log(2) - 3 / 8, 2 / pi * atan(2)
  )
  expect_near(estimates[, "estimate"], truth, 1e-3)
})

test_that("the AUC is the Mann-Whitney statistic, ties included", {
  withr::local_seed(1)
  real <- rpois(40, 4)
  fake <- rpois(70, 3)
  reference <- wilcox.test(real, fake, exact = FALSE)$statistic[[1]] / 2800
  expect_equal(estimate_auc(list(real = real, fake = fake))[["estimate"]], reference)
})

test_that("standard errors match the spread of the estimates", {
  withr::local_seed(1)
  runs <- replicate(300, {
    u <- c(rnorm(300, 1), rnorm(600))
    y <- rep(1:0, c(300, 600))
    fit <- nonnegative_regression(cbind(u), y, balancing_weights(y), 1, least_z = 0)
    s <- fit$intercept + fit$weights * u
    estimate_divergences(list(real = s[y == 1], fake = s[y == 0]))
  })
  expect_near(rowMeans(runs[, "se", ]) / apply(runs[, "estimate", ], 1, sd), 1, 0.15)
})

test_that("divergences take samples, or a sample and a distribution", {
  withr::local_seed(1)
  real <- rnorm(2000, 1)
  tv <- tv_distance(real, rnorm(2000))
  expect_near(tv, 2 * pnorm(0.5) - 1, 3 * attr(tv, "se"))
  expect_lt(attr(tv, "se"), 0.02)
  kl <- kl_divergence(gaussian_mixture(0), real)
  expect_near(kl, 0.5, 3 * attr(kl, "se"))
  js <- js_divergence(real, distribution(sampler = function(n) rnorm(n)))
  expect_near(js, 0.1114, 3 * attr(js, "se"))
  labels <- rep(c("b", "a"), c(100, 900))
  expect_near(tv_distance(labels, categorical(c(a = 0.5, b = 0.5))), 0.4, 0.03)
})

test_that("KL between separate samples says that it is a lower bound", {
  withr::local_seed(1)
  expect_warning(kl <- kl_divergence(1:20, 101:120), "from below", class = "discern_warning")
  expect_near(kl, log(21), 1e-9)
  expect_refusal(tv_distance(1:3, 1:9), "`p` must have at least 5 rows")
})
