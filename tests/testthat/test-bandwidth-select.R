searching_rules <- c("auto", "cv", "lscv", "plugin")

chosen <- function(...) unname(bandwidth(fit_kde(...)))

test_that("rules agree with those of stats", {
  withr::local_seed(1)
  for (x in list(rnorm(300), rexp(80), c(rnorm(3000), rnorm(2000, 3, 0.3)))) {
    expect_equal(chosen(x, "silverman"), bw.nrd0(x))
    expect_equal(chosen(x, "scott"), bw.nrd(x))
    expect_near(chosen(x, "plugin") / bw.SJ(x, nb = 20000, tol = 1e-6), 1, 0.01)
  }
  x <- as.matrix(trees)
  expect_equal(bandwidth(fit_kde(x, "scott"), "covariance"), cov(x) * 31^(-2 / 7))
  expect_equal(
    chosen(x, "silverman", shape = "diagonal"), unname(apply(x, 2, sd)) * (0.8 / 31)^(1 / 7)
  )
})

test_that("cross-validation finds the optimum of the plain criterion, for each shape", {
  withr::local_seed(2)
  x <- matrix(rnorm(240), ncol = 2) %*% chol(diag(0.4, 2) + 0.6) + 3 * rbinom(120, 1, 0.4)
  spread <- apply(x, 2, sd)
  builders <- list(
    scalar = function(theta) diag(spread^2) * exp(2 * theta[1]),
    diagonal = function(theta) diag(exp(2 * theta[1:2])),
    full = function(theta) crossprod(rbind(c(exp(theta[1]), theta[3]), c(0, exp(theta[2]))))
  )
  for (rule in c("cv", "lscv")) {
    for (shape in names(builders)) {
      plain <- function(theta) reference_criterion(x, builders[[shape]](theta), rule)
      best <- optim(c(-1, -1, 0), plain, method = "BFGS", control = list(reltol = 1e-12))$value
      found <- bandwidth(fit_kde(x, rule, shape = shape), "covariance")
      expect_lte(reference_criterion(x, found, rule), best + 1e-6 * abs(best))
    }
  }
})

test_that("the plug-in rule nears the best matrix for normal data", {
  withr::local_seed(3)
  for (p in 2:3) {
    covariance <- diag(0.3, p) + 0.7
    x <- matrix(rnorm(6000 * p), ncol = p) %*% chol(covariance)
    found <- bandwidth(fit_kde(x, "plugin"), "covariance")
    ratios <- eigen(solve(covariance, found))$values / (4 / (p + 2) / 6000)^(2 / (p + 4))
    expect_near(sqrt(ratios), 1.05, 0.15)
  }
})

test_that("the automatic rule follows fine structure that the plug-in rule smooths over", {
  withr::local_seed(4)
  x <- c(rnorm(1000), rnorm(1000, rep(-2:2 / 2, 200), 0.03))
  expect_lt(chosen(x), 0.6 * chosen(x, "plugin"))
  smooth <- qnorm(ppoints(500))
  expect_equal(chosen(smooth), chosen(smooth, "plugin"), tolerance = 0.03)
})

test_that("ties and outliers do not set the bandwidth", {
  clean <- qnorm(ppoints(99))
  for (rule in searching_rules) {
    expect_near(chosen(quakes$mag, rule), 0.09, 0.025)
    expect_near(chosen(rep(qnorm(ppoints(20)), 5), rule), 0.5, 0.15)
    expect_near(chosen(c(clean, 1e5), rule) / chosen(clean, rule), 1, 0.05)
    expect_near(chosen(c(clean, 1e300), rule) / chosen(clean, rule), 1, 0.05)
  }
  for (rule in names(bandwidth_rules)) expect_gt(chosen(c(rep(0, 9), 1, 4), rule), 0.1)
})

test_that("copies of a row count once, and a point mass does not collapse its column", {
  withr::local_seed(5)
  x <- matrix(rnorm(900), ncol = 3)
  rounded <- as.matrix(quakes[1:300, 1:3])
  cost <- cbind(c(rep(0, 225), rexp(75)), x[, 1:2])
  for (rule in searching_rules) {
    expect_equal(chosen(rep(x[, 1], 4), rule), chosen(x[, 1], rule), tolerance = 0.02)
    expect_equal(chosen(rbind(x, x), rule), chosen(x, rule), tolerance = 0.02)
    expect_equal(chosen(rbind(rounded, rounded), rule), chosen(rounded, rule), tolerance = 0.1)
    expect_gt(chosen(cost, rule)[1], 0.03)
  }
})

test_that("constant columns are refused, and dependent ones get a diagonal matrix", {
  a <- qnorm(ppoints(60))
  wide <- withr::with_seed(6, matrix(rnorm(40), 5))
  for (rule in names(bandwidth_rules)) {
    expect_refusal(fit_kde(cbind(a = 1:3, b = c(0.1 + 0.2, 0.3, 0.3)), rule), "column `b`")
    expect_refusal(fit_kde(1, rule), "at least 2 rows")
    for (x in list(cbind(a, b = 3 * a), wide)) {
      fit <- fit_kde(x, rule)
      expect_identical(fit$shape, "diagonal")
      expect_true(all(is.finite(log_kde(fit, x + 0.1))))
    }
    expect_refusal(fit_kde(cbind(a, b = 3 * a), rule, shape = "full"), "determine column `b`")
    expect_refusal(fit_kde(wide, rule, shape = "full"), "5 distinct rows for 8 columns")
  }
  expect_refusal(fit_kde(matrix(1:220, 20), "plugin"), "11 columns; the limit is 10")
})

test_that("units, row order and threads do not change the fit", {
  withr::local_seed(7)
  state <- .Random.seed
  for (x in list(as.matrix(faithful), as.matrix(quakes[1:300, c(1, 3, 4)]), matrix(precip))) {
    scale <- c(1e-6, 1e9, 1)[seq_len(ncol(x))]
    scaled <- x * rep(scale, each = nrow(x))
    for (rule in names(bandwidth_rules)) {
      expected <- log_kde(fit_kde(x, rule), x)
      expect_near(log_kde(fit_kde(scaled, rule), scaled) + sum(log(scale)), expected, 1e-6)
      expect_near(log_kde(fit_kde(x + 1e9, rule), x + 1e9), expected, 1e-3)
      expect_equal(chosen(x[rev(seq_len(nrow(x))), ], rule), chosen(x, rule))
    }
  }
  expect_identical(.Random.seed, state)
  expect_same_on_any_threads(function() fit_kde(quakes))
  expect_same_on_any_threads(function() fit_kde(quakes[1:2]))
})

test_that("rules follow the weights", {
  withr::local_seed(8)
  x <- c(rnorm(400), rnorm(400, 0, 20))
  for (rule in names(bandwidth_rules)) {
    weighted <- chosen(x, rule, weights = rep(c(1, 1e-9), each = 400))
    expect_near(weighted / chosen(x[1:400], rule), 1, 0.03)
    expect_gt(chosen(1:2, rule, weights = c(1, 1e-30)), 0.01)
  }
})

test_that("a million rows get the bandwidth that theory gives", {
  x <- withr::with_seed(9, rnorm(1e6))
  for (rule in c("auto", "cv", "lscv")) expect_near(log(chosen(x, rule) / 0.067), 0, 0.2)
})

test_that("samples too large to pair get the bandwidth that theory gives", {
  withr::local_seed(10)
  expect_near(chosen(matrix(rnorm(4e4), ncol = 2)) / 2e4^(-1 / 6), 1, 0.1)
  x <- matrix(rnorm(24000), ncol = 3)
  expect_near(chosen(x, "cv", shape = "scalar") / (0.8 / 8000)^(1 / 7), 1.15, 0.2)
})

test_that("heaps at round numbers are not taken for fine structure", {
  x <- withr::with_seed(11, rnorm(3000, 500, 150))
  heaped <- ifelse(seq_along(x) %% 2 == 0, round(x / 20) * 20, round(x))
  expect_near(chosen(heaped) / chosen(x), 1, 0.3)
})

test_that("rounding, fine or coarse or before a logarithm, leaves the bandwidth as it was", {
  x <- withr::with_seed(12, rnorm(400, 10))
  for (digits in 1:3) expect_near(chosen(round(x, digits), "plugin") / chosen(x, "plugin"), 1, 0.03)
  expect_near(chosen(log(round(x, 1)), "plugin") / chosen(log(x), "plugin"), 1, 0.03)
})

test_that("clusters far apart get the bandwidth that each would get alone", {
  withr::local_seed(13)
  for (p in 1:3) {
    for (far in c(20, 100)) {
      x <- matrix(rnorm(200 * p), 200)
      shift <- 1e5 * (1:200 <= far)
      along_one <- x + outer(shift, 1:p == 1)
      for (data in list(along_one, round(along_one, 1), x + shift)) {
        widths <- sqrt(eigen(bandwidth(fit_kde(data), "covariance"))$values)
        expect_near(log(widths / reference_factor(p, 200 - far)), 0, log(3))
      }
    }
  }
  pooled <- cbind(rnorm(20000) + c(0, 1e5), rnorm(20000))
  expect_near(log(chosen(pooled) / reference_factor(2, 10000)), 0, log(2))
})

test_that("a flat density between bounds is not drawn in stripes", {
  withr::local_seed(14)
  narrowest <- replicate(10, min(chosen(matrix(runif(600), ncol = 2), bounds = c(0, 1))))
  expect_gt(median(narrowest), 0.1)
})
