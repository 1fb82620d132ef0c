test_that("the information of normals is found, whatever their margins", {
  withr::local_seed(1)
  x <- rnorm(1500)
  y <- 0.75 * x + sqrt(1 - 0.75^2) * rnorm(1500)
  run <- function(x, y) withr::with_seed(1, mutual_information(x, y))
  found <- run(x, y)
  expect_near(found, -log(1 - 0.75^2) / 2, 3 * attr(found, "se"))
  expect_lt(attr(found, "se"), 0.05)
  expect_identical(run(exp(x), y^3), found)
  expect_output(print(found), "; p = 0.001)", fixed = TRUE)
})

test_that("labels and missing values carry information", {
  withr::local_seed(1)
  label <- sample(c("a", "b"), 600, TRUE)
  value <- ifelse(xor(label == "a", runif(600) < 0.1), NA, rnorm(600))
  truth <- log(2) + 0.1 * log(0.1) + 0.9 * log(0.9)
  expect_near(mutual_information(label, value), truth, 0.12)
})

test_that("weights set the distribution", {
  withr::local_seed(1)
  x <- data.frame(a = sample(0:1, 1000, TRUE))
  y <- sample(0:1, 1000, TRUE)
  x$w <- ifelse(x$a == y, 9, 1)
  found <- mutual_information(x, y, weights = "w")
  expect_near(found, log(2) + 0.1 * log(0.1) + 0.9 * log(0.9), 0.1)
  expect_lt(attr(found, "p.value"), 0.01)
})

test_that("the test keeps its level, for series too, and sees what a correlation cannot", {
  withr::local_seed(1)
  p_value <- function(x, y, ...) independence_p_value(read_joint(x, y, new_sampling(...)))
  expect_lte(sum(replicate(60, p_value(rnorm(30), rexp(30))) <= 0.1), qbinom(0.999, 60, 0.1))
  series <- function() arima.sim(list(ar = 0.9), 400)
  expect_lte(sum(replicate(40, p_value(series(), series())) <= 0.1), qbinom(0.999, 40, 0.1))
  x <- normal_table(200, 2)
  expect_lt(p_value(x, x[, 1] * x[, 2] + rnorm(200)), 0.01)
  expect_lt(p_value(x[, 1], sin(4 * x[, 1]) + rnorm(200, sd = 0.3)), 0.01)
  expect_refusal(mutual_information(1:20, 1:19), "`y` must have 20 rows")
})

test_that("uneven weights do not inflate the information", {
  withr::local_seed(1)
  x <- rnorm(1500)
  y <- 0.7 * x + sqrt(0.51) * rnorm(1500)
  # These weights move the mean and leave the covariance.
  found <- mutual_information(x, y, weights = exp((x + y) / 2))
  expect_near(found, -log(0.51) / 2, min(0.2, 3 * attr(found, "se")))
})

test_that("a dependence that rests on repeats or order names the argument", {
  withr::local_seed(1)
  x <- rnorm(40)
  y <- x + rnorm(40)
  expect_warning(mutual_information(rep(x, 3), rep(y, 3)), "repeats = \"weight\"")
  doubt <- function(x, y) joint_doubt(read_joint(x, y, new_sampling()))
  series <- function() c(arima.sim(list(ar = 0.9), 500))
  expect_match(unlist(replicate(4, doubt(series(), series()))), "serial = TRUE")
  x <- series()
  expect_null(doubt(x, x + rnorm(500)))
  expect_refusal(mutual_information(gaussian_mixture(0), x), "`x` must be a vector")
})
