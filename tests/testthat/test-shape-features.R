test_that("shapes are orthonormal, and orthogonal to the column and its square", {
  for (x in list(qnorm(ppoints(4000)), ppoints(4000), qexp(ppoints(4000)))) {
    read <- read_table(x, "x")
    shapes <- shape_features(read$values, 1:4000, design_features(read$values, 1:4000, read$schema))
    values <- core_feature_matrix(shapes, read$values, 1:4000)
    expect_near(crossprod(values) / 4000, diag(4), 0.15)
    expect_near(cor(values, cbind(x, x^2)), 0, 0.15)
  }
})

test_that("the logistic learner tells shapes apart whose first three moments agree", {
  withr::local_seed(1)
  real <- cbind(runif(2000, -sqrt(3), sqrt(3)), rnorm(2000))
  result <- discern(real, normal_table(2000, 2), "logistic")
  expect_near(result$estimate[["tv"]], 0.198, 0.04)
})
