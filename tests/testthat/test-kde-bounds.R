test_that("a bounded estimate is 0 outside, has mass 1, and draws inside", {
  x <- c(0, 0.9, 0.95, 0.99, 1)
  for (kernel in names(kde_kernels)) {
    for (bandwidth in list("auto", 0.05, 3)) {
      fit <- fit_kde(x, bandwidth, kernel, bounds = c(0, 1))
      expect_true(all(is.finite(log_kde(fit, x))))
      expect_identical(predict(fit, c(-1e-9, 1 + 1e-9, 7)), c(0, 0, 0))
      expect_near(mass_in_box(fit, 0, 1), 1, if (kernel == "uniform") 2e-3 else 1e-5)
      draws <- simulate(fit, 2000, seed = 1)
      expect_true(all(draws >= 0 & draws <= 1))
      expect_gt(ks.test(draws, function(q) predict(fit, q, type = "cdf"))$p.value, 1e-3)
    }
  }
})

test_that("reflection equals mirrored data, far into the tail", {
  x <- qexp(ppoints(5000))
  at <- c(0, 0.01, 0.3, 5, 40)
  expected <- log(2) + reference_log_kde(c(x, -x), at, 0.04)
  expect_near(log_kde(fit_kde(x, 0.2, bounds = c(0, Inf)), at), expected, 1e-6)
  expect_near(log_kde(fit_kde(-x, 0.2, bounds = c(-Inf, 0)), -at), expected, 1e-6)
  expect_near(predict(fit_kde(ppoints(500), bounds = c(0, 1)), c(0, 0.5, 1)), 1, 1e-3)
})

test_that("mass is kept in two dimensions, with or without correlation", {
  x <- cbind(c(0, 0.1, 0.9, 1), c(0, 1.5, 0.2, 2))
  for (kernel in c("gaussian", "biweight")) {
    for (covariance in list(diag(0.2, 2), diag(0.05, 2) + 0.2)) {
      fit <- fit_kde(x, covariance, kernel, bounds = list(c(0, 1), c(0, Inf)))
      expect_near(mass_in_box(fit, c(0, 0), c(1, 6), side = 150), 1, 1e-3)
    }
  }
})

test_that("many bounded columns give the product of one-dimensional kernels", {
  withr::local_seed(1)
  x <- matrix(runif(40 * 12), 40)
  at <- matrix(runif(5 * 12), 5)
  expected <- apply(at, 1, function(row) {
    images <- lapply(2 * -3:3, function(k) dnorm(row, k + t(x), 0.4) + dnorm(row, k - t(x), 0.4))
    mean(apply(Reduce(`+`, images), 2, prod))
  })
  for_each_simd(function() expect_equal(predict(fit_kde(x, 0.4, bounds = c(0, 1)), at), expected))
  expect_identical(fit_kde(x, bounds = c(0, 1))$shape, "diagonal")
  expect_refusal(fit_kde(x, kernel = "uniform", bounds = c(0, 1)), "`bounds` covers 12 columns")
})

test_that("rules do not mistake a bound for structure", {
  x <- qexp(ppoints(1000))
  for (rule in c("auto", "lscv", "plugin", "cv")) {
    expect_gt(
      bandwidth(fit_kde(x, rule, bounds = c(0, Inf))),
      bandwidth(fit_kde(x, rule, transform = "none"))
    )
  }
})

test_that("bounds are matched by name, read as the column is, and checked", {
  fit <- fit_kde(faithful, bounds = list(waiting = c(40, Inf)))
  expect_identical(tidy(fit)$lower, c(-Inf, 40))
  days <- as.Date("2020-01-01") + c(0, 3, 4, 9, 30)
  draws <- simulate(fit_kde(days, bounds = range(days)), 200, seed = 1)
  expect_true(all(draws >= days[1] & draws <= days[5]))
  expect_refusal(fit_kde(faithful, bounds = c(2, 100)), "`eruptions` runs from 1.6 to 5.1")
  expect_refusal(fit_kde(faithful, bounds = list(wait = c(0, 1))), "`wait`")
  expect_refusal(fit_kde(faithful, bounds = list(c(0, 100))), "2 elements")
  for (bounds in list(0, c(9, 0), c(0, NA), c("a", "b"))) {
    expect_refusal(fit_kde(1:5, bounds = bounds), "`bounds`")
  }
  expect_refusal(fit_kde(1:5, 100, bounds = c(0, 6)), "at most 10 times")
})

test_that("a correlated kernel finds its nearest images, however far out they lie", {
  withr::local_seed(2)
  images <- function(x, turns) c(outer(c(x, -x), 2 * (-turns:turns), `+`))
  # The third column has one bound, and the fourth none.
  x <- cbind(matrix(runif(12), 6), rexp(6), rnorm(6))
  weights <- rexp(6)
  covariance <- 0.04 * (diag(0.1, 4) + 0.9)
  bounds <- list(c(0, 1), c(0, 1), c(0, Inf), c(-Inf, Inf))
  at <- cbind(c(0.2, 1, 0.7, 0), c(0.9, 0.5, 0, 0.3), c(0.1, 60, 35, 2), c(0.3, -50, 70, -30))
  expected <- apply(at, 1, function(row) {
    all <- expand.grid(images(row[1], 40), images(row[2], 40), c(-1, 1) * row[3], row[4])
    terms <- outer(seq_len(nrow(all)), 1:6, function(a, i) {
      squares <- mahalanobis(as.matrix(all)[a, ] - x[i, ], FALSE, covariance)
      log(weights[i] / sum(weights)) - squares / 2
    })
    max(terms) + log(sum(exp(terms - max(terms)))) - log(det(2 * pi * covariance)) / 2
  })
  for_each_simd(function() {
    fit <- fit_kde(x, covariance, weights = weights, bounds = bounds)
    expect_near(log_kde(fit, at), expected, 1e-6)
  })
  # With many rows, even a long list of images costs less than a search from each row.
  tight <- 1e-3 * (diag(1e-3, 2) + 0.999)
  few <- log_kde(fit_kde(x[1:2, 1:2], tight, bounds = c(0, 1)), at[, 1:2])
  expect_lt(min(few), -3000)
  expect_near(
    log_kde(fit_kde(x[rep(1:2, 5000), 1:2], tight, bounds = c(0, 1)), at[, 1:2]), few, 1e-6
  )
  # So far out, the bounded column adds next to nothing to the other's own log density.
  fit <- fit_kde(x[, c(1, 4)], covariance[1:2, 1:2], bounds = bounds[c(1, 4)])
  far <- 10^c(4, 9, 15, 100)
  expect_near(log_kde(fit, cbind(0.5, far)) / log_kde(fit_kde(x[, 4], 0.2), far), 1, 1e-7)
})

test_that("values are folded into the bounds from any distance", {
  x <- matrix(c(-7.5, -0.5, 1, 3.5, 6.5), 5, 3)
  expected <- cbind(c(1.5, 2.5, 1, 2.5, 2.5), c(7.5, 0.5, 1, 3.5, 6.5), c(-7.5, -0.5, 1, 2.5, -0.5))
  expect_equal(reflect_into(x, rbind(c(1, 3), c(0, Inf), c(-Inf, 3))), expected)
})
