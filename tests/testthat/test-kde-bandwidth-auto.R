test_that("the automatic rule follows fine structure that the plug-in rule smooths over", {
  withr::local_seed(4)
  x <- c(rnorm(1000), rnorm(1000, rep(-2:2 / 2, 200), 0.03))
  expect_lt(chosen(x), 0.6 * chosen(x, "plugin"))
  smooth <- qnorm(ppoints(500))
  expect_equal(chosen(smooth), chosen(smooth, "plugin"), tolerance = 0.03)
})

test_that("heaps at round numbers are not taken for fine structure", {
  x <- withr::with_seed(11, rnorm(3000, 500, 150))
  heaped <- ifelse(seq_along(x) %% 2 == 0, round(x / 20) * 20, round(x))
  expect_near(chosen(heaped) / chosen(x), 1, 0.3)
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
