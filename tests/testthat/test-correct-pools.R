test_that("a pool that grows with the rounds weighs its candidates as a fresh one would", {
  withr::local_seed(1)
  generator <- normal_generator(1, sd = 3)
  correction <- fit_correction(generator, real_rows(rnorm(3000, 2, 0.5)), "logistic", 1)
  small <- fill_pool(list(), new_correction(), generator, 2000)
  pool <- fill_pool(small, correction, generator, 30000)
  expect_identical(pool[[1]]$x, small[[1]]$x)
  expect_gt(pool_size(pool), 30000)
  for (batch in pool) {
    expect_identical(batch$log_weights, log_weights(correction, batch$x))
  }
  rows <- resample(pool, 10000)
  expect_near(nrow(rows), 10000, 10)
  expect_near(ecdf(rows)(1:3), pnorm(1:3, 2, 0.5), 0.04)
})
