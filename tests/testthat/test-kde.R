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
  for (p in c(1, 2, 5, 17)) {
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
      for_each_simd(function() {
        # Instruction sets round far points differently when they whiten them.
        exact <- log_kde(fit_kde(x, covariance, weights = weights, tolerance = 0), at)
        for (tolerance in c(1e-2, 1e-6, 1e-10)) {
          fast <- log_kde(fit_kde(x, covariance, weights = weights, tolerance = tolerance), at)
          expect_lte(max(abs(expm1(fast - exact)) - 1e-14 * abs(exact)), tolerance)
        }
      })
    }
  }
})

test_that("the error bound of a series holds when a cell's rows lie on its edges", {
  withr::local_seed(6)
  at <- matrix(runif(600, -9, 9), ncol = 2)
  for (width in c(1, 1.99)) {
    x <- matrix(sample(c(-0.5, 0.5) * width, 600, TRUE, c(0.9, 0.1)), ncol = 2)
    exact <- reference_log_kde(x, at, diag(2))
    for (tolerance in c(1e-3, 1e-6, 1e-9)) {
      fit <- fit_kde(x, 1, tolerance = tolerance)
      expect_length(fit$index$parts[[1]]$index$series, 256)
      expect_near(log_kde(fit, at), exact, tolerance)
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

test_that("large samples in a tree of four dimensions keep the tolerance", {
  withr::local_seed(4)
  x <- matrix(rt(48000, 3), ncol = 4)
  x[1:2000, ] <- 1
  at <- x[1981:2080, ] * c(1, 1.2, 3, 30)
  expected <- reference_log_kde(x, at, diag(0.09, 4))
  for_each_simd(function() {
    for (tolerance in c(0.1, 1e-6)) {
      fit <- fit_kde(x, 0.3, tolerance = tolerance)
      expect_gt(length(fit$index$parts[[1]]$index$nodes), 100)
      expect_near(log_kde(fit, at), expected, tolerance)
    }
  })
  mirrored <- fit_kde(abs(x), 0.3, bounds = list(c(0, Inf), c(0, Inf), NULL, NULL))
  exact <- fit_kde(abs(x), 0.3, bounds = list(c(0, Inf), c(0, Inf), NULL, NULL), tolerance = 0)
  expect_near(log_kde(mirrored, abs(at)), log_kde(exact, abs(at)), 1e-6)
})

test_that("points beyond the range of doubles have density 0", {
  for (kernel in c("gaussian", "triangular")) {
    fit <- fit_kde(as.matrix(faithful), diag(1e-4, 2) + 1e-4, kernel)
    far <- rbind(c(1e200, 0), c(1e308, 1e308), c(-1e308, 1e308), c(Inf, 0), c(NA, 1))
    expect_identical(predict(fit, far), c(0, 0, 0, 0, NA))
  }
  expect_refusal(fit_kde(c(-1e300, 1e300), 1e-300), "`bandwidth` is too small")
})

test_that("weights act as repeated rows, and rows of weight 0 vanish", {
  at <- seq(-1, 5, by = 0.5)
  expect_equal(
    predict(fit_kde(c(0, 2, 3), 0.7, weights = c(3, 1, 2) * 1e300), at),
    predict(fit_kde(c(0, 0, 0, 2, 3, 3), 0.7), at)
  )
  for (rule in names(bandwidth_rules)) {
    expect_identical(
      fit_kde(c(1, 2, 4, 8, 100, 200), rule, weights = c(1, 1, 1, 1, 0, 0)),
      fit_kde(c(1, 2, 4, 8), rule)
    )
  }
  expect_identical(
    fit_kde(c(1, NA, 3, 7), 1, weights = c(1, NA, 2, 1), na.rm = TRUE),
    fit_kde(c(1, 3, 7), 1, weights = c(1, 2, 1))
  )
  for (weights in list(c(0, 0), c(1, -1), c(1, NA), c(1, Inf), 1, c("a", "b"))) {
    expect_refusal(fit_kde(1:2, 1, weights = weights), "`weights`")
  }
})

test_that("columns of newdata are matched by name", {
  fit <- fit_kde(quakes[1:200, 1:3])
  expect_identical(predict(fit, quakes[1:5, 5:1]), predict(fit, quakes[1:5, 1:3]))
  expect_refusal(predict(fit, quakes[-2]), "lacks column `long`")
})

test_that("bad arguments are refused by name", {
  expect_refusal(fit_kde(airquality), "NA in columns `Ozone` and `Solar.R`.*na.rm")
  expect_refusal(fit_kde(iris), "`Species`")
  expect_refusal(fit_kde(double()), "at least 1 row")
  expect_refusal(fit_kde(1:5, kernel = "cosine"), "`kernel`")
  expect_refusal(fit_kde(1:5, shape = "round"), "`shape`")
  expect_refusal(fit_kde(1:5, tolerance = -1), "`tolerance`")
  expect_refusal(fit_kde(faithful, 1, shape = "full"), "`shape`")
})

test_that("a fit survives saving, and the core refuses a damaged one", {
  withr::local_seed(5)
  for (p in 2:3) {
    x <- matrix(runif(4000 * p), ncol = p)
    fit <- fit_kde(x, diag(0.02, p) + 0.01, weights = runif(4000), bounds = c(0, 1))
    evaluate <- function(fit) predict(fit, x[1:9, ])
    expect_identical(predict(unserialize(serialize(fit, NULL)), x[1:9, ]), evaluate(fit))
    part <- fit$index$parts[[1]]
    with_part <- function(part) `[[<-`(fit, c("index", "parts"), list(part))
    for (name in c("centre", "bandwidth", "mix", "unmix", "bounds", "index", "kernel", "values")) {
      for (damage in list("a", c(1, 2, 3, 4, 5))) {
        broken <- with_part(replace(part, name, list(damage)))
        expect_refusal(evaluate(broken), "damaged")
        expect_refusal(simulate(broken, 2), "damaged")
      }
    }
    expect_refusal(evaluate(replace(fit, "weights", 1)), "damaged")
    for (name in names(part$index)) {
      broken <- `[[<-`(part, c("index", name), part$index[[name]][1:3])
      expect_refusal(evaluate(with_part(broken)), "damaged")
    }
    outcomes <- replicate(100, {
      part$index$nodes[sample(length(part$index$nodes), 3)] <- sample(c(-1, NaN, 1e18, 0, 7), 3)
      tryCatch(typeof(evaluate(with_part(part))), discern_error = function(error) "refused")
    })
    expect_setequal(outcomes, c("double", "refused"))
  }
})
