test_that("permuted sums are sums over a random subset of the right size", {
  withr::local_seed(1)
  y <- rep(1:0, c(13, 24))
  x <- cbind(1, normal_table(37, 6))
  for_each_simd(function() {
    sums <- permuted_sums(x, y)
    expect_equal(sums[, 1], unname(colSums(x[y == 1, ])))
    expect_equal(sums[1, ], rep(13, 1000))
    # The variance of a sum drawn without replacement.
    expect_near(var(sums[2, ]) / (13 * 24 / 37 * var(x[, 2])), 1, 0.2)
  })
})

test_that("tail shares count ties against the hypothesis", {
  expect_equal(tail_shares(c(0.3, 0.1 + 0.2, 0, 1)), c(0.75, 0.75, 1, 0.25))
})

test_that("the bound on a difference of binomials has its coverage exactly", {
  sizes <- c(9, 14)
  counts <- expand.grid(real = 0:9, fake = 0:14)
  bounds <- apply(counts, 1, difference_lower_bound, sizes, 0.9)
  truths <- subset(expand.grid(p = 0:40 / 40, q = 0:40 / 40), p >= q)
  misses <- mapply(function(p, q) {
    sum((dbinom(counts$real, 9, p) * dbinom(counts$fake, 14, q))[bounds > p - q])
  }, truths$p, truths$q)
  expect_lte(max(misses), 0.1)
  expect_gt(max(misses), 0.09)
})

test_that("for large samples the bound is the normal one", {
  normal <- 0.4 - qnorm(0.95) * sqrt(0.21 / 3000 + 0.21 / 1000)
  expect_near(difference_lower_bound(c(2100, 300), c(3000, 1000), 0.95), normal, 0.002)
})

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
