test_that("a log density alone gives the CDF and quantiles", {
  cases <- list(
    list("gamma", 3), list("gamma", 0.4), list("cauchy"), list("norm", 1e6), list("norm", 0, 1e-30),
    list("norm", 0, 1e30), list("unif", 0.3, 2), list("lnorm", 0, 3), list("beta", 0.5, 0.5)
  )
  probs <- c(0.001, 0.3, 0.999)
  for (case in cases) {
    p <- do.call(named_distribution, case)
    exact <- function(prefix, x) do.call(paste0(prefix, case[[1]]), c(list(x), case[-1]))
    expect_near(predict(p, exact("q", probs), type = "cdf"), probs, 1e-7)
    expect_near(exact("p", quantile(p, probs)), probs, 1e-7)
  }
})

test_that("draws come from the sampler, the CDF or the density", {
  given <- list(distribution(sampler = rexp), distribution(cdf = pexp), named_distribution("exp"))
  for (p in given) {
    expect_gt(ks.test(simulate(p, 1000, seed = 1), "pexp")$p.value, 0.001)
  }
})

test_that("the user's functions are called only inside the support, with named columns", {
  p <- distribution(function(x) log(2 * x), cdf = function(x) x^2, support = 0:1)
  expect_equal(predict(p, c(-1, 0.5, 2)), c(0, 1, 0))
  expect_equal(predict(p, c(-1, 0.5, 2), type = "cdf"), c(0, 0.25, 1))
  expect_equal(quantile(p, c(0, 0.25, 1), names = FALSE), c(0, 0.5, 1))
  q <- distribution(
    function(x) -x[, "a"], dim = 2, support = list(c(0, Inf), 0:1), names = c("a", "b")
  )
  expect_equal(predict(q, data.frame(b = c(0.5, 2), a = 3)), c(exp(-3), 0))
})

test_that("missing and faulty functions are refused by name", {
  expect_refusal(distribution(), "at least one")
  expect_refusal(distribution("dnorm"), "`log_density`")
  expect_refusal(distribution(dnorm, support = 1:0), "`support`")
  expect_refusal(distribution(dnorm, cdf = pnorm, dim = 2), "`cdf`")
  expect_refusal(predict(distribution(sampler = rnorm), 0), "no density")
  expect_refusal(predict(distribution(function(x) 0), 1:2), "each of the 2 points")
  expect_refusal(predict(distribution(function(x) x * NaN), 1), "NaN at 1")
  expect_refusal(simulate(distribution(sampler = function(n) 1), 2), "2 draws")
  expect_refusal(simulate(distribution(rowSums, dim = 2)), "`sampler`")
  expect_refusal(quantile(distribution(function(x) -x^2 / 2)), "integrate to 1.*2.51")
  expect_refusal(quantile(distribution(dnorm)), "integrate to 1")
})

test_that("a user's distribution describes and draws itself", {
  p <- named_distribution("exp", support = c(0, Inf))
  expect_output(print(summary(p)), "log_density.*0 to Inf")
  expect_clean_plot(plot(p))
})
