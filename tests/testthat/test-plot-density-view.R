test_that("contours hold the stated probabilities", {
  fit <- fit_kde(matrix(0, 1, 2), 1)
  view <- density_view(density_scene(fit, 1:2, NULL), 1:2)
  # The standard normal has mass 1 - 2 pi c where its density is above c.
  expect_near(1 - 2 * pi * exp(contour_levels(view, c(0.9, 0.5), Inf)), c(0.9, 0.5), 0.012)
})

test_that("a panel shows its own columns, in their order, whether exact or smoothed", {
  means <- rbind(c(a = 0, b = 10, c = 20, d = 30))
  at <- rbind(c(30, 10), c(31, 10), c(30, 11.5))
  expected <- dnorm(at[, 1], 30, 4) * dnorm(at[, 2], 10, 2)
  exact <- gaussian_mixture(means, sd = rbind(1:4))
  drawn <- distribution(sampler = function(n) simulate(exact, n), dim = 4)
  for (object in list(exact, fit_kde(means, 1:4), drawn)) {
    view <- density_view(density_scene(object, c(2, 3, 4), NULL), c(3, 1))
    expect_near(colMeans(view$draws), c(30, 10), 0.1)
    expect_near(exp(view$log_density(at)) / expected, 1, 0.12)
  }
})

test_that("neither a pole nor a stretched tail squeezes the rest out of view", {
  withr::local_pdf(NULL)
  plot(as_distribution("beta", 0.5, 0.5))
  # The density is 0.64 in the middle, and unbounded at both ends.
  expect_lt(par("usr")[4], 30)
  plot(as_distribution("norm"))
  expect_near(par("usr")[4], 1.04 * dnorm(0), 0.001)
  plot(fit_kde(islands))
  expect_lt(par("usr")[2], 1.35 * max(islands))
})
