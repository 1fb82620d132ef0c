test_that("a long factor keeps the shares of its rare values", {
  x <- withr::with_seed(1, sprintf("v%03d", sample(300, 6000, TRUE, 1 / (10 + 1:300))))
  gan <- quick_gan(x, 20)
  expect_identical(gan$design$levels, most_levels)
  common <- names(which(table(x) >= 3))
  shares <- function(x) cumsum(table(factor(x, common))) / length(x)
  expect_near(shares(simulate(gan, 30000, seed = 1)), shares(x), 0.015)
})

test_that("each value of a long factor keeps its own effect and its link to another factor", {
  withr::local_seed(2)
  town <- sample(150, 6000, TRUE)
  level <- rnorm(150, sd = 2)
  usual <- sample(40, 150, TRUE)
  x <- data.frame(
    town = sprintf("t%03d", town), rent = level[town] + rnorm(6000, sd = 0.5),
    firm = sprintf("f%02d", ifelse(runif(6000) < 0.8, usual[town], sample(40, 6000, TRUE)))
  )
  draws <- quick_draws(x, 20000, steps = 1)
  drawn <- as.integer(substring(draws$town, 2))
  expect_near(sd(draws$rent - level[drawn]), 0.5, 0.15)
  expect_gt(mean(draws$firm == sprintf("f%02d", usual[drawn])), 0.5)
})

test_that("values are parted at the gap between their traits, or else in equal shares", {
  traits <- cbind(c(0, 5, 0.1, 5.2, 0.2, -0.1), c(0, -5, 0, -5, 0.1, 0))
  halves <- lapply(split_by_traits(traits, rep(1 / 6, 6)), sort)
  expect_setequal(halves, list(c(2L, 4L), c(1L, 3L, 5L, 6L)))
  expect_identical(split_by_traits(matrix(0, 4, 1), c(0.5, 0.2, 0.2, 0.1)), list(1L, 2:4))
})
