test_that("a univariate mixture agrees with dnorm() and pnorm(), far into the tails", {
  p <- gaussian_mixture(c(-2, 2), c(1, 0.5), c(3, 1))
  x <- c(-1e4, -50, seq(-5, 5, length.out = 301), 50)
  for_each_simd(function() {
    expect_near(predict(p, x, type = "log_density") / reference_log_density(p, x), 1, 1e-14)
  })
  expect_near(predict(p, x, type = "cdf"), 0.75 * pnorm(x, -2) + 0.25 * pnorm(x, 2, 0.5), 1e-15)
  expect_identical(predict(p, c(NA, Inf, 1e300)), c(NA, 0, 0))
  expect_near(predict(gaussian_mixture(0:1), 50, type = "log_density"), -1202.112086, 1e-6)
  expect_near(predict(gaussian_mixture(0, 1e5), 3e5), 4.431848e-08, 1e-14)
  expect_near(predict(gaussian_mixture(c(0, 2), 1, c(3L, 1L)), 0, "log_density"), -1.162497, 1e-6)
  wide <- gaussian_mixture(matrix(0, 1, 400), 0.01)
  expect_near(predict(wide, matrix(0, 1, 400), type = "log_density"), 1474.492661, 1e-6)
})

test_that("quantiles invert the CDF in both tails", {
  probs <- c(0, 1e-200, 0.01, 0.5, 0.9, 1 - 1e-12, 1)
  expect_equal(quantile(gaussian_mixture(3, 2), probs, names = FALSE), qnorm(probs, 3, 2))
  p <- gaussian_mixture(c(-2, 2, 1e6), c(1, 0.5, 1e-3), c(3, 1, 0))
  expect_near(predict(p, quantile(p, probs[2:6]), type = "cdf") / probs[2:6], 1, 1e-12)
})

test_that("a multivariate mixture agrees with mahalanobis() on every instruction set", {
  withr::local_seed(1)
  for (p in c(2, 7, 70)) {
    means <- matrix(rnorm(3 * p), 3)
    covs <- replicate(3, crossprod(matrix(rnorm(2 * p * p), 2 * p)) / p, simplify = FALSE)
    x <- matrix(rnorm(333 * p), ncol = p)
    expected <- log(rowSums(sapply(1:3, function(j) {
      j / 6 * exp(-mahalanobis(x, means[j, ], covs[[j]]) / 2) / sqrt(det(2 * pi * covs[[j]]))
    })))
    mixture <- gaussian_mixture(means, weights = 1:3, cov = covs)
    for_each_simd(function() expect_near(predict(mixture, x, "log_density"), expected, 1e-10))
    expect_identical(predict(mixture, x[5, ]), predict(mixture, x)[5])
    expect_equal(mixture$cov, covs, ignore_attr = TRUE)
  }
})

test_that("columns are matched by name, in `cov`, `sd` and `newdata`", {
  mean <- rbind(c(a = 0, b = 1))
  p <- gaussian_mixture(mean, cov = matrix(c(9, 0, 0, 4), 2, dimnames = rep(list(c("b", "a")), 2)))
  q <- gaussian_mixture(mean, sd = cbind(b = 3, a = 2))
  rows <- data.frame(extra = "x", b = 2, a = 1)
  expect_equal(c(predict(p, rows), predict(q, rows)), rep(dnorm(1, 0, 2) * dnorm(2, 1, 3), 2))
  expect_refusal(predict(p, rows[1:2]), "`a`")
})

test_that("draws have the mixture's distribution, on any number of threads", {
  p <- gaussian_mixture(c(-2, 2, 50), c(1, 0.5, 1), c(3, 1, 0))
  expect_gt(ks.test(predict(p, simulate(p, 1e4, seed = 1), type = "cdf"), "punif")$p.value, 0.001)
  cov <- matrix(c(1, 0.8, 0.8, 2), 2)
  q <- gaussian_mixture(rbind(c(a = 0, b = 5)), cov = cov)
  draws <- simulate(q, 1e5, seed = 1)
  expect_named(colMeans(draws), c("a", "b"))
  expect_near(c(colMeans(draws), cov(draws)), c(0, 5, cov), 0.04)
  expect_same_on_any_threads(function() predict(q, simulate(q, 2e5)))
})

test_that("bad parameters are refused by name", {
  expect_refusal(gaussian_mixture(c(0, Inf)), "`mean`")
  expect_refusal(gaussian_mixture(double()), "`mean`")
  expect_refusal(gaussian_mixture(0, 0), "`sd`.*positive")
  expect_refusal(gaussian_mixture(1:3, 1:2), "`sd`.*\\(3\\)")
  expect_refusal(gaussian_mixture(1:2, weights = c(1, -1)), "`weights`")
  expect_refusal(gaussian_mixture(1:2, weights = c(0, 0)), "`weights`")
  expect_refusal(gaussian_mixture(1:2, weights = 1), "`weights`.*\\(2\\)")
  expect_refusal(gaussian_mixture(diag(2), 1, cov = diag(2)), "not both")
  expect_refusal(gaussian_mixture(diag(2), cov = diag(3)), "`cov`.*2 x 2")
  expect_refusal(gaussian_mixture(diag(2), cov = list(diag(2), matrix(1, 2, 2))), "2]]`.*definite")
  expect_refusal(gaussian_mixture(diag(2), cov = matrix(c(2, 0, 1, 2), 2)), "symmetric")
})

test_that("a damaged mixture gives an error", {
  p <- gaussian_mixture(diag(2), cov = diag(2))
  for (part in c("weights", "mean", "factors")) {
    damaged <- p
    damaged[[part]] <- c(p[[part]], NA)
    expect_refusal(predict(damaged, c(0, 0)), "damaged")
    expect_refusal(simulate(damaged), "damaged")
  }
})

test_that("a mixture describes and draws itself", {
  p <- gaussian_mixture(rbind(c(a = 0, b = 1), 2:3), sd = 1:2, weights = c(1, 3))
  expect_identical(tidy(p), data.frame(
    component = rep(1:2, each = 2), weight = rep(c(0.25, 0.75), each = 2), variable = c("a", "b"),
    mean = c(0, 1, 2, 3), sd = c(1, 1, 2, 2)
  ))
  expect_output(print(summary(p)), "2 components.*diagonal")
  expect_clean_plot(plot(p))
})
