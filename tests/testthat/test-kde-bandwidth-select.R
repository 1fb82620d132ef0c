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
      # Only a column that is never negative has the natural bound 0.
      below <- log_kde(fit_kde(x - 1e3, rule), x - 1e3)
      expect_near(log_kde(fit_kde(x + 1e9, rule), x + 1e9), below, 1e-3)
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
