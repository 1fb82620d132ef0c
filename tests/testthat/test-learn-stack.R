test_that("the core's logistic regression agrees with glm() on every instruction set", {
  withr::local_seed(1)
  design <- normal_table(2101, 9)
  y <- rbinom(2101, 1, plogis(design %*% seq(-1, 1, length.out = 9) - 0.5))
  weights <- sample(3, 2101, TRUE)
  reference <- glm(y ~ design[, 6:9], binomial, weights = weights)
  expected <- c(coef(reference)[1], double(5), coef(reference)[-1])
  least_z <- min(coef(summary(reference))[-1, "z value"])
  fit <- function(least_z) {
    core_nonnegative_regression(design, y, weights, list(ridge = 1e-9, least_z = least_z))
  }
  for_each_simd(function() {
    expect_near(fit(least_z - 0.02), expected, 1e-3)
    expect_equal(sum(fit(least_z + 0.02)[-1] > 0), 3)
    expect_near(core_log_losses(predict(reference), y, weights), deviance(reference) / 2, 1e-8)
  })
})

shifted_scores <- function(rows = 3000) {
  y <- rep(1:0, each = rows)
  list(y = y, truth = rnorm(2 * rows, y) - 0.5)
}

test_that("noise gets no weight, and a calibrated member is left as it is", {
  withr::local_seed(1)
  data <- shifted_scores()
  noise <- rnorm(6000)
  expect_equal(fit_stack(cbind(noise, -data$truth), data$y)$weights, c(0, 0))
  stack <- c(fit_stack(cbind(data$truth, noise), data$y))
  expect_equal(stack, list(weights = c(1, 0), intercept = 0))
  expect_gt(sum(fit_stack(cbind(noise, -data$truth), data$y, eager = TRUE)$weights), 0)
})

test_that("scaled, split and bent scores are all calibrated", {
  withr::local_seed(1)
  data <- shifted_scores()
  error <- function(scores) {
    root_mean_square(plogis(stack_scores(fit_stack(scores, data$y), scores)) - plogis(data$truth))
  }
  noise <- rnorm(6000)
  expect_lt(error(cbind(5 * data$truth + 2)), 0.015)
  expect_lt(error(cbind(data$truth + noise, data$truth - noise)), 0.02)
  expect_lt(error(cbind(data$truth^3)), 0.03)
})

test_that("the balanced loss ignores the sizes of the classes", {
  expect_equal(balanced_loss(rep(log(3), 10), rep(1:0, c(1, 9))), -(log(0.75) + log(0.25)) / 2)
})
