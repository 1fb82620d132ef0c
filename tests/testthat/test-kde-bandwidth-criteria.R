test_that("the curve holds the plain criteria, with weights, on every instruction set", {
  withr::local_seed(1)
  for (p in c(1, 3, 11)) {
    x <- matrix(rnorm(70 * p, sd = 3), ncol = p)
    weights <- runif(70)
    covariance <- random_covariance(p)
    fit <- fit_kde(x, covariance, weights = weights)
    for_each_simd(function() {
      expected <- vapply(c(0.5, 2), function(factor) {
        reference_criterion(x, covariance * factor^2, "cv", weights)
      }, 0)
      expect_equal(bandwidth_curve(fit, "cv", c(0.5, 2))$value, expected)
      curve <- bandwidth_curve(fit_kde(x, covariance), "lscv", 1)
      expect_equal(curve$value, reference_criterion(x, covariance, "lscv"))
    })
  }
  expect_refusal(bandwidth_curve(fit, "aic"), "`criterion`")
  expect_refusal(bandwidth_curve(fit, factors = -1), "`factors`")
})

test_that("slopes match finite differences", {
  withr::local_seed(2)
  x <- matrix(rexp(180), ncol = 3)
  sample <- search_sample(x, prop.table(runif(60)), cbind(c(0, 0, -Inf), Inf))
  root <- chol(random_covariance(3)) / 2
  direction <- matrix(rnorm(9), 3) * upper.tri(root, diag = TRUE)
  for_each_simd(function() {
    pairs <- new_pairs(sample, root)
    criteria <- list(
      likelihood_criterion(pairs), squared_error_criterion(pairs),
      asymptotic_error_criterion(pilot_moments(sample, 2 * root), 2 * root, 60)
    )
    for (criterion in criteria) {
      moved <- function(step) criterion((diag(3) + step * direction) %*% root)$value
      slope <- sum(criterion(root, gradient = TRUE)$slope * direction)
      expect_equal(slope, (moved(1e-5) - moved(-1e-5)) / 2e-5, tolerance = 1e-6)
    }
  })
})

test_that("slopes are right for many rows and columns, with a diagonal kernel too", {
  withr::local_seed(3)
  sample <- search_sample(matrix(rnorm(805 * 13), 805))
  direction <- rnorm(13)
  for (root in list(runif(13, 0.5, 1), chol(random_covariance(13)))) {
    for_each_simd(function() {
      criterion <- likelihood_criterion(thin_pairs(new_pairs(sample, root), 301))
      moved <- function(step) criterion((1 + step * direction) * root)$value
      slope <- sum(root_diagonal(criterion(root, gradient = TRUE)$slope) * direction)
      expect_equal(slope, (moved(1e-5) - moved(-1e-5)) / 2e-5, tolerance = 1e-6)
    })
  }
})
