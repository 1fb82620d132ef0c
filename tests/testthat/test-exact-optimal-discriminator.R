crossings_of <- function(p, q) optimal_discriminator(p, q)$crossings

test_that("every crossing of the 50-digit pairs is found", {
  for (pair in read_mixture_pairs()) {
    d <- optimal_discriminator(pair$p, pair$q)
    expect_length(d$crossings, length(pair$crossings))
    expect_near(d$crossings / pair$crossings, 1, 1e-11)
    expect_identical(d$intervals$lower[1] == -Inf, pair$p_wins_leftmost)
  }
})

test_that("on random pairs the intervals are where p >= q, and the crossing bounds hold", {
  withr::local_seed(1)
  x <- sinh(seq(-7, 7, length.out = 4000))
  faults <- replicate(300, {
    equal_sd <- runif(1) < 0.5
    k <- sample(6, 2, replace = TRUE)
    spread <- sample(c(1, 5, 50), 1)
    p <- random_mixture(k[1], spread, equal_sd)
    q <- random_mixture(k[2], spread, equal_sd)
    d <- optimal_discriminator(p, q)
    at <- c(x, outer(d$crossings, 1 + c(-1e-7, 1e-7)))
    wins <- reference_log_density(p, at) >= reference_log_density(q, at)
    bound <- (2 - equal_sd) * (sum(k) - 1)
    sum(wins != in_intervals(at, interval_ends(d$intervals))) + (length(d$crossings) > bound)
  })
  expect_identical(sum(faults), 0L)
})

test_that("crossings move with the units, however extreme", {
  pair <- read_mixture_pairs()$six_crossings_at_k2
  for (scale in c(1e-290, 1e-8, 3, 1e290)) {
    move <- function(x) gaussian_mixture((x$mean + 100) * scale, x$sd * scale, x$weights)
    d <- optimal_discriminator(move(pair$p), move(pair$q))
    expect_near(d$crossings / scale - 100, pair$crossings, 1e-12)
    expect_near(d$tv, pair$tv, 1e-12)
  }
  neighbours <- tv_distance(gaussian_mixture(2^52), gaussian_mixture(2^52 + 1))
  expect_near(neighbours, 2 * pnorm(0.5) - 1, 1e-15)
  expect_near(crossings_of(gaussian_mixture(-1e15), gaussian_mixture(1e15 + 2)), 1, 0.5)
  expect_equal(tv_distance(gaussian_mixture(0), gaussian_mixture(1, 1e-20)), 1)
  expect_refusal(optimal_discriminator(gaussian_mixture(0), gaussian_mixture(0, 1e200)), "1e100")
})

test_that("nearly equal mixtures keep their crossings' digits", {
  # As the shift goes to 0, p - q tends to a multiple of the derivative of p.
  turn <- uniroot(function(x) 2 * tanh(2 * x) - x, c(1, 3), tol = 1e-14)$root
  shift <- 2^-36
  found <- crossings_of(gaussian_mixture(c(-2, 2)), gaussian_mixture(c(-2, 2) + shift))
  expect_near(found, c(-turn, 0, turn) + shift / 2, 1e-13)
  # With equal variances in all, it tends to a multiple of the fourth Hermite function.
  e <- 2^-9
  found <- crossings_of(gaussian_mixture(c(-e, e)), gaussian_mixture(0, sqrt(1 + e^2)))
  expect_near(found^2, 3 + c(1, -1, -1, 1) * sqrt(6), 1e-3)
  expect_equal(crossings_of(gaussian_mixture(0), gaussian_mixture(1e-20)) * 1e20, 0.5)
  far <- crossings_of(gaussian_mixture(0), gaussian_mixture(1, 1 + 2^-40))
  expect_near(far / c(-2^40, 0.5), 1, 1e-10)
})

test_that("identical mixtures and tangencies have no crossing", {
  p <- gaussian_mixture(c(0, 0, 1), weights = c(0.1, 0.2, 0.7))
  d <- optimal_discriminator(p, gaussian_mixture(c(1, 0, 5), weights = c(0.7, 0.3, 0)))
  expect_identical(d$intervals, data.frame(lower = -Inf, upper = Inf))
  expect_identical(list(d$crossings, d$tv), list(double(), 0))
  # These touch at 0, and cross once on each side of it.
  expect_length(crossings_of(gaussian_mixture(c(-1, 1)), gaussian_mixture(0, exp(0.5))), 2)
})

test_that("Gaussian kernel estimates are solved as mixtures, ties and all", {
  withr::local_seed(1)
  x <- round(rnorm(3000), 1)
  y <- c(x[1:2000], rnorm(1000))
  fits <- lapply(list(x, y), fit_kde, bandwidth = 0.05, tolerance = 0)
  d <- optimal_discriminator(fits[[1]], fits[[2]])
  grid <- seq(-2.5, 2.5, by = 0.002)
  gap <- predict(fits[[1]], grid) - predict(fits[[2]], grid)
  expect_identical(in_intervals(grid, interval_ends(d$intervals)), gap >= 0)
  expect_equal(sum(tidy(d)$p - tidy(d)$q), d$tv)
  expect_identical(tv_distance(fits[[1]], fit_kde(rep(x, 3), bandwidth = 0.05)), 0)
})

test_that("predictions are p / (p + q), and classes agree with the intervals", {
  p <- gaussian_mixture(c(-2, 2))
  d <- optimal_discriminator(p, gaussian_mixture(c(2, 5)))
  x <- c(-3, 0, 4)
  expect_equal(predict(d, x), predict(p, x) / (predict(p, x) + predict(d$q, x)))
  classes <- predict(d, c(-Inf, -1e200, 1.4, 1.6, Inf, NA), type = "class")
  expect_identical(classes, c(1L, 1L, 1L, 0L, 0L, NA))
  # The shared wide component hides the difference from the log densities.
  hidden <- optimal_discriminator(gaussian_mixture(c(-1, 0), 1:2), gaussian_mixture(c(1, 0), 1:2))
  expect_identical(predict(hidden, c(-30, 30), type = "class"), 1:0)
})

test_that("any two densities have an optimal discriminator", {
  d <- optimal_discriminator(named_distribution("unif", 0, 2), named_distribution("unif", 1, 5))
  expect_equal(predict(d, c(0.5, 1.5, 3, 9)), c(1, 2 / 3, 0, 0.5))
  expect_null(d$intervals)
  labels <- optimal_discriminator(categorical(c(a = 1, b = 3)), categorical(c(c = 1, b = 1)))
  expect_equal(predict(labels, c("a", "b", "c", "z", NA)), c(1, 0.6, 0, 0.5, NA))
  expect_equal(tidy(labels)$prob, c(1, 0.6, 0))
  plane <- optimal_discriminator(
    gaussian_mixture(cbind(a = 1, b = 0)), gaussian_mixture(cbind(b = 0, a = -1))
  )
  expect_equal(predict(plane, data.frame(b = 7, a = 0.3), type = "log_ratio"), 0.6)
  expect_equal(glance(plane)$rate, pnorm(1))
})

test_that("unsuitable and damaged inputs are refused", {
  p <- gaussian_mixture(0:1)
  expect_refusal(optimal_discriminator(1:3, p), "`p` must be a distribution")
  expect_refusal(optimal_discriminator(p, distribution(sampler = rnorm)), "`q` has no density")
  expect_refusal(optimal_discriminator(p, gaussian_mixture(diag(2))), "`q` must have 1 dimension")
  expect_refusal(optimal_discriminator(p, categorical(1:2)), "categorical")
  d <- optimal_discriminator(p, gaussian_mixture(3))
  expect_identical(predict(unserialize(serialize(d, NULL)), 1:3), predict(d, 1:3))
  p$sd[2] <- NaN
  expect_refusal(optimal_discriminator(p, gaussian_mixture(3)), "damaged")
})

test_that("the summary shows the crossings and the intervals' probabilities", {
  d <- optimal_discriminator(gaussian_mixture(1e6), gaussian_mixture(1e6 + 1))
  expected <- data.frame(lower = -Inf, upper = 1e6 + 0.5, p = pnorm(0.5), q = pnorm(-0.5))
  expect_equal(tidy(d), expected)
  expect_output(print(summary(d)), "Crossings: 1000000.5")
})
