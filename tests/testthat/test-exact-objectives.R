test_that("the optimal discriminator attains the bounds, and no other intervals do better", {
  withr::local_seed(1)
  for (i in 1:15) {
    p <- random_mixture(sample(4, 1))
    q <- random_mixture(sample(4, 1))
    d <- optimal_discriminator(p, q)
    expect_near(wgan_objective(d, p, q), 1 + d$tv, 1e-14)
    expect_near(classification_rate(d, p, q), (1 + d$tv) / 2, 1e-14)
    expect_near(gan_objective(d, p, q), -log(4) + js_divergence(p, q, halved = FALSE), 1e-10)
    ends <- interval_ends(d$intervals)
    rivals <- replicate(20, {
      moved <- matrix(sort(ends + rnorm(length(ends), sd = 10^runif(1, -4, 1))), 2)
      wgan_objective(interval_discriminator(moved[1, ], moved[2, ]), p, q)
    })
    expect_lte(max(rivals), 1 + d$tv + 1e-14)
  }
})

test_that("thresholds, plain functions and other densities match closed forms", {
  p <- gaussian_mixture(1)
  q <- gaussian_mixture(-1)
  best <- optimal_discriminator(p, q)
  formula <- function(x) dnorm(x, 1) / (dnorm(x, 1) + dnorm(x, -1))
  for (threshold in c(0, 0.1, 0.5, 0.97)) {
    cut <- qlogis(threshold) / 2
    expected <- pnorm(1 - cut) + pnorm(cut + 1)
    expect_near(wgan_objective(best, p, q, threshold), expected, 1e-14)
    expect_near(wgan_objective(formula, p, q, threshold), expected, 1e-10)
    expect_near(wgan_objective(best, named_distribution("norm", 1), q, threshold), expected, 1e-10)
  }
  expect_identical(wgan_objective(best, p, q, threshold = 1), 1)
  expect_near(gan_objective(formula, p, q), gan_objective(best, p, q), 1e-10)
  expect_near(wgan_objective(pnorm, p, q, threshold = NULL), 2 * pnorm(sqrt(0.5)), 1e-10)
  expect_near(gan_objective(function(x) 0 * x + 0.5, p, q), -log(4), 1e-12)
  expect_near(wgan_objective(function(x) abs(x) < 0.03, p, p), 1, 1e-12)
})

test_that("intervals are scored by CDFs, and are infinitely wrong in log loss", {
  d <- interval_discriminator(c(-3, 1), c(-1, 3))
  p <- distribution(cdf = pcauchy)
  q <- gaussian_mixture(1)
  mass <- function(cdf, ...) sum(cdf(c(-1, 3), ...) - cdf(c(-3, 1), ...))
  expect_equal(wgan_objective(d, p, q), 1 + mass(pcauchy) - mass(pnorm, 1), tolerance = 1e-14)
  expect_identical(gan_objective(d, q, q), -Inf)
  apart <- lapply(c(1, 4), function(from) named_distribution("unif", from, from + 2))
  expect_identical(gan_objective(d, apart[[1]], apart[[2]]), 0)
})

test_that("categorical distributions give sums", {
  p <- categorical(c(a = 1, b = 3))
  for (q in list(categorical(c(c = 1, b = 1)), categorical(c(2, 1)))) {
    d <- optimal_discriminator(p, q)
    expect_equal(gan_objective(d, p, q), -log(4) + 2 * js_divergence(p, q))
    expect_equal(wgan_objective(d, p, q), 1 + tv_distance(p, q))
  }
  expect_equal(classification_rate(function(x) x == "b", p, categorical(c(a = 1))), 0.875)
})

test_that("samples and several dimensions give estimates", {
  withr::local_seed(1)
  p <- gaussian_mixture(cbind(a = 1, b = 0))
  q <- gaussian_mixture(cbind(b = 0, a = -1))
  for (d in list(optimal_discriminator(p, q), function(x) plogis(2 * x[, 1]))) {
    rate <- classification_rate(d, p, q)
    expect_near(rate, pnorm(1), 4.5 * attr(rate, "se"))
    expect_near(attr(rate, "se") / sqrt(pnorm(1) * pnorm(-1) / 2e5), 1, 0.05)
  }
  rate <- classification_rate(interval_discriminator(0, 1), c(0.5, 0.7, 2, 1), c(0.5, 3))
  expect_equal(rate + 0, (0.75 + 0.5) / 2)
})

test_that("bad discriminators are refused by name", {
  p <- gaussian_mixture(0)
  expect_refusal(gan_objective("d", p, p), "`d`")
  expect_refusal(gan_objective(identity, p, p), "`d` must return values from 0 to 1")
  expect_refusal(gan_objective(function(x) 0.5, p, p), "`d` must return a number for each")
  expect_refusal(wgan_objective(pnorm, p, p, threshold = 2), "`threshold`")
  expect_refusal(wgan_objective(interval_discriminator(0, 1), p, diag(2)), "`q` must have 1 column")
  expect_refusal(wgan_objective(interval_discriminator(0, 1), c(1, NA), p), "`p` has NA")
})
