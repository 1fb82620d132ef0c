test_that("our learners find the log ratio of a shift, whatever the sample sizes", {
  withr::local_seed(1)
  for_each_simd(function() {
    expect_lt(median(replicate(5, learner_error("logistic", 1000, 4000))), 0.1)
    expect_lt(learner_error("mlp", 3000, 1000), 0.25)
  })
  expect_lt(learner_error("boost", 1000, 4000), 0.35)
  expect_lt(median(replicate(5, learner_error("auto"))), 0.1)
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

test_that("a grid finds the edges of a pure interaction, and leaves out other columns", {
  withr::local_seed(1)
  edges <- c(-0.2, 0.3, 0.1)
  parity <- function(x) sign(x[, 1] - edges[1]) * sign(x[, 3] - edges[2]) * sign(x[, 4] - edges[3])
  x <- normal_table(4000, 5)
  real <- runif(4000) < plogis(2 * parity(x) + 0.7)
  samples <- read_samples(x[real, ], x[!real, ])
  for_each_simd(function() {
    grid <- learn_grid(samples, list(list(rows = samples$rows, columns = 1:4)))[[1]]
    expect_equal(grid$columns, c(1, 3, 4))
    # A hundredth of the rows lie within 0.013 of an edge.
    expect_near(unlist(grid$cuts), edges, 0.03)
    truth <- 2 * parity(x) + 0.7 - qlogis(mean(real))
    expect_lt(median(abs(log_ratios_at(list(grid), x, list(1:4000))[[1]] - truth)), 0.25)
  })
  null <- read_samples(x[1:2000, ], x[-(1:2000), ])
  expect_null(learn_grid(null, list(list(rows = null$rows, columns = 1:4)))[[1]])
})

test_that("a grid puts NA in a bin of its own, and never parts ties", {
  withr::local_seed(1)
  samples <- read_samples(sample(c(NA, 1, 2), 900, TRUE, 3:1), sample(c(NA, 1, 2), 900, TRUE, 1:3))
  grid <- learn_grid(samples, list(list(rows = samples$rows, columns = 1)))[[1]]
  found <- log_ratios_at(list(grid), cbind(c(NA, 1, 2)), list(1:3))[[1]]
  counts <- table(samples$x, samples$y, useNA = "ifany")[c(3, 1, 2), ]
  expect_near(found, log((counts[, 2] + 1) / (counts[, 1] + 1)), 1e-9)
})

test_that("a network reads only the columns that it is given", {
  withr::local_seed(1)
  samples <- read_samples(normal_table(300, 4, 2), normal_table(300, 4))
  features <- design_features(samples$x, samples$rows, samples$schema)
  split <- c(new_split(samples, samples$rows, features), list(columns = c(1, 3)))
  score <- function(x) log_ratios_at(learned, x, list(samples$rows))[[1]]
  learned <- learn_network(samples, list(split))
  expect_identical(score(samples$x), score(samples$x * rep(c(1, NA, 1, 0), each = 600)))
  expect_lt(balanced_loss(score(samples$x), samples$y), 0.45)
})
