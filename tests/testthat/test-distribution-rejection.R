dice <- distribution(
  sampler = function(n) cbind(a = sample(6, n, TRUE), b = sample(6, n, TRUE), u = runif(n)),
  dim = 3, names = c("a", "b", "u")
)

test_that("rejection gives the conditional law", {
  draws <- simulate(dice, 4000, seed = 1, given = ~ a + b == 4 & u < 0.5)
  expect_near(tabulate(draws[, "a"], 4) / 4000, c(1, 1, 1, 0) / 3, 0.03)
  expect_gt(ks.test(draws[, "u"], punif, 0, 0.5)$p.value, 1e-4)
})

test_that("a data frame gets one draw for each row, in order", {
  given <- data.frame(b = rep(c(6, 1, 3), 50), a = rep(1:2, 75))
  draws <- simulate(dice, seed = 1, given = given)
  expect_equal(draws[, c("b", "a")], as.matrix(given))
  expect_false(anyDuplicated(draws[, "u"]) > 0)
  expect_refusal(simulate(dice, 3, given = given), "150 rows.*`nsim` is 3")
  expect_equal(nrow(simulate(dice, given = given[0, ])), 0)
})

test_that("the term that cannot be met is named", {
  unmet <- function(given, pattern) {
    expect_error(simulate(dice, 1, 1, given), pattern, class = "discern_unmet_condition")
  }
  unmet(~ a == 2 & u > 2, "condition `u > 2` cannot")
  unmet(~ a > 5 & a + b < 3, "`a > 5 & a \\+ b < 3`")
  unmet(data.frame(a = c(1, 7)), "`a == 7` of row 2")
})

test_that("draws have the seed that repeats them", {
  p <- gaussian_mixture(cbind(a = 0, b = 1))
  withr::local_seed(1)
  draws <- simulate(p, 3)
  assign(".Random.seed", attr(draws, "seed"), globalenv())
  expect_equal(simulate(p, 3)[1:6], draws[1:6])
  expect_lt(length(capture.output(draws)), 8)
  record <- attr(simulate(fit_mixture(faithful), 2, seed = 7), "seed")
  expect_identical(record, attr(simulate(lm(waiting ~ 1, faithful), seed = 7), "seed"))
})
