feature_values <- function(table, at = table) {
  read <- read_table(table, "x")
  features <- plain_features(design_features(read$values, seq_len(nrow(read$values)), read$schema))
  at <- encode_table(at, read$schema, "at")
  core_feature_matrix(features, at, seq_len(nrow(at)))
}

test_that("a normal column becomes itself, standardised", {
  x <- qnorm(ppoints(500), 1e6, 3)
  values <- feature_values(x)
  expect_equal(ncol(values), 1)
  expect_near(values, scale(x), 0.03)
})

test_that("features are bounded, whatever the outliers or the new rows", {
  x <- c(qnorm(ppoints(500)), 1e200)
  expect_lt(max(abs(feature_values(x, c(x, -Inf, Inf, NA)))), 8)
})

test_that("a skewed column gets normal scores too", {
  z <- qnorm(ppoints(1000))
  expect_gt(max(cor(feature_values(exp(2 * z)), z)), 0.99)
})

test_that("labels, point masses and NA get indicators", {
  indicates <- function(x, event) max(abs(cor(feature_values(x), event)))
  labels <- rep(c("a", "b", "c"), 20)
  expect_equal(indicates(labels, labels == "b"), 1)
  x <- c(rep(0, 30), rep(NA, 10), qnorm(ppoints(100)))
  expect_equal(indicates(x, x %in% 0), 1)
  expect_equal(indicates(x, is.na(x)), 1)
})

test_that("what is left of a column that others nearly determine is a feature", {
  withr::local_seed(1)
  x <- normal_table(1000, 3)
  noise <- rnorm(1000, sd = 0.05)
  expect_gt(max(abs(cor(feature_values(cbind(x, total = rowSums(x) + noise)), noise))), 0.99)
  expect_equal(ncol(feature_values(cbind(x, total = rowSums(x)))), 4)
})

test_that("constant columns give no features", {
  expect_equal(ncol(feature_values(data.frame(a = rep(1, 9), b = "x", c = NA))), 0)
})

test_that("shapes are orthonormal, and orthogonal to the column and its square", {
  for (x in list(qnorm(ppoints(4000)), ppoints(4000), qexp(ppoints(4000)))) {
    read <- read_table(x, "x")
    features <- design_features(read$values, 1:4000, read$schema)
    shapes <- select_features(features, features$shape > 0)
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
