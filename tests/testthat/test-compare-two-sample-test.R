test_that("false alarms are no more common than the level", {
  withr::local_seed(1)
  p_values <- replicate(100, discern(mixed_table(20), mixed_table(30), "logistic")$p.value)
  for (level in c(0.05, 0.2)) {
    expect_lte(sum(p_values <= level), qbinom(0.99, 100, level))
  }
})

test_that("a classifier that learns its rows by heart cannot cheat", {
  nearest <- classifier(
    function(x, y, weights) list(x = x$x, y = y),
    function(model, x) model$y[max.col(-abs(outer(x$x, model$x, "-")))]
  )
  withr::local_seed(1)
  results <- replicate(100, unlist(glance(discern(rnorm(20), rnorm(20), nearest))[6:7]))
  expect_lte(sum(results["p.value", ] <= 0.05), qbinom(0.99, 100, 0.05))
  expect_lte(sum(results["conf.low", ] > 0), qbinom(0.99, 100, 0.05))
})

test_that("a faint shift is found with nearly the power of a t test", {
  withr::local_seed(1)
  # The means are exactly 4.2 standard errors apart.
  real <- scale(normal_table(200, 10)) + rep(c(0.42, double(9)), each = 200)
  result <- discern(real, scale(normal_table(200, 10)))
  expect_lt(result$p.value, 0.02)
  expect_equal(result$importance$variable[1], "x1")
})

test_that("columns that are all a little higher, or all a little wider, are found", {
  withr::local_seed(1)
  # Over all columns, either difference is four standard errors.
  table <- function() scale(normal_table(200, 16))
  expect_lt(discern(table() + 0.1, table())$p.value, 0.03)
  expect_lt(discern(table() * exp(0.1 / sqrt(2)), table())$p.value, 0.03)
})

test_that("separate samples get a small p-value that is not 0", {
  withr::local_seed(1)
  expect_equal(discern(1:20, 101:120)$p.value, 20 / choose(20, 10))
  expect_gt(discern(1:5000, 10001:15000, "logistic")$p.value, 0)
})
