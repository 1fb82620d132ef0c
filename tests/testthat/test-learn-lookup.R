# Rows of three columns of labels, whose 512 combinations have the chances `prob`.
sparse_table <- function(rows, prob) {
  cell <- sample(512, rows, TRUE, prob) - 1
  data.frame(a = letters[1 + cell %% 8], b = letters[1 + cell %/% 8 %% 8], c = paste(cell %/% 64))
}

test_that("each cell of a sparse table gets its posterior odds", {
  withr::local_seed(1)
  d <- rbeta(512, 0.5, 0.5)
  samples <- read_samples(sparse_table(1500, d), sparse_table(1500, 1 - d))
  features <- design_features(samples$x, samples$rows, samples$schema)
  models <- learn_lookup(samples, list(list(rows = samples$rows, features = features)))
  found <- plogis(log_ratios_at(models, rbind(samples$x, 0), list(1:3001))[[1]])
  cell <- drop(samples$x %*% c(1, 8, 64))
  posterior <- ave(samples$y, cell, FUN = function(y) (sum(y) + 0.5) / (length(y) + 1))
  expect_lt(root_mean_square(found - c(posterior, 0.5)), 0.03)
  # About 40 cells were seen once, so their share of real rows has a standard error of 0.08.
  expect_near(found[3001], 0.5, 0.2)
})

test_that("the divergences of a sparse table are not understated", {
  withr::local_seed(1)
  p <- proportions(rgamma(512, 0.3))
  q <- proportions(rgamma(512, 0.3))
  result <- discern(sparse_table(600, p), sparse_table(600, q))
  js <- sum(p * log(2 * p / (p + q)), q * log(2 * q / (p + q))) / 2
  expect_near(result$estimate[c("tv", "js")], c(sum(abs(p - q)) / 2, js), 0.06)
  expect_no_difference(discern(sparse_table(600, p), sparse_table(600, p)))
})

test_that("a lookup stores no cell that fewer than `min_count` real rows hold", {
  withr::local_seed(1)
  samples <- read_samples(sparse_table(900, NULL), sparse_table(900, NULL))
  samples$min_count <- 3
  features <- design_features(samples$x, samples$rows, samples$schema)
  cells <- learn_lookup(samples, list(list(rows = samples$rows, features = features)))[[1]]$cells
  holders <- tabulate(samples$x[1:900, ] %*% c(1, 8, 64), 600)[cells %*% c(1, 8, 64)]
  expect_true(any(holders >= 3) && !any(holders %in% 1:2))
})
