learner_error <- function(classifier, rows = 1500, fake_rows = rows) {
  d <- fit_discriminator(normal_table(rows, 3, 1), normal_table(fake_rows, 3), classifier)
  at <- normal_table(1000, 3, 0.5)
  root_mean_square(predict(d, at, type = "log_ratio") - (at[, 1] - 0.5))
}

test_that("our learners find the log ratio of a shift, whatever the sample sizes", {
  withr::local_seed(1)
  for_each_simd(function() {
    expect_lt(learner_error("logistic", 1000, 4000), 0.12)
    expect_lt(learner_error("mlp", 3000, 1000), 0.25)
  })
  expect_lt(learner_error("boost", 1000, 4000), 0.35)
  expect_lt(learner_error("auto"), 0.12)
})

test_that("the logistic learner picks the square and pair terms of two normals", {
  withr::local_seed(1)
  covariance <- matrix(c(1, 0.6, 0.6, 1), 2)
  real <- normal_table(4000, 8)
  real[, 3:4] <- real[, 3:4] %*% chol(covariance)
  d <- fit_discriminator(real, normal_table(4000, 8), "logistic")
  model <- d$model$members$logistic[[1]]
  expect_setequal(model$columns, 3:4)
  u <- real[, 3:4]
  truth <- (rowSums(u^2) - mahalanobis(u, c(0, 0), covariance) - log(det(covariance))) / 2
  expect_lt(root_mean_square(predict(d, real, type = "log_ratio") - truth), 0.1)
})

test_that("faint differences in many columns are pooled", {
  withr::local_seed(1)
  result <- discern(normal_table(1000, 60) + 0.12, normal_table(1000, 60), "logistic")
  # Estimating 60 means from 800 rows a side costs about 0.03.
  expect_near(result$estimate[["tv"]], 2 * pnorm(0.06 * sqrt(60)) - 1, 0.07)
})

test_that("the screen finds a pair that no column and no product shows", {
  withr::local_seed(1)
  board <- function(x) 1 + 0.8 * (-1)^rowSums(floor(4 * pnorm(x[, c(2, 7)])))
  samples <- read_samples(tilted_table(1000, 8, board), normal_table(1000, 8))
  expect_equal(screen_columns(samples, list(rows = samples$rows), NULL), c(2, 7))
})

test_that("a network reads only the columns that it is given", {
  withr::local_seed(1)
  samples <- read_samples(normal_table(300, 4, 2), normal_table(300, 4))
  features <- design_features(samples$x, samples$rows, samples$schema)
  split <- new_split(samples, samples$rows)
  model <- learn_network(samples, list(split), features, list(c(1, 3)))[[1]]
  score <- function(x) model_log_ratio(model, x, samples$rows, new_job(""))
  expect_identical(score(samples$x), score(samples$x * rep(c(1, NA, 1, 0), each = 600)))
  expect_lt(balanced_loss(score(samples$x), samples$y), 0.45)
})

test_that("glmnet and ranger work as learners, on mixed tables too", {
  skip_if_not_installed("glmnet")
  skip_if_not_installed("ranger")
  withr::local_seed(1)
  expect_lt(learner_error("lasso", 500, 1500), 0.25)
  expect_lt(learner_error("forest", 250, 500), 0.7)
  for (name in c("lasso", "forest")) {
    result <- discern(mixed_table(80, 0.8), mixed_table(80), name)
    expect_equal(result$importance$variable[1], "amount")
    expect_no_difference(discern(rep(1, 20), rep(1, 20), name))
  }
})
