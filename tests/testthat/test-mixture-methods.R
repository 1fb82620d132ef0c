test_that("thousands of components give the plain sum, even where most have no weight", {
  means <- seq(-50, 50, length.out = 5000)
  at <- c(-60, -3, 20, 49.9)
  for (weights in list(rep(1, 5000), rep(0:1, c(4500, 500)))) {
    expected <- reference_log_kde(means[weights > 0], at, 0.04)
    for_each_simd(function() {
      expect_equal(predict(gaussian_mixture(means, 0.2, weights), at, "log_density"), expected)
    })
  }
})

test_that("the posterior is Bayes' rule on the values that a row has", {
  covariances <- list(0.5 + diag(3) / 2, diag(1:3) - 0.3)
  p <- gaussian_mixture(rbind(c(a = 0, b = 0, c = 0), 1:3), cov = covariances, weights = 2:1)
  rows <- data.frame(a = c(1, NA, NA, NA, 0, Inf), b = c(1, 2, NA, NA, NA, 0), c = c(0:2, NA, 3, 0))
  expected <- t(apply(rows[-c(4, 6), ], 1, function(row) {
    seen <- !is.na(row)
    prop.table(sapply(1:2, function(j) {
      cov <- covariances[[j]][seen, seen, drop = FALSE]
      p$weights[j] * exp(-mahalanobis(row[seen], p$mean[j, seen], cov) / 2) / sqrt(det(cov))
    }))
  }))
  shares <- predict(p, rows, type = "posterior")
  expect_near(shares[-c(4, 6), ], expected, 1e-12)
  expect_equal(unname(shares[c(4, 6), 1]), c(2 / 3, NA))
  table <- augment(p, rows)
  expect_identical(table$.class, predict(p, rows, type = "class"))
  expect_equal(as.integer(table$.class), 2 - (shares[, 1] > 0.5))
  expect_equal(table$.posterior, apply(shares, 1, max))
  expect_refusal(predict(p, type = "class"), "`newdata`")
  expect_equal(dim(predict(p, rows[0, ], type = "posterior")), c(0, 2))
})

test_that("coef() names every parameter, and only a fit has nobs()", {
  p <- gaussian_mixture(cbind(a = 1, b = 2), cov = matrix(c(4, 1, 1, 1), 2))
  expected <- c(weight.1 = 1, mean.a.1 = 1, mean.b.1 = 2, sd.a.1 = 2, sd.b.1 = 1, cor.a.b.1 = 0.5)
  expect_equal(coef(p), expected)
  expect_equal(mean(gaussian_mixture(c(0, 4), weights = c(3, 1))), 1)
  expect_refusal(nobs(p), "not fitted")
})

test_that("a divergence refuses a damaged mixture", {
  damaged <- gaussian_mixture(0:1, 1:2)
  damaged$sd[1] <- NaN
  expect_refusal(kl_divergence(damaged, gaussian_mixture(0, 1)), "damaged")
})
