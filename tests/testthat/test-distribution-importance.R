# a is gamma(3), and b is normal about a.
ridge <- distribution(
  function(x) dgamma(x[, "a"], 3, log = TRUE) + dnorm(x[, "b"], x[, "a"], log = TRUE),
  function(n) {
    a <- rgamma(n, 3)
    cbind(a, b = rnorm(n, a))
  },
  dim = 2, names = c("a", "b"), support = list(c(0, Inf), c(-Inf, Inf))
)

test_that("a margin without a closed form is found by importance sampling", {
  margin <- marginal(ridge, "a")
  expect_near(predict(margin, c(0.5, 2, 8)) / dgamma(c(0.5, 2, 8), 3), 1, 0.05)
  expect_equal(predict(margin, c(-1, 2, NA)), c(0, predict(margin, 2), NA))
  expect_output(print(margin), "Monte Carlo")
})

test_that("so is a conditional, and draws given a number", {
  slice <- conditional(ridge, list(a = 4))
  expect_near(predict(slice, 3:5) / dnorm(3:5, 4), 1, 0.05)
  draws <- simulate(ridge, seed = 1, given = data.frame(a = rep(c(1, 5), 1000)))
  expect_near(quantile(draws[, "b"] - draws[, "a"], 1:3 / 4), qnorm(1:3 / 4), 0.16)
  expect_error(conditional(ridge, list(a = -1)), "`a == -1`", class = "discern_unmet_condition")
})
