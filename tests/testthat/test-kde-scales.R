rain <- function(n) round(rgamma(n, 0.7, scale = 8) + 0.1, 1) * (runif(n) > 0.47)

# The integral of the density, by the midpoint rule between quantiles.
smooth_mass <- function(fit) {
  cuts <- sort(unique(quantile(fit, pnorm(seq(-6, 6, length.out = 3000)), names = FALSE)))
  sum(predict(fit, (cuts[-1] + cuts[-length(cuts)]) / 2) * diff(cuts))
}

test_that("a named transform gives the closed form", {
  x <- c(0.1, 0.25, 0.7)
  at <- c(-1, 0, 0.01, 0.3, 0.99, 1, 40)
  fit <- fit_kde(x, 0.4, transform = "log")
  expect_equal(predict(fit, at), rowMeans(outer(at, log(x), dlnorm, 0.4)))
  expect_equal(predict(fit, at, type = "cdf"), rowMeans(outer(at, log(x), plnorm, 0.4)))
  expect_equal(mean(fit), mean(x) * exp(0.4^2 / 2))
  expect_identical(quantile(fit, 0:1, names = FALSE), c(0, Inf))
  fit <- fit_kde(10 * x, 0.4, transform = "logit", bounds = c(0, 10))
  expected <- rowMeans(outer(qlogis(at[3:5]), qlogis(x), dnorm, 0.4)) / (at * (1 - at))[3:5] / 10
  expect_equal(predict(fit, 10 * at), c(0, 0, expected, 0, 0))
  positive <- withr::with_seed(1, rlnorm(100))
  expect_equal(chosen(positive, "cv", transform = "log"), chosen(log(positive), "cv"))
  by_name <- fit_kde(trees, "scott", transform = c(Volume = "log", Girth = "asinh"))
  expect_identical(tidy(by_name)$transform, c("asinh", "none", "log"))
})

test_that("transforms that cannot apply are refused", {
  expect_refusal(fit_kde(data.frame(a = -1:5), transform = "log"), "strictly.*`a` runs from -1")
  expect_refusal(fit_kde(1:5, 1, transform = "logit"), "between 0 and 1")
  expect_refusal(fit_kde(1:5, transform = "sqrt"), "`transform`")
  expect_refusal(fit_kde(faithful, transform = c(wait = "log")), "`wait`, which `x` lacks")
})

test_that("skewed, heavy-tailed and bounded samples are estimated closely by default", {
  withr::local_seed(1)
  laws <- list(
    list(rlnorm, dlnorm, list(4, 2)), list(rt, dt, list(1.5)), list(rexp, dexp, list()),
    list(rbeta, dbeta, list(0.5, 0.4)), list(rweibull, dweibull, list(0.5))
  )
  for (law in laws) {
    fit <- fit_kde(do.call(law[[1]], c(4000, law[[3]])))
    new <- do.call(law[[1]], c(20000, law[[3]]))
    expect_lt(mean(do.call(law[[2]], c(list(new), law[[3]], log = TRUE)) - log_kde(fit, new)), 0.02)
    expect_near(smooth_mass(fit), 1, 1e-3)
    probs <- c(1e-6, 0.01, 0.5, 0.999)
    expect_near(predict(fit, quantile(fit, probs), type = "cdf"), probs, 1e-8)
    draws <- simulate(fit, 2000)
    expect_gt(ks.test(predict(fit, draws, type = "cdf"), "punif")$p.value, 1e-4)
    if (min(new) > 0) expect_identical(predict(fit, 0, type = "cdf"), 0)
  }
})

test_that("the estimate is plain for ordinary data, a named rule or no transform", {
  withr::local_seed(2)
  for (x in list(rnorm(500), rnorm(500, c(0, 5)), faithful, mtcars$cyl, c(rnorm(99), 1e5))) {
    expect_null(attributes(bandwidth(fit_kde(x)))$setting)
  }
  x <- rain(500)
  for (fit in list(fit_kde(x, "plugin"), fit_kde(x, transform = "none"))) {
    expect_equal(log_kde(fit, -1:2), reference_log_kde(x, -1:2, bandwidth(fit)^2), tolerance = 1e-5)
  }
})

test_that("the default is continuous in the data", {
  at <- c(15, 40, 200, 3000)
  whole <- log_kde(fit_kde(islands), at)
  for (i in seq_along(islands)) expect_near(log_kde(fit_kde(islands[-i]), at), whole, 0.35)
  withr::local_seed(3)
  z <- rnorm(150)
  other <- rnorm(150)
  paths <- list(
    function(t) expm1(t * z) / t, function(t) z + (1:150 > 75) * 10^(3 * t),
    function(t) cbind(z + (1:150 > 75) * 10^(1 + 2 * t), other)
  )
  for (k in seq_along(paths)) {
    steps <- seq(0.01, 1, length.out = c(200, 300, 40)[k])
    widths <- vapply(steps, function(t) chosen(paths[[k]](t))[1], 0)
    expect_lt(max(abs(diff(log(widths)))), c(0.1, 0.1, 0.6)[k])
  }
})

test_that("rescaling or reordering skewed data changes only the Jacobian", {
  x <- withr::with_seed(4, rain(800))
  at <- c(0.5, 3, 30)
  expected <- log_kde(fit_kde(x), at)
  expect_near(log_kde(fit_kde(rev(x) * 1e6), at * 1e6) + log(1e6), expected, 1e-5)
  heavy <- withr::with_seed(4, rt(500, 2))
  expect_near(log_kde(fit_kde(heavy - 1e6), at - 1e6), log_kde(fit_kde(heavy), at), 1e-5)
})

test_that("the zeros of daily rain are a point mass", {
  withr::local_seed(5)
  x <- rain(3000)
  fit <- fit_kde(x)
  dry <- mean(x == 0)
  expect_equal(predict(fit, c(-1e-9, 0), type = "cdf"), c(0, dry))
  expect_equal(predict(fit, c(-1, 0)), c(0, dry))
  expect_near(smooth_mass(fit), 1 - dry, 2e-3)
  expect_identical(quantile(fit, c(0, 0.2, dry), names = FALSE), c(0, 0, 0))
  expect_equal(predict(fit, quantile(fit, 0.8), type = "cdf"), 0.8)
  draws <- simulate(fit, 20000)
  expect_near(c(mean(draws == 0), min(draws)), c(dry, 0), 0.015)
  expect_near(mean(fit) / mean(draws), 1, 0.05)
  expect_output(print(fit), "Transform.*Bounds: +0 to Inf.*Point masses: 0 \\(4.%\\)")
  expect_clean_plot(plot(fit))
  wetter <- fit_kde(x, bandwidth(fit), weights = ifelse(x == 0, 0.5, 1))
  expect_near(tv_distance(fit, wetter), dry - predict(wetter, 0), 1e-6)
})

test_that("a code is set aside, and leaves the bulk as it would be alone", {
  withr::local_seed(6)
  bulk <- rnorm(700, 15, 5)
  fit <- fit_kde(c(bulk, rep(-999999, 300)))
  expect_near(predict(fit, c(5, 15, 20)), 0.7 * predict(fit_kde(bulk), c(5, 15, 20)), 1e-4)
  expect_equal(predict(fit, c(-999999, -999998)), c(0.3, 0))
  expect_equal(quantile(fit, 0.1, names = FALSE), -999999)
})

test_that("a table keeps its point masses with the rows that hold them", {
  withr::local_seed(7)
  x <- data.frame(rain = rain(1500))
  x$heat <- rnorm(1500, ifelse(x$rain == 0, 5, -5))
  fit <- fit_kde(x)
  draws <- simulate(fit, 5000)
  expect_gte(min(draws$rain), 0)
  expect_near(tapply(draws$heat, draws$rain == 0, mean), c(-5, 5), 0.2)
  heat <- seq(-12, 12, by = 0.01)
  expect_near(sum(predict(fit, data.frame(rain = 0, heat))) * 0.01, mean(x$rain == 0), 1e-5)
  expect_clean_plot(plot(fit))
})

test_that("a bandwidth that is given back gives the same estimate", {
  withr::local_seed(8)
  for (x in list(rain(500), rlnorm(300), runif(200), na.omit(airquality[1:3]))) {
    fit <- fit_kde(x)
    expect_equal(log_kde(fit_kde(x, bandwidth(fit, "covariance")), x), log_kde(fit, x))
  }
  widths <- bandwidth(fit_kde(rivers))
  expect_equal(fit_kde(rivers, 2 * widths)$scales, fit_kde(rivers)$scales)
  expect_identical(fit_kde(-rivers, widths), fit_kde(-rivers, as.vector(widths)))
  expect_output(print(widths), "scales and bounds")
})

test_that("angles wrap around", {
  withr::local_seed(9)
  x <- rnorm(300, 350, 30) %% 360
  at <- c(0, 360, -10, 350, 170)
  wrapped <- rowSums(outer(at, c(outer(x, 360 * -3:3, `+`)), dnorm, 60)) / 300
  fit <- fit_kde(x, 60, period = 360)
  expect_equal(predict(fit, at), wrapped, tolerance = 1e-6)
  expect_equal(as.double(logLik(fit, at)), sum(log(wrapped)), tolerance = 1e-6)
  expect_near(predict(fit, c(0, 90, 360), type = "cdf"), c(0, mass_in_box(fit, 0, 90), 1), 1e-6)
  expect_near(predict(fit, quantile(fit, 1:3 / 4), type = "cdf"), 1:3 / 4, 1e-9)
  expect_gt(ks.test(predict(fit, simulate(fit, 2000), type = "cdf"), "punif")$p.value, 1e-4)
  expect_near(mean(fit), 350, 6)
  for (rule in names(bandwidth_rules)) {
    expect_near(chosen(x, rule, period = 360) / chosen((x + 180) %% 360, rule), 1, 0.02)
  }
  frame <- list(units = "degrees", zero = 0, rotation = "counter")
  angles <- structure(x, circularp = frame, class = c("circular", "numeric"))
  expect_identical(predict(fit_kde(angles), at), predict(fit_kde(x, period = 360), at))
  wind <- fit_kde(cbind(from = x, speed = rnorm(300)), period = c(from = 360))
  expect_near(mass_in_box(wind, c(0, -6), c(360, 6), 100), 1, 1e-4)
  expect_refusal(fit_kde(x, period = -1), "`period`")
  expect_refusal(fit_kde(x, period = 360, bounds = c(0, 360)), "`bounds` cannot go with a period")
})

test_that("near copies are named, and `cluster` sees through them", {
  withr::local_seed(10)
  x <- data.frame(matrix(rnorm(600), 200)[rep(1:200, 5), ] + rnorm(3000, sd = 0.01))
  new <- data.frame(matrix(rnorm(3000), ncol = 3))
  expect_message(fit_kde(x), "near copies.*`cluster`", class = "discern_message")
  fit <- expect_silent(fit_kde(cbind(x, id = rep(1:200, 5)), cluster = "id"))
  expect_near(mean(log_kde(fit, new)), mean(log_kde(fit_kde(x[1:200, ]), new)), 0.05)
  expect_gt(chosen(x[[1]], "cv", cluster = rep(1:200, 5)), 0.15)
  expect_silent(fit_kde(new + c(0, 1e4)))
})

test_that("weights can be a column", {
  weighted <- fit_kde(cbind(faithful, w = rep(0:3, 68)), weights = "w")
  expect_identical(predict(weighted), predict(fit_kde(faithful, weights = rep(0:3, 68))))
})

test_that("columns that are never positive together keep a usable bandwidth", {
  set.seed(1)
  people <- function(n) {
    kind <- sample(3, n, TRUE, c(0.8, 0.12, 0.08))
    data.frame(
      age = rnorm(n, 40, 10), gain = (kind == 2) * round(rlnorm(n, 8)),
      loss = (kind == 3) * round(rlnorm(n, 7, 0.4))
    )
  }
  fit <- fit_kde(people(600))
  expect_gt(min(predict(fit, people(600), type = "log_density")), -200)
})

test_that("rounded draws do not add to a point mass", {
  set.seed(1)
  visits <- data.frame(count = rnbinom(1500, mu = 5, size = 0.5), age = rnorm(1500))
  visits$count <- as.integer(visits$count)
  none <- mean(visits$count == 0)
  expect_near(mean(simulate(fit_kde(visits$count), 20000) == 0), none, 0.015)
  fit <- fit_kde(visits)
  expected <- predict(conditional(fit, list(age = 0)), 0)
  expect_near(mean(simulate(fit, 20000, given = list(age = 0))$count == 0), expected, 0.015)
  expect_error(simulate(fit, given = list(age = Inf)), class = "discern_unmet_condition")
})

test_that("1970 is no bound for dates", {
  days <- round(qunif(ppoints(300), 60, 9000))
  density <- function(start) predict(fit_kde(as.Date(start) + days), as.Date(start) - 7)
  expect_equal(density("1970-01-01"), density("1950-01-01"), tolerance = 1e-6)
})
