test_that("the Poisson regression agrees with glm()", {
  withr::local_seed(1)
  counts <- rpois(40, 200 * dnorm(1:40, 18, 9))
  design <- smooth_curves(cbind(counts, counts))
  # A tenth of a standard deviation.
  expect_near(sqrt(fit_poisson(design, counts)), sqrt(fitted(glm(counts ~ design, poisson))), 0.05)
})

test_that("heaps at round numbers are fitted, and leave the scatter of Poisson counts", {
  withr::local_seed(1)
  means <- 2000 * dnorm(1:60, 30, 12) * (1 + 2 * (1:60 %% 5 == 0))
  fit <- fit_count_curves(cbind(rpois(60, means), rpois(60, 30)), 1:60)[[1]]
  expect_lt(sum(fit[, "residual"]^2), qchisq(0.999, sum(fit[, "freedom"])))
  expect_near(median(fit[, "mean"] / means), 1, 0.1)
})
