test_that("densities that trouble other tools are right", {
  for_each_simd(function() {
    expect_near(predict(fit_kde(c(qnorm(ppoints(99)), 1e5), 0.3), 0), 0.3782962, 1e-6)
    expect_near(log_kde(fit_kde(c(0, 1), 1), 50), -1202.112086, 1e-6)
    expect_near(log_kde(fit_kde(matrix(0, 1, 400), 0.01), matrix(0, 1, 400)), 1474.492661, 1e-6)
    expect_near(predict(fit_kde(0, 1e5), 3e5), 4.431848e-08, 1e-14)
    weighted <- fit_kde(c(0, 2), 1, weights = c(3L, 1L))
    for (count in c(1, 2, 1000)) expect_near(log_kde(weighted, rep(0, count)), -1.162497, 1e-6)
  })
})

test_that("the exact sum matches a plain one on every instruction set", {
  withr::local_seed(1)
  for (p in c(1, 2, 5, 10)) {
    for (n in c(1, 33, 1100)) {
      x <- matrix(rnorm(n * p), n)
      at <- matrix(rnorm(20 * p, sd = 3), 20)
      covariance <- random_covariance(p) / 10
      weights <- rexp(n)
      expected <- reference_log_kde(x, at, covariance, weights)
      for_each_simd(function() {
        fit <- fit_kde(x, covariance, weights = weights, tolerance = 0)
        expect_near(log_kde(fit, at), expected, 1e-11)
      })
    }
  }
})

test_that("the tolerance holds in the bulk, in gaps and far out in the tails", {
  withr::local_seed(2)
  samplers <- list(
    rnorm, runif, rcauchy, function(n) round(rnorm(n), 1),
    function(n) rnorm(n, sd = 0.2) + 1e4 * (seq_len(n) %% 2)
  )
  for (p in 1:3) {
    for (sampler in samplers) {
      x <- matrix(sampler(20000 * p), ncol = p)
      at <- x[1:150, , drop = FALSE] + rnorm(150 * p) * 10^seq(-1.5, 2, length.out = 150)
      weights <- if (runif(1) < 0.5) exp(rnorm(20000, sd = 4))
      covariance <- random_covariance(p) * 10^runif(1, -2, -0.5)
      exact <- log_kde(fit_kde(x, covariance, weights = weights, tolerance = 0), at)
      for_each_simd(function() {
        for (tolerance in c(1e-2, 1e-6, 1e-10)) {
          fast <- log_kde(fit_kde(x, covariance, weights = weights, tolerance = tolerance), at)
          expect_lte(max(abs(expm1(fast - exact)) - 1e-14 * abs(exact)), tolerance)
        }
      })
    }
  }
})

test_that("a row's value depends on neither the other rows nor the threads", {
  withr::local_seed(3)
  for (p in c(1, 2, 4, 8)) {
    x <- matrix(rnorm(6000 * p), ncol = p)
    at <- matrix(rnorm(200 * p, sd = 2), ncol = p)
    fit <- fit_kde(x, diag(0.1, p) + 0.05)
    alone <- vapply(1:200, function(i) predict(fit, at[i, , drop = FALSE]), 0)
    expect_identical(predict(fit, at), alone)
    expect_same_on_any_threads(function() predict(fit_kde(x, 0.4), at))
  }
})
