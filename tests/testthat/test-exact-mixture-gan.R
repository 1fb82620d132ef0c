target <- gaussian_mixture(c(-0.5, 0.5))

slopes <- function(f, x, h = 1e-5) {
  vapply(seq_along(x), function(i) {
    step <- h * (seq_along(x) == i)
    (f(x + step) - f(x - step)) / (2 * h)
  }, 0)
}

# L in plain R, for unit variances and equal weights.
objective <- function(means, ends) {
  cdf <- function(means) rowMeans(pnorm(outer(ends, means, "-")))
  1 + sum(c(-1, 1) * (cdf(target$mean) - cdf(means)))
}

ascend <- function(means, ends) {
  isoreg(ends + 0.3 * slopes(function(ends) objective(means, ends), ends))$yf
}

test_that("an optimal step descends the total variation distance", {
  means <- c(-0.9, 1.4)
  run <- mixture_gan(target, gaussian_mixture(means), steps = 1)
  tv <- function(means) tv_distance(target, gaussian_mixture(means))
  expect_near(run$means[2, ], means - 0.3 * slopes(tv, means), 1e-9)
  expect_equal(run$tv, apply(run$means, 1, tv))
  expect_equal(run$generator, gaussian_mixture(run$means[2, ]))
})

test_that("first-order and unrolled steps follow numerical gradients, also when ends meet", {
  means <- c(-0.9, 1.4)
  for (ends in list(c(-1.5, -0.2, 0.4, 2), c(-1, 0.2, 0.23, 1), c(-0.3, 0.1, 1.9, 1.93))) {
    given <- data.frame(upper = ends[c(2, 4)], lower = ends[c(1, 3)])
    for (unroll in c(0, 4)) {
      kind <- if (unroll == 0) "first_order" else "unrolled"
      run <- mixture_gan(target, gaussian_mixture(means), kind, 1, intervals = given, unroll = 4)
      ahead <- function(means) {
        objective(means, Reduce(function(ends, i) ascend(means, ends), seq_len(unroll), ends))
      }
      expect_near(run$means[2, ], means - 0.3 * slopes(ahead, means, 1e-4), 1e-7)
      expect_near(interval_ends(run$intervals[3:4, ]), ascend(means, ends), 1e-9)
      expect_equal(run$objective[1], objective(means, ends))
    }
  }
})

test_that("optimal dynamics converge, and first-order ones mostly do not", {
  withr::local_seed(1)
  converged <- function(dynamics) {
    runs <- replicate(30, mixture_gan(target, gaussian_mixture(runif(2, -1, 1)), dynamics)$tv[3001])
    sum(runs < 0.05)
  }
  expect_identical(converged("optimal"), 30L)
  expect_lt(converged("first_order"), 10)
})

test_that("paths do not depend on units", {
  run <- function(shift, scale) {
    move <- function(means) gaussian_mixture(shift + scale * means, scale * c(1, 2))
    path <- withr::with_seed(1, mixture_gan(move(0:1), move(c(-1, 3)), "unrolled", steps = 50))
    (path$means - shift) / scale
  }
  expect_near(run(1e-198, 1e-200), run(0, 1), 1e-9)
})

test_that("a start at the target stays there", {
  expect_identical(mixture_gan(target, target, steps = 5)$tv, double(6))
})

test_that("bad arguments are refused by name", {
  expect_refusal(mixture_gan(target, 1:2), "`start`")
  expect_refusal(mixture_gan(gaussian_mixture(diag(2)), target), "`target`")
  expect_refusal(mixture_gan(target, target, "best"), "`dynamics`")
  expect_refusal(mixture_gan(target, target, step_size = 0), "`step_size`")
  expect_refusal(mixture_gan(target, target, steps = 1e9), "`steps`.*limit")
  expect_refusal(mixture_gan(target, target, intervals = cbind(0, 1)), "`intervals`")
  expect_refusal(mixture_gan(target, target, "unrolled", intervals = cbind(1, 0)), "`intervals")
  expect_refusal(mixture_gan(target, gaussian_mixture(2), step_size = 1e300), "`step_size`")
})

test_that("a run describes and draws itself", {
  given <- interval_discriminator(-Inf, 0)
  run <- mixture_gan(target, gaussian_mixture(1:2), "unrolled", steps = 20, intervals = given)
  expect_identical(tidy(run)$mean, as.vector(t(run$means)))
  expect_identical(glance(run)$tv, run$tv[21])
  expect_output(print(summary(run)), "unrolled for 5 steps")
  expect_clean_plot(plot(run))
  expect_clean_plot(plot(run, type = "tv"))
})
