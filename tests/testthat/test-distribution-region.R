test_that("intervals match closed forms", {
  normal <- density_region(gaussian_mixture(3, 2), c(0.5, 0.95))
  expect_near(cbind(normal$lower, normal$upper), 3 + 2 * qnorm(c(0.25, 0.025, 0.75, 0.975)), 0.005)
  expect_near(unlist(density_region("exp", 0.9)), c(0.9, 0, log(10)), 0.005)
  apart <- density_region(gaussian_mixture(c(0, 1e6)), 0.9)
  expect_near(apart$upper - c(0, 1e6), qnorm(0.95), 0.005)
  expect_near(density_region("cauchy", 0.99)$upper / qcauchy(0.995), 1, 0.01)
  counts <- density_region(as_distribution("binom", 10, 0.5), 0.6)
  expect_equal(unlist(counts), c(prob = 0.6, lower = 4, upper = 6))
})

test_that("outlines are closed, named and at the right radius", {
  region <- density_region(gaussian_mixture(cbind(u = c(0, 20), v = 0)), c(0.5, 0.9))
  expect_named(region, c("prob", "piece", "u", "v"))
  expect_equal(max(region$piece), 4)
  radius <- pmin(region$u^2, (region$u - 20)^2) + region$v^2
  expect_near(pchisq(radius, 2), region$prob, 0.012)
  for (piece in split(region, region$piece)) expect_equal(piece$u[1], piece$u[nrow(piece)])
  expect_refusal(density_region(fit_mixture(trees)), "marginal\\(\\)")
  expect_refusal(density_region("norm", 1), "`probs`")
})

test_that("tail probabilities match closed forms, and far rows keep their order", {
  at <- c(0.3, 2, 5)
  tails <- predict(gaussian_mixture(0), c(at, NA, Inf), type = "tail_prob")
  expect_near(tails[1:3] / (2 * pnorm(-at)), 1, 0.02)
  expect_equal(tails[4:5], c(NA, 0))
  radii <- c(1, 2, 3, 6, 9)
  tails <- predict(gaussian_mixture(matrix(0, 1, 3)), cbind(radii, 0, 0), type = "tail_prob")
  expect_near(tails, pchisq(radii^2, 3, lower.tail = FALSE), 0.012)
  expect_true(all(diff(log(c(tails, 0))) < 0))
  expect_equal(predict(categorical(c(5, 2, 2, 1)), 1:5, type = "tail_prob"), c(10, 5, 5, 1, 0) / 10)
})

test_that("lines() adds to a plot", {
  fit <- fit_mixture(faithful)
  withr::local_pdf(NULL)
  grDevices::dev.control("enable")
  drawn <- function() length(grDevices::recordPlot()[[1]])
  plot(faithful)
  before <- drawn()
  lines(fit, probs = 0.5, col = 2)
  lines(fit, columns = "eruptions")
  expect_equal(drawn() - before, max(density_region(fit, 0.5)$piece) + 1)
  expect_refusal(lines(fit_mixture(trees)), "`columns`")
})

test_that("a kernel estimate's tail probabilities hold for new rows", {
  withr::local_seed(1)
  ring <- function(angle) cbind(cos(angle), sin(angle)) * rnorm(length(angle), 1, 0.1)
  tails <- predict(fit_kde(ring(runif(3000, 0, 2 * pi))), ring(1:5000), type = "tail_prob")
  expect_near(ecdf(tails)(c(0.05, 0.2, 0.5)), c(0.05, 0.2, 0.5), 0.045)
})

test_that("the regions of a kernel estimate's margin hold their share of new rows", {
  set.seed(1)
  held <- replicate(4, {
    margin <- marginal(fit_kde(matrix(rnorm(3000), ncol = 6)), 1:2)
    mean(predict(margin, matrix(rnorm(4000), ncol = 2), type = "tail_prob") > 0.2)
  })
  # The margin's own 80% region holds 0.9.
  expect_near(mean(held), 0.8, 0.05)
})

test_that("point masses rank alike in any units, when left out, and under a condition", {
  set.seed(1)
  days <- data.frame(rain = rbinom(300, 1, 0.5) * rgamma(300, 2, scale = 4), temp = rnorm(300))
  scores <- function(unit) {
    days$rain <- days$rain * unit
    predict(fit_kde(days), days[1:20, ], type = "tail_prob")
  }
  expect_near(scores(1e-3), scores(1), 0.005)
  fit <- fit_kde(days$rain)
  expect_equal(predict(fit, 0, type = "tail_prob", leave_out = TRUE), 1)
  light <- conditional(fit, ~ x < 5)
  expect_equal(unlist(density_region(light, 0.3)), c(prob = 0.3, lower = 0, upper = 0))
  expect_equal(predict(light, 0, type = "tail_prob"), 1)
})
