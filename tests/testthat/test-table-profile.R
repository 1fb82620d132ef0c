margin_draws <- function(x, ..., n = 1e5) {
  profile <- profile_column(x, ...)
  knots <- profile$margin
  snap_values(approx(knots$prob, knots$value, ppoints(n), ties = "ordered")$y, profile$grid)
}

test_that("a grid is the coarsest that holds the values, in any units", {
  withr::local_seed(1)
  step <- function(x) profile_column(x)$grid[["step"]]
  expect_equal(step(round(rnorm(300), 2)), 0.01)
  expect_equal(step(5 * rpois(300, 30) + 2), 5)
  expect_equal(step(1.6e9 + round(runif(200, 0, 1e6), 3)), 0.001)
  expect_equal(step(round(rnorm(300), 1) / 2.54), 0.1 / 2.54)
  expect_equal(step(c(round(rnorm(3000, 0, 20), 1), pi, exp(1))), 0.1)
  expect_identical(c(step(rnorm(200)), step(rnorm(200) * 1e30), step(c(7, 7))), c(0, 0, 0))
})

test_that("values that differ by rounding error alone are one value", {
  withr::local_seed(1)
  x <- sample(9, 500, TRUE) / 10 + sample(9, 500, TRUE) / 10
  expect_equal(profile_column(x), profile_column(round(x, 1)))
})

test_that("point masses are values that recur beyond chance, by unit, with shares by weight", {
  withr::local_seed(2)
  x <- c(rep(0, 300), rexp(700), NA, Inf)
  expect_equal(profile_column(x)$masses, list(value = 0, share = 0.3))
  expect_equal(profile_column(x, weights = 1 + 2 * x %in% 0)$masses$share, 900 / 1600)
  expect_length(profile_column(rep(rnorm(100), 5), units = rep(1:100, 5))$masses$value, 0)
  heaped <- profile_column(c(round(rnorm(2000, 50, 15)), rep(40, 150), rep(-999, 9)))
  expect_true(all(c(-999, 40) %in% heaped$masses$value))
  expect_lt(length(heaped$masses$value), 5)
  expect_true(profile_column(sample(c(1, 2, 5, 99), 200, TRUE))$coded)
  expect_false(profile_column(round(rnorm(2000, 50, 15)))$coded)
})

test_that("bounds are natural ones", {
  withr::local_seed(3)
  bounds <- function(x) profile_column(x)$bounds
  expect_identical(bounds(rnorm(100)), c(-Inf, Inf))
  expect_identical(bounds(rexp(500, 30)), c(0, Inf))
  expect_identical(bounds(rbeta(500, 2, 0.6)), c(0, 1))
  expect_identical(bounds(pmin(round(rnorm(500, 80, 15)), 100)), c(0, 100))
})

test_that("a margin follows the data's distribution, gaps and weights included", {
  withr::local_seed(4)
  x <- c(rnorm(1000), rnorm(1000, 50), rep(-999, 200))
  draws <- margin_draws(x)
  expect_near(ecdf(draws)(x), ecdf(x)(x), 0.02)
  expect_lt(mean(draws > 5 & draws < 45), 0.003)
  expect_false(any(draws > -999 & draws < -10))
  expect_false(any(x[1:2000] %in% profile_column(x)$margin$value))
  expect_near(mean(margin_draws(x, weights = 1 + (x > 25)) > 25), 2000 / 3200, 0.005)
  expect_near(sd(margin_draws(50 + sin(1:13), min_count = 3)), 0.7, 0.06)
})

test_that("any column has a margin that rises from 0 to 1 within its range", {
  withr::local_seed(5)
  for (run in 1:200) {
    n <- sample(c(1:12, 40, 300), 1)
    x <- round(rt(n, sample(5, 1)), sample(c(0, 1, 15), 1))
    x[runif(n) < runif(1)^3] <- sample(c(0, -99, 0.3), 1)
    units <- if (run %% 2 == 0) number_groups(sample(n, n, TRUE))
    profile <- profile_column(x, units = units, min_count = sample(c(1, 3), 1))
    rises <- !is.unsorted(profile$margin$prob) && !is.unsorted(profile$margin$value)
    ends <- margin_ends(profile)
    expect_true(rises && identical(range(profile$margin$prob), c(0, 1)) && all(
      ends >= min(x) - 1e-9, ends <= max(x) + 1e-9
    ))
  }
})

test_that("equal rows are repeats only where chance cannot explain them", {
  withr::local_seed(6)
  repeats <- function(x) {
    table <- read_table(x, "x")
    sum(find_repeats(table$values, table$schema) != seq_len(NROW(x)))
  }
  rows <- sample(300, 600, TRUE)
  copies <- sum(duplicated(rows))
  expect_identical(repeats(rnorm(300)[rows]), copies)
  expect_identical(repeats(quakes[rows, ]), copies)
  expect_identical(repeats(matrix(runif(18000) < 0.5, 300)[rows, ]), copies)
  expect_identical(repeats(rep(rnorm(50), 20)), 950L)
  by_chance <- list(
    round(rnorm(2000), 2), sample(20000, 1000, TRUE), rpois(500, 3), c(rep(0, 400), rexp(600)),
    matrix(runif(16000) < rbeta(2000, 0.5, 0.5), 2000), round(matrix(rnorm(6000), 3000), 1)
  )
  expect_lt(max(vapply(by_chance, repeats, 0L)), 3)
})

test_that("a unit stays in one fold, and folds get equally many", {
  units <- rep(1:20, 1:20)
  folds <- withr::with_seed(7, deal_units(units, 5))
  expect_identical(tabulate(unique(cbind(units, folds))[, 2]), rep(4L, 5))
})

test_that("weights and clusters are read by name or by value", {
  x <- data.frame(a = 1:4, w = c(2, 0, 4, 6), id = c("p", "q", "r", "p"))
  named <- read_design(x, "w", "id")
  expect_equal(named$x$a, c(1, 3, 4))
  expect_named(named$x, "a")
  expect_equal(named[c("weights", "cluster")], list(weights = 1:3 / 2, cluster = c(1, 2, 1)))
  expect_equal(read_design(x["a"], x$w, x$id), named)
  expect_null(read_design(x, rep(7, 4))$weights)
  for (bad in list(c(1, NA, 1, 1), -x$w, 0 * x$w, 1:3, "weight", x$id)) {
    expect_error(read_design(x, bad), "`weights`", class = "discern_error")
  }
  expect_error(read_design(x, cluster = c(1, NA, 2, 2)), "`cluster`", class = "discern_error")
})
