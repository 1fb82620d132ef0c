test_that("ties and outliers do not set the bandwidth", {
  clean <- qnorm(ppoints(99))
  for (rule in searching_rules) {
    expect_near(chosen(quakes$mag, rule), 0.09, 0.025)
    expect_equal(chosen(rep(qnorm(ppoints(20)), 5), rule), chosen(qnorm(ppoints(20)), rule))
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

test_that("rounding, fine or coarse or before a logarithm, leaves the bandwidth as it was", {
  x <- withr::with_seed(12, rnorm(400, 10))
  for (digits in 1:3) expect_near(chosen(round(x, digits), "plugin") / chosen(x, "plugin"), 1, 0.03)
  expect_near(chosen(log(round(x, 1)), "plugin") / chosen(log(x), "plugin"), 1, 0.03)
})
