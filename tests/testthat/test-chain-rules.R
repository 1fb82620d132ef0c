test_that("rejection by a rule leaves the margins as the data have them", {
  withr::local_seed(1)
  # The chain cannot learn which codes are even, so the rule thins group "a" alone.
  x <- data.frame(group = sample(c("a", "b"), 1500, TRUE), code = round(rnorm(1500, 1e5, 1e4)))
  x$code <- x$code + (x$group == "a" & x$code %% 2 == 1)
  fit <- fit_classifier_density(x, rules = list(~ group == "b" | code %% 2 == 0), cluster = FALSE)
  expect_lt(glance(fit)$normaliser, 0.85)
  draws <- simulate(fit, 10000)
  expect_true(all(draws$group == "b" | draws$code %% 2 == 0))
  share <- mean(x$group == "a")
  expect_near(mean(draws$group == "a"), share, 0.03)
  expect_near(predict(marginal(fit, "group"), data.frame(group = "a")), share, 0.1)
  # Within group "a", the even codes have the mass of the odd ones as well.
  pair <- data.frame(group = c("a", "b"), code = 1e5)
  expect_near(exp(-diff(log_density_of(fit, pair))), 2 * share / (1 - share), 0.45)
})

test_that("a formula without a grid can be given, and has a marginal density", {
  withr::local_seed(2)
  x <- data.frame(a = rnorm(1000), b = rnorm(1000))
  x$c <- x$a + 2 * x$b
  fit <- fit_classifier_density(x)
  variances <- c(a = 1, b = 1, c = 5)
  for (name in names(x)) {
    heights <- predict(marginal(fit, name), stats::setNames(data.frame(0:1), name))
    expect_near(heights / dnorm(0:1, 0, sqrt(variances[[name]])), 1, 0.35)
  }
  height <- predict(marginal(fit, c("a", "c")), data.frame(a = 0, c = 0))
  expect_near(height / (dnorm(0)^2 / 2), 1, 0.3)
  draws <- simulate(fit, 1000, given = list(c = 2))
  expect_equal(draws$a + 2 * draws$b, rep(2, 1000))
  expect_near(colMeans(draws[1:2]), c(0.4, 0.8), 0.2)
})

test_that("the margin of a rounded formula is that of its draws", {
  withr::local_seed(3)
  x <- data.frame(kg = round(rnorm(1000, 75, 12), 1), m = round(rnorm(1000, 1.7, 0.1), 2))
  x$bmi <- round(x$kg / x$m^2, 1)
  fit <- fit_classifier_density(x)
  draws <- simulate(fit, 20000)
  height <- predict(marginal(fit, "bmi"), data.frame(bmi = 26))
  expect_near(height / (mean(abs(draws$bmi - 26) < 0.75) / 1.5), 1, 0.35)
  given <- simulate(fit, 1000, given = list(bmi = 30))
  expect_near(given$kg / given$m^2, 30, 0.0501)
  expect_near(mean(given$m), mean(draws$m[abs(draws$bmi - 30) < 0.55]), 0.02)
})

test_that("a formula whose column is often NA leaves a density of mass 1", {
  withr::local_seed(4)
  x <- data.frame(kg = round(rnorm(1000, 75, 12), 1), m = round(rnorm(1000, 1.7, 0.1), 2))
  x$bmi <- replace(round(x$kg / x$m^2, 1), runif(1000) < 0.2, NA)
  fit <- fit_classifier_density(x)
  grid <- expand.grid(kg = seq(20, 130, 1), m = seq(1.3, 2.1, 0.01))
  mass <- function(bmi) sum(predict(fit, cbind(grid, bmi))) * 0.01
  right <- round(grid$kg / grid$m^2, 1)
  expect_near(c(mass(right), mass(NA)), c(0.8, 0.2), 0.05)
  expect_lt(mass(right + 1), 1e-3)
  draws <- simulate(fit, 2000)
  expect_lt(max(abs(draws$bmi - draws$kg / draws$m^2), na.rm = TRUE), 0.0501)
  expect_near(mean(is.na(draws$bmi)), 0.2, 0.05)
  # A formula's value may not leave the range of its column.
  x <- x[abs(x$kg / x$m^2 - 26) < 8, ]
  expect_near(impute(fit, x)$bmi, x$kg / x$m^2, 0.0501)
})
