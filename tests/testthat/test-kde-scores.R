test_that("leaving a row out is fitting without it", {
  withr::local_seed(1)
  x <- c(rexp(30), 40)
  plane <- cbind(x, x + rexp(31))
  zeros <- c(0 * x, x)
  settings <- list(
    list(x, 0.3, weights = runif(31)), list(x, 0.5, "biweight", bounds = c(0, 41)),
    list(x, 0.3, period = 2), list(plane, diag(0.1, 2) + 0.1, bounds = c(0, Inf)),
    list(x, 0.3, transform = "log", cluster = rep_len(1:7, 31)),
    list(matrix(runif(372), 31), 0.3, bounds = c(0, 1)),
    list(zeros, bandwidth(fit_kde(zeros)))
  )
  for (setting in settings) {
    rows <- as.matrix(setting[[1]])
    units <- if (is.null(setting$cluster)) seq_len(nrow(rows)) else setting$cluster
    expected <- vapply(seq_along(units), function(i) {
      others <- units != units[i]
      setting[[1]] <- rows[others, , drop = FALSE]
      setting[c("weights", "cluster")] <- list(setting$weights[others], NULL)
      log_kde(do.call(fit_kde, setting), rows[i, , drop = FALSE])
    }, 0)
    scores <- augment(do.call(fit_kde, setting), leave_out = TRUE)$.log_density
    expect_equal(scores, expected, tolerance = 1e-5)
  }
})

test_that("left-out scores rank isolated rows, and do not touch new ones", {
  x <- qlnorm(ppoints(500), 0, 2)
  fit <- fit_kde(x, "plugin")
  scores <- augment(fit, x, leave_out = TRUE)$.log_density
  expect_identical(order(scores)[1:10], 500:491)
  mixed <- predict(fit, c(x[500], 2.5, NA), type = "log_density", leave_out = TRUE)
  expect_equal(mixed, c(scores[500], log_kde(fit, 2.5), NA))
  expect_lt(predict(fit, x[500], type = "tail_prob", leave_out = TRUE), 1e-6)
  expect_refusal(predict(fit, 1, type = "cdf", leave_out = TRUE), "`leave_out`")
  expect_refusal(predict(fit_kde(1, 1), leave_out = TRUE), "at least 2 rows")
})

test_that("pointwise intervals cover the density", {
  withr::local_seed(2)
  at <- c(0.3, 1, 2.5)
  covers <- function(fit, truth) {
    band <- predict(fit, at, interval = "confidence")
    band[, "lwr"] <= truth & truth <= band[, "upr"]
  }
  tilted <- function(x) fit_kde(x, weights = dnorm(x) / dnorm(x, 1, 2))
  id <- rep(1:100, 4)
  # Of 180 intervals, at 95%, fewer than 86% cover with a chance under 1e-4.
  expect_gt(mean(replicate(60, covers(fit_kde(rlnorm(400)), dlnorm(at)))), 0.86)
  expect_gt(mean(replicate(60, covers(tilted(rnorm(400, 1, 2)), dnorm(at)))), 0.86)
  copied <- function() fit_kde(rnorm(100)[id] + rnorm(400, sd = 0.01), 0.3, cluster = id)
  expect_gt(mean(replicate(60, covers(copied(), dnorm(at)))), 0.86)
})

test_that("an interval has the width that theory gives", {
  fit <- fit_kde(qnorm(ppoints(1e4)), 0.1, bounds = c(-5, 5))
  band <- predict(fit, c(0, 6, NA), interval = "confidence", level = 0.9)
  variance <- (dnorm(0) / (2 * sqrt(pi) * 0.06) - dnorm(0)^2) / 1e4
  expect_near(diff(band[1, 2:3]) / (2 * qnorm(0.95) * sqrt(variance)), 1, 0.02)
  expect_identical(unname(band[2:3, ]), matrix(c(0, NA), 2, 3))
  expect_identical(band[, "fit"], predict(fit, c(0, 6, NA)))
  expect_refusal(predict(fit, 0, type = "cdf", interval = "confidence"), "`interval`")
})
