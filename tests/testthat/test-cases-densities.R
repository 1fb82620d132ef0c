# Inputs on which density tools go wrong, put to every fit that has a density. Those that need a
# bandwidth, weights or bounds apply to fit_kde() alone, and are in its own tests.

fitters <- list(
  fit_kde = fit_kde, fit_mixture = fit_mixture, fit_classifier_density = fit_classifier_density
)
log_at <- function(fit, x) predict(fit, x, type = "log_density")

for (name in names(fitters)) {
  fit <- function(x) withr::with_seed(1, fitters[[name]](x))

  test_that(paste0(name, "() barely notices a far outlier"), {
    x <- qnorm(ppoints(99))
    expect_near(predict(fit(c(x, 1e5)), c(-1, 0, 1)), predict(fit(x), c(-1, 0, 1)), 0.04)
  })

  test_that(paste0(name, "() has log densities where densities underflow or overflow"), {
    far <- log_at(fit(qnorm(ppoints(50))), c(50, 1e3, 1e6))
    expect_true(all(is.finite(far) & diff(c(0, far)) < 0))
    x <- withr::with_seed(1, matrix(rnorm(12000, sd = 0.01), 30))
    wide <- log_at(fit(x), matrix(0, 1, 400))
    expect_gt(wide, log(.Machine$double.xmax))
    # Kernels as wide as the gap between two rows lose log(2) / 2 + 1 / 4 for each column.
    expect_near(wide / 400, dnorm(0, sd = 0.01, log = TRUE), 0.65)
  })

  test_that(paste0(name, "() keeps its digits on a large scale"), {
    x <- qnorm(ppoints(50))
    expect_equal(1e5 * predict(fit(1e5 * x), 3e5), predict(fit(x), 3), tolerance = 1e-4)
  })

  test_that(paste0(name, "() puts no spike on rounded or repeated values"), {
    tenths <- seq(4.2, 5.2, by = 0.1)
    rounded <- fit(quakes$mag)
    expect_near(log_at(rounded, tenths), log_at(rounded, tenths + 0.05), 0.35)
    values <- qnorm(ppoints(20))
    repeated <- fit(rep(values, 5))
    expect_near(log_at(repeated, values[5:15]), log_at(repeated, values[5:15] + 0.06), 0.2)
  })

  test_that(paste0(name, "() fits a column whose IQR is 0"), {
    fitted <- fit(c(rep(0, 9), 1, 4))
    expect_true(all(is.finite(log_at(fitted, c(0, 0.5, 1, 4)))))
    expect_gt(diff(predict(fitted, c(-1, 5), type = "cdf")), 0.8)
  })

  test_that(paste0(name, "() takes rounding error for a constant, and names the column"), {
    x <- data.frame(a = c(1, 4, 2, 8, 5, 7), level = c(0.1 + 0.2, 0.3, 0.3))
    if (name == "fit_classifier_density") {
      expect_near(simulate(fit(x), 100)$level, 0.3, 1e-15)
    } else {
      expect_refusal(fit(x), "constant.*`level`|`level`.*constant")
    }
  })

  test_that(paste0(name, "() fits collinear columns, and fewer rows than columns"), {
    a <- qnorm(ppoints(60))
    for (x in list(cbind(a, b = 3 * a), withr::with_seed(1, matrix(rnorm(72), 6)))) {
      fitted <- fit(x)
      expect_true(all(is.finite(log_at(fitted, rbind(x, x + 0.01, simulate(fitted, 50))))))
    }
  })

  test_that(paste0(name, "() changes with units by the Jacobian alone"), {
    x <- withr::with_seed(2, cbind(rnorm(150), rexp(150)) %*% rbind(c(1, 0.5), 0:1))
    expected <- log_at(fit(x), x)
    scaled <- t(t(x) * c(1e-6, 1e9))
    expect_near(log_at(fit(scaled), scaled) + log(1e3), expected, 1e-3)
    expect_near(log_at(fit(x + 1e9), x + 1e9), expected, 0.01)
  })

  test_that(paste0(name, "() matches the columns of newdata by name"), {
    fitted <- fit(trees)
    expected <- predict(fitted, trees)
    expect_identical(predict(fitted, cbind(note = "x", rev(trees))), expected)
    expect_equal(predict(fitted, trees[7, ]), expected[7])
    expect_refusal(predict(fitted, trees[-2]), "`Height`")
  })

  test_that(paste0(name, "() fits a million rows"), {
    at <- c(-2, 0, 1)
    expect_near(predict(fit(withr::with_seed(3, rnorm(1e6))), at), dnorm(at), 0.005)
  })
}

test_that("given distributions and discriminators match the columns of newdata by name", {
  x <- data.frame(a = c(0.5, 2, -1), b = c(3, 1, 0))
  p <- gaussian_mixture(cbind(a = 0, b = 2))
  q <- distribution(function(x) dnorm(x[, 1], 1, log = TRUE) + dlogis(x[, 2], log = TRUE),
                    dim = 2, names = c("a", "b"))
  rows <- simulate(p, 50, seed = 1)
  fits <- withr::with_seed(1, list(
    p, q, optimal_discriminator(p, q), fit_discriminator(rows, rows + 1),
    quick_gan(rows, 5)$discriminator
  ))
  for (fit in fits) {
    expect_identical(predict(fit, cbind(note = "x", rev(x))), predict(fit, x))
    expect_refusal(predict(fit, x["a"]), "`b`")
  }
})
