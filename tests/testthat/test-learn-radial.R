test_that("heavy joint tails are found from the distance to the centre", {
  withr::local_seed(1)
  mixing <- chol(0.7^abs(outer(1:12, 1:12, "-")))
  real <- normal_table(1500, 12) / sqrt(rchisq(1500, 5) / 5)
  result <- discern(real %*% mixing, normal_table(1500, 12) %*% mixing)
  # The squared radii are 12 F(12, 5) and chi-square.
  tv <- integrate(function(r) pmax(dchisq(r, 12) - df(r / 12, 12, 5) / 12, 0), 0, 60)$value
  expect_near(result$estimate[["tv"]], tv, 0.04)
  expect_gt(with(tidy(result$discriminator), weight[learner == "logistic_radial"]), 0.5)

  broken <- result$discriminator
  broken$model$members$logistic_radial[[1]]$whitening <- diag(3)
  expect_refusal(predict(broken, diag(12)), "damaged")
})

test_that("radii are Mahalanobis distances on every instruction set", {
  withr::local_seed(1)
  x <- normal_table(301, 3)
  features <- plain_features(design_features(x, 1:301, numeric_schema(3)))
  covariance <- 0.5 + diag(3)
  model <- list(kind = "radial", features = features, whitening = solve(chol(covariance)))
  expected <- sqrt(mahalanobis(core_feature_matrix(features, x, 1:301), FALSE, covariance))
  for_each_simd(function() {
    expect_near(log_ratios_at(list(model), x, list(1:301))[[1]], expected, 1e-12)
  })
})

test_that("the axis is the direction in which the spreads differ, with its sign", {
  withr::local_seed(1)
  rotation <- qr.Q(qr(normal_table(6, 6)))
  real <- normal_table(2000, 6) %*% (c(2, rep(1, 5)) * rotation)
  samples <- read_samples(real, unname(normal_table(2000, 6)))
  features <- design_features(samples$x, samples$rows, samples$schema)
  frame <- radial_frame(samples, list(rows = samples$rows, features = features, axis = TRUE))
  found <- log_ratios_at(list(frame), real, list(1:2000))[[1]]
  expect_gt(abs(cor(found, real %*% rotation[1, ])), 0.99)
})
