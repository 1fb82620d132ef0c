test_that("the screen finds a pair that no column and no product shows", {
  withr::local_seed(1)
  board <- function(x) 1 + 0.8 * (-1)^rowSums(floor(4 * pnorm(x[, c(2, 7)])))
  samples <- read_samples(tilted_table(1000, 8, board), normal_table(1000, 8))
  expect_equal(screen_columns(samples, list(list(rows = samples$rows)), list(NULL))[[1]], c(2, 7))
})

test_that("a group learns nothing from the rows of another", {
  withr::local_seed(1)
  samples <- read_samples(normal_table(400, 4, 1), normal_table(400, 4))
  own <- seq(1L, 800L, 2L)
  learn <- function(samples) {
    withr::local_seed(2)
    groups <- lapply(list(own, own + 1L), function(rows) cross_plan(samples, rows, 2)$splits)
    learn_members(samples, groups, "auto")[[1]]
  }
  changed <- samples
  changed$x[-own, 1:3] <- changed$x[-own, 3:1]
  expect_identical(learn(changed), learn(samples))
})
