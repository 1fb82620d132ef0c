# The share of each sample's rows that count, in each of `runs` comparisons.
kept_shares <- function(runs, real, fake) {
  replicate(runs, {
    samples <- read_samples(real(), fake())
    class_sizes(samples$y[samples$rows]) / class_sizes(samples$y)
  })
}

ages <- function(rows, heaped = 0) {
  age <- rnorm(rows, 40, 12)
  ifelse(runif(rows) < heaped, 5 * round(age / 5), round(age))
}

test_that("coarse values that were resampled k-fold are thinned by 1 + k", {
  withr::local_seed(1)
  for (k in c(2, 4)) {
    for (heaped in c(0, 0.3)) {
      draw <- function() ages(1000, heaped)
      shares <- kept_shares(9, draw, function() sample(draw(), 1000 * k, TRUE))
      expect_equal(median(shares["real", ]), 1)
      expect_near(median(shares["fake", ]) * (1 + k), 1, 0.3)
    }
  }
})

test_that("thinning keeps the shape of the sample, and every row gets a score", {
  withr::local_seed(1)
  real <- sample(round(10 * rexp(1000)), 4000, TRUE)
  samples <- read_samples(real, round(10 * rexp(1000)))
  kept <- samples$x[samples$rows[samples$y[samples$rows] == 1]]
  expect_lt(length(kept), 1500)
  expect_near(ecdf(kept)(0:80), ecdf(real)(0:80), 0.01)
  expect_true(anyNA(samples$original))
  scores <- augment(discern(real, round(20 * rexp(1000))))
  expect_lt(cor(scores$x, scores$.log_ratio), -0.9)
})

test_that("a resampled coarse column does not alarm the logistic classifier", {
  withr::local_seed(1)
  draw <- function() round(rnorm(150), 1)
  p_values <- replicate(100, discern(draw(), sample(draw(), 450, TRUE), "logistic")$p.value)
  expect_lte(sum(p_values <= 0.05), qbinom(0.99, 100, 0.05))
})

test_that("true lumps are seldom taken for copies", {
  withr::local_seed(1)
  bell <- dnorm(1:50, 25, 9)
  pairs <- list(
    list(function() ages(1000), function() ages(1000)),
    list(function() ages(1000, 0.25), function() ages(1000)),
    list(function() sample(sample(200, 100), 2000, TRUE), function() sample(200, 2000, TRUE)),
    list(function() 20 * round(rnorm(2000, 0, 5)), function() round(rnorm(2000, 0, 100))),
    list(function() pmin(rpois(1000, 20), 24), function() rpois(1000, 20)),
    list(function() replace(rpois(1000, 20), 1:100, 17), function() rpois(1000, 20)),
    list(
      function() sample(91, 1000, TRUE, rep(c(3, 3, 3, 3, 3, 1, 1), 13)), function() rep(1:91, 9)
    ),
    list(
      function() sample(50, 2000, TRUE, bell * rlnorm(50, 0, 0.4)),
      function() sample(50, 2000, TRUE, bell)
    )
  )
  for (pair in pairs) {
    expect_lte(sum(kept_shares(20, pair[[1]], pair[[2]]) < 1), qbinom(0.999, 20, 0.05))
  }
})

test_that("irregular heaps, narrow modes and missing codes are seldom taken for copies", {
  withr::local_seed(1)
  milestones <- function() c(ages(435), sample(c(18, 21, 30, 40, 50, 65), 65, TRUE))
  modes <- function() round(rnorm(9000, c(50, 100, 150), c(4, 3, 6)))
  pairs <- list(
    list(function() ages(500), milestones),
    list(modes, modes),
    list(function() sample(120, 800, TRUE), function() sample(120, 800, TRUE, rgamma(120, 3)))
  )
  for (pair in pairs) {
    expect_lte(sum(kept_shares(30, pair[[1]], pair[[2]]) < 1), qbinom(0.999, 30, 0.05))
  }
  codes <- function(count) function() sample(sample(500, count), 700, TRUE)
  expect_true(all(kept_shares(10, codes(500), codes(250)) == 1))
})
