held_out_kl <- function(fit, truth) {
  rows <- simulate(truth, 5000, seed = 1)
  mean(predict(truth, rows, "log_density") - predict(fit, rows, "log_density"))
}

tilted <- function(r) matrix(c(1, r, r, 1), 2)

test_that("the size, structure and parameters of known mixtures are recovered", {
  means <- rbind(c(0, 0), c(4, 1), c(7, -4))
  truths <- list(
    diagonal = gaussian_mixture(means, sd = cbind(1:3, 3:1) / 3, weights = 3:1),
    shared = gaussian_mixture(means, cov = tilted(0.8), weights = 3:1),
    full = gaussian_mixture(means, cov = lapply(c(0.9, -0.7, 0.2), tilted), weights = 3:1)
  )
  for_each_simd(function() {
    for (structure in names(truths)) {
      fit <- fit_mixture(simulate(truths[[structure]], 1500, seed = 2))
      expect_length(fit$weights, 3)
      # Full covariances can be pulled all the way to either of the others.
      expect_true(fit$covariance %in% c(structure, "full"))
      expect_near(c(fit$mean, fit$weights), c(means, 3:1 / 6), 0.2)
      expect_lt(held_out_kl(fit, truths[[structure]]), 0.015)
    }
  })
})

test_that("one component is close to the sample's moments", {
  x <- simulate(gaussian_mixture(cbind(1, 2), cov = tilted(0.6)), 2000, seed = 1)
  fit <- fit_mixture(x)
  expect_near(fit$mean, colMeans(x), 1e-12)
  expect_near(fit$cov[[1]], cov(x), 0.005)
  expect_near(fit$df, 5, 0.01)
  expect_equal(logLik(fit), logLik(fit, x))
  expect_equal(glance(fit)$BIC, -2 * sum(log(predict(fit, x))) + log(2000) * fit$df)
})

test_that("the fit is a fixed point of plain EM, up to its slight shrinkage", {
  x <- simulate(gaussian_mixture(c(0, 3), c(1, 0.5), 2:1), 5000, seed = 1)
  fit <- fit_mixture(x, k = 2)
  shares <- sapply(1:2, function(j) fit$weights[j] * dnorm(x, fit$mean[j], fit$sd[j]))
  shares <- shares / rowSums(shares)
  means <- colSums(shares * x) / colSums(shares)
  sds <- sqrt(colSums(shares * outer(x, means, "-")^2) / colSums(shares))
  expect_near(c(fit$weights, fit$mean, fit$sd), c(colMeans(shares), means, sds), 0.002)
})

test_that("`k` and `covariance` are obeyed", {
  for (k in c(1, 4, 23)) expect_length(fit_mixture(faithful, k)$weights, k)
  expect_length(fit_mixture(rep(0:1, 5), k = 4)$weights, 4)
  expect_true(length(fit_mixture(quakes, k = 2:3)$weights) %in% 2:3)
  shared <- fit_mixture(faithful, k = 2, covariance = "shared")
  expect_identical(shared$cov[[1]], shared$cov[[2]])
  expect_identical(fit_mixture(faithful, covariance = "diagonal")$cov[[1]][1, 2], 0)
})

test_that("clusters are found among columns of noise", {
  truth <- gaussian_mixture(cbind(matrix(0, 2, 29), c(-3, 3)))
  fit <- fit_mixture(simulate(truth, 600, seed = 2))
  expect_length(fit$weights, 2)
  expect_lt(held_out_kl(fit, truth), 0.1)
})

test_that("wide tables of noise have no clusters", {
  truth <- gaussian_mixture(matrix(0, 1, 200))
  size <- function(seed) length(fit_mixture(simulate(truth, 50, seed = seed))$weights)
  expect_gte(sum(vapply(1:8, size, 0) == 1), 7)
})

chain_covariance <- function(p, r) r^abs(outer(1:p, 1:p, `-`))

test_that("correlation is learnt with fewer rows than columns", {
  truth <- gaussian_mixture(matrix(0, 1, 150), cov = chain_covariance(150, 0.9))
  independent <- -149 / 2 * log(1 - 0.9^2)
  for (rows in c(25, 100)) {
    x <- simulate(truth, rows, seed = 1)
    expect_lt(held_out_kl(fit_mixture(x, 1, covariance = "shared"), truth), independent)
  }
  expect_lt(held_out_kl(fit_mixture(x), truth), independent / 2)
})

test_that("wide clusters get their own moments, on any instruction set and threads", {
  for (p in c(9, 37, 70)) {
    covariances <- list(shared = chain_covariance(p, 0.6))
    covariances$full <- lapply(c(0.8, -0.5), chain_covariance, p = p)
    for (structure in names(covariances)) {
      # The second distance is too great for the shortcut that a shared covariance allows.
      for (gap in c(8, 1e7)) {
        truth <- gaussian_mixture(matrix(c(0, gap), 2, p), cov = covariances[[structure]])
        x <- simulate(truth, 1500, seed = p)
        groups <- split.data.frame(x, x[, 1] > gap / 2)
        moments <- lapply(groups, cov)
        if (structure == "shared") moments <- rep(list((moments[[1]] + moments[[2]]) / 2), 2)
        for_each_simd(function() {
          fit <- fit_mixture(x, 2, covariance = structure)
          expect_near(t(fit$mean), sapply(groups, colMeans), 1e-6)
          expect_near(unlist(lapply(fit$cov, cov2cor)), unlist(lapply(moments, cov2cor)), 0.12)
        })
      }
    }
  }
  expect_same_on_any_threads(function() fit_mixture(x))
})

test_that("a shared covariance is a fixed point of plain EM where components overlap", {
  truth <- gaussian_mixture(
    matrix(c(0, 1.2), 2, 11), cov = chain_covariance(11, 0.4), weights = 2:1
  )
  x <- simulate(truth, 8000, seed = 1)
  fit <- fit_mixture(x, k = 2, covariance = "shared")
  shares <- sapply(1:2, function(j) exp(-mahalanobis(x, fit$mean[j, ], fit$cov[[j]]) / 2))
  shares <- prop.table(shares * rep(fit$weights, each = 8000), 1)
  steps <- lapply(1:2, function(j) cov.wt(x, shares[, j], method = "ML"))
  expect_near(t(fit$mean), sapply(steps, `[[`, "center"), 0.005)
  expect_near(fit$cov[[1]], fit$weights[1] * steps[[1]]$cov + fit$weights[2] * steps[[2]]$cov, 0.01)
  # The score compares structures, so both ways to the log-likelihood must agree.
  one <- fit_mixture(x, k = 1)$search
  expect_near(diff(one$score[one$covariance != "diagonal"]), 0, 1e-6)
})

test_that("a short, narrow table gets variances that suit new rows", {
  # A new row varies about the mean of n others by 1 + 1 / n times the variance.
  for (columns in c(4, 8, 12)) {
    truth <- gaussian_mixture(matrix(0, 1, columns), cov = chain_covariance(columns, 0.99))
    x <- simulate(truth, 10, seed = 1)
    fit <- fit_mixture(x, 1, covariance = "shared")
    expect_gt(min(diag(fit$cov[[1]]) / diag(cov(x))), 1 + 1 / 10)
  }
})

test_that("a handful of rows does not get a spike each", {
  for (n in 2:8) {
    x <- qnorm(ppoints(n))
    expect_gt(min(fit_mixture(x)$sd, fit_mixture(x, k = 1:n)$sd), 0.4)
    expect_gt(min(fit_mixture(cbind(x, sin(7 * seq_len(n))))$sd), 0.1)
  }
})

test_that("units change only the Jacobian, and containers nothing", {
  x <- as.matrix(faithful)
  moved <- cbind(eruptions = x[, 1] * 1e-6, waiting = 1e9 * (x[, 2] + 1e4))
  expected <- predict(fit_mixture(faithful), faithful, type = "log_density")
  expect_near(predict(fit_mixture(moved), moved, "log_density") + log(1e3), expected, 1e-6)
  huge <- x * 1e200
  expect_near(predict(fit_mixture(huge), huge, "log_density") + 400 * log(10), expected, 1e-6)
  expect_equal(tidy(fit_mixture(huge))$sd, 1e200 * tidy(fit_mixture(x))$sd)
  days <- data.frame(day = as.Date("2020-01-01") + faithful$waiting, n = 1:272)
  expect_identical(lapply(simulate(fit_mixture(days), 2), class), lapply(days, class))
})

test_that("collinear columns, and fewer rows than columns, give a usable fit", {
  withr::local_seed(1)
  a <- rnorm(500)
  fit <- fit_mixture(cbind(a, b = 3 * a))
  expect_length(fit$weights, 1)
  draws <- simulate(fit, 100)
  expect_near(draws[, 2], 3 * draws[, 1], 0.01)
  expect_true(all(is.finite(predict(fit, rbind(c(1, 3), c(1, 0)), type = "log_density"))))
  truth <- gaussian_mixture(matrix(0, 1, 40))
  expect_lt(held_out_kl(fit_mixture(simulate(truth, 15)), truth), 8)
  expect_true(is.finite(logLik(fit_mixture(rbind(1:3, 4:6)))))
})

test_that("awkward tables give a valid fit, or are refused as constant", {
  withr::local_seed(1)
  makers <- list(
    rnorm, function(n) rbinom(n, 1, 0.3), function(n) rcauchy(n)^3, function(n) 1e12 + rnorm(n),
    function(n) c(rnorm(n - 1), 10^runif(1, 3, 250)), function(n) rlnorm(n, sdlog = 30), seq_len,
    function(n) rnorm(n) * 10^runif(1, -250, 250), function(n) 3 * seq_len(n)
  )
  for (i in 1:60) {
    n <- sample(c(2, 3, 10, 60), 1)
    x <- sapply(sample(makers, sample(5, 1)), function(make) make(n))
    k <- if (i %% 3 == 0) sample(min(n, 6), 1)
    if (any(apply(x, 2, anyDuplicated) > 0 & apply(x, 2, sd) == 0)) {
      expect_refusal(fit_mixture(x, k), "constant")
    } else {
      fit <- fit_mixture(x, k)
      expect_true(all(is.finite(c(glance(fit)$AIC, simulate(fit, 5), fit$search$score))))
    }
  }
})

test_that("a large table is searched on some rows and refined on all, on any threads", {
  truth <- gaussian_mixture(rbind(c(0, 0), c(3, 1)), cov = lapply(c(0.5, -0.5), tilted))
  x <- simulate(truth, 1e5, seed = 1)
  x <- rbind(x[order(x[, 1]), ], c(1e6, 0))
  expect_lt(held_out_kl(fit_mixture(x), truth), 5e-4)
  expect_same_on_any_threads(function() fit_mixture(x[seq(1, 1e5, 7), ]))
})

test_that("unusable data are refused by name", {
  expect_refusal(fit_mixture(data.frame(a = 1:3, b = c(0.1 + 0.2, 0.3, 0.3))), "constant.*`b`")
  expect_refusal(fit_mixture(cbind(a = 1:3, b = NA)), "missing in column `b`")
  expect_identical(fit_mixture(airquality, k = 1, na.rm = TRUE)$nobs, 111L)
  expect_refusal(fit_mixture(iris), "`Species`")
  expect_refusal(fit_mixture(1), "at least 2 rows")
  expect_refusal(fit_mixture(1:3, k = 4), "`k`.*number of rows")
  expect_refusal(fit_mixture(c(-1e308, 0, 1e308)), "spread")
  expect_refusal(fit_mixture(matrix(0, 2, 1001)), "limit is 1,000")
})

test_that("with a monotone gap, one component has the closed-form estimate", {
  x <- simulate(gaussian_mixture(cbind(a = 1, b = 2), cov = tilted(0.8)), 4000, seed = 1)
  x[x[, "a"] > 1, "b"] <- NA
  # The likelihood factors into the margin of a and the regression of b on a.
  line <- lm(b ~ a, as.data.frame(x))
  slope <- coef(line)[[2]]
  fit <- fit_mixture(x, 1)
  expect_near(fit$mean, c(mean(x[, 1]), coef(line)[[1]] + slope * mean(x[, 1])), 0.02)
  expect_near(fit$cov[[1]][, 2], c(1, slope) * slope * var(x[, 1]) + c(0, sigma(line)^2), 0.03)
  whole <- !is.na(x[, 2])
  expected <- logLik(fit, x[whole, ]) + logLik(marginal(fit, 1), x[!whole, 1])
  expect_equal(c(logLik(fit), nobs(fit)), c(expected, 4000))
})

test_that("mixtures are recovered where few rows are complete", {
  withr::local_seed(1)
  means <- rbind(rep(0, 5), 4)
  truths <- list(
    gaussian_mixture(means, sd = 1:2),
    gaussian_mixture(means, cov = lapply(c(0.8, -0.5), chain_covariance, p = 5))
  )
  for (truth in truths) {
    x <- simulate(truth, 1500)
    x[runif(length(x)) < 0.3] <- NA
    fit <- fit_mixture(x)
    expect_length(fit$weights, 2)
    expect_lt(held_out_kl(fit, truth), 0.05)
  }
  expect_same_on_any_threads(function() impute(fit_mixture(x, 2), x))
})
