test_that("the core's shuffled scores are those of the shuffled table", {
  withr::local_seed(1)
  real <- normal_table(500, 4, 1)
  real[, 3] <- real[, 3] + real[, 1] * real[, 2]
  samples <- read_samples(real, normal_table(500, 4))
  plan <- cross_plan(samples, samples$rows, 2)
  models <- unname(lapply(cross_fit(samples, list(plan), "auto")[[1]]$members, .subset2, 1))
  blend <- c(new_blend(models, seq_along(models) / 10), list(columns = 4:1))
  x <- rbind(samples$x, samples$x)
  order <- sample(2000)
  expected <- vapply(4:1, function(j) {
    x[, j] <- x[order, j]
    blend_log_ratio(blend, x, 1:2000)
  }, double(2000))
  expect_near(core_shuffled_log_ratios(blend, x, order, new_job("")), expected, 1e-9)
})
