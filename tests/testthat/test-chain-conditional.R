draw_fan <- function(rows) {
  x <- data.frame(a = runif(rows, -2, 2), b = rnorm(rows), g = factor(runif(rows) < 0.5))
  x$y <- rnorm(rows, fan_mean(x), fan_sd(x))
  x
}
fan_mean <- function(x) x$a * x$b + (x$g == "TRUE")
fan_sd <- function(x) exp(x$a / 2) / 2
fan <- withr::with_seed(1, fit_classifier_density(y ~ ., data = draw_fan(1500)))

test_that("a conditional density finds an interaction and a changing spread", {
  withr::local_seed(2)
  fresh <- draw_fan(1000)
  exact <- dnorm(fresh$y, fan_mean(fresh), fan_sd(fresh), log = TRUE)
  expect_lt(mean(exact - log_density_of(fan, fresh)), 0.08)
  grid <- data.frame(fresh[1, 1:3], y = seq(-20, 20, by = 0.005), row.names = NULL)
  expect_near(sum(predict(fan, grid)) * 0.005, 1, 0.002)

  some <- fresh[1:100, ]
  ends <- quantile(fan, c(0.05, 0.95), newdata = some[1:3])
  expect_identical(dimnames(ends), list(NULL, c("5%", "95%")))
  expect_near(predict(fan, transform(some, y = ends[, 2]), type = "cdf"), 0.95, 1e-6)
  draws <- simulate(fan, given = fresh)
  expect_equal(draws[1:3], fresh[1:3], ignore_attr = TRUE)
  expect_near(mad((draws$y - fan_mean(fresh)) / fan_sd(fresh)), 1, 0.2)
})

test_that("the response may be a label, and a predictor may be NA", {
  withr::local_seed(3)
  fit <- fit_classifier_density(Species ~ . - Sepal.Width, iris)
  probs <- sapply(levels(iris$Species), function(s) predict(fit, transform(iris, Species = s)))
  expect_near(rowSums(probs), 1, 1e-6)
  expect_gt(mean(max.col(probs) == as.integer(iris$Species)), 0.9)
  fit <- fit_classifier_density(Temp ~ Ozone + Wind, data = airquality)
  expect_true(all(is.finite(log_density_of(fit, airquality))))
  expect_false(anyNA(simulate(fit, given = airquality)$Temp))
})

test_that("a conditional density names what it lacks", {
  expect_refusal(simulate(fan, 1), "`a`, `b` and `g`")
  expect_refusal(simulate(fan, given = list(a = 1, b = 0)), "`g`")
  expect_refusal(quantile(fan, 0.5), "`newdata`")
  expect_refusal(fit_classifier_density(log(dist) ~ speed, data = cars), "log\\(dist\\)")
  expect_refusal(fit_classifier_density(dist ~ mass, data = cars), "`mass`")
  expect_refusal(fit_classifier_density(dist ~ speed), "`data`")
  expect_refusal(fit_classifier_density(mpg ~ wt + hp, mtcars, weights = "wt"), "`wt`")
  expect_refusal(fit_classifier_density(dist ~ speed, transform(cars, dist = NA)), "every row")
  expect_output(print(fan), "Density of y given 3 columns")
})
