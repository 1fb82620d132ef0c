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
  expect_null(exact_margin(fit_kde(x, 1, "biweight"), 1:2))
})

tilted <- gaussian_mixture(
  rbind(c(a = 0, b = 0, c = 1), c(2, 1, -1)), weights = 2:1,
  cov = list(0.5 + diag(3) / 2, diag(1:3) - 0.3)
)

test_that("a mixture's conditional is the joint density over its integral", {
  for (p in list(tilted, gaussian_mixture(tilted$mean, sd = tilted$sd))) {
    joint <- function(b) predict(p, cbind(a = 1, b = b, c = 0.5))
    slice <- conditional(p, list(c = 0.5, a = 1))
    total <- integrate(joint, -15, 15, rel.tol = 1e-11)$value
    expect_equal(predict(slice, -1:2), joint(-1:2) / total)
    draws <- simulate(p, 3000, seed = 1, given = ~ a == 1 & c == 0.5)
    expect_true(all(draws[, "a"] == 1))
    expect_gt(ks.test(draws[, "b"], function(x) predict(slice, x, "cdf"))$p.value, 1e-4)
  }
})

test_that("a range gives the truncated distribution", {
  half <- conditional(gaussian_mixture(0), ~ x > 0)
  expect_equal(predict(half, c(-1, 1)), c(0, 2 * dnorm(1)))
  expect_equal(unname(quantile(half, 0.5)), qnorm(0.75))
  expect_equal(mean(half), sqrt(2 / pi))
  far <- simulate(gaussian_mixture(0), 500, seed = 1, given = ~ x > 5)
  expect_gt(ks.test(pnorm(-far) / pnorm(-5), punif)$p.value, 1e-4)
  expect_equal(mean(conditional(as_distribution("pois", 2), ~ x > 0)), 2 / (1 - exp(-2)))

  # The margin of a normal pair that is cut at 0 is skew normal.
  pair <- gaussian_mixture(cbind(a = 0, b = 0), cov = diag(2) * 0.4 + 0.6)
  skewed <- marginal(conditional(pair, ~ a > 0), "b")
  expected <- 2 * dnorm(-1:1) * pnorm(0.75 * -1:1)
  expect_equal(predict(skewed, -1:1), expected)
  expect_equal(mean(skewed), 0.6 * sqrt(2 / pi))
  expect_equal(predict(skewed, 0, type = "cdf"), 0.5 - atan(0.75) / pi)
  rough <- marginal(conditional(pair, ~ exp(a) > 1), "b")
  expect_near(predict(rough, -1:1), expected, 0.04)
  expect_output(print(rough), "Method: +Monte Carlo")
  inner <- simulate(conditional(tilted, ~ a == 1 & b > a), 50, seed = 1, given = ~ c < 0)
  expect_true(all(inner[, "b"] > 1 & inner[, "c"] < 0))
})

test_that("a set of numbers is drawn in proportion to its density", {
  draws <- simulate(tilted, 4000, seed = 1, given = list(a = c(0, 3)))
  heights <- predict(marginal(tilted, "a"), c(0, 3))
  expect_near(mean(draws[, "a"] == 3), heights[2] / sum(heights), 0.03)
})

test_that("margins keep their classes, and bad requests are named", {
  fit <- fit_mixture(data.frame(day = as.Date("2020-01-01") + 1:30, n = (1:30 * 7L) %% 11L))
  expect_s3_class(simulate(marginal(fit, "day"), 2)$day, "Date")
  expect_s3_class(mean(conditional(fit, list(n = 3))), "Date")
  expect_refusal(marginal(fit, "night"), "column `night`")
  expect_refusal(marginal(fit, c(1, 1)), "distinct")
  expect_refusal(conditional(fit, data.frame(n = 1:2)), "1 row")
  expect_refusal(conditional(tilted, list(a = 1, b = 1, c = 1)), "every column")
  expect_error(conditional(tilted, ~ a > 50), "`a > 50`", class = "discern_unmet_condition")
})

test_that("impute() draws the missing cells from their conditional, and changes nothing else", {
  pair <- gaussian_mixture(cbind(a = 0, b = 0), cov = diag(2) * 0.2 + 0.8)
  data <- data.frame(id = 1:3000, b = c(NA, 2, NA), a = c(1, 3, NA))
  withr::local_seed(1)
  tables <- impute(pair, data, m = 2)
  expect_equal(tables[[1]][!is.na(data)], data[!is.na(data)])
  expect_false(anyNA(tables[[2]]) || identical(tables[[1]], tables[[2]]))
  expect_gt(ks.test(tables[[1]]$b[data$a %in% 1], pnorm, 0.8, 0.6)$p.value, 1e-4)
  expect_near(cor(tables[[1]][is.na(data$a), -1])[2], 0.8, 0.05)
  expect_identical(impute(pair, data[2, ]), data[2, ])
  expect_type(impute(fit_mixture(na.omit(airquality[1:4])), airquality)$Ozone, "integer")
})
