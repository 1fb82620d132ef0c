settle <- function(pool, held_out, step, ceiling, most = 200) {
  options <- list(steps = step, ceilings = ceiling, most_candidates = most, least_kept = 1e-3)
  core_settle_tilts(pool, held_out, options, new_job("Testing"))[[1]]
}

# N(0, 1) tilted by exp(step * x) is N(step, 1), and the held-out rows are from N(1, 1).
test_that("a round measures the normaliser, cost and gain of an exponential tilt", {
  pool <- cbind(0, qnorm(ppoints(2e5)))
  held_out <- cbind(0, qnorm(ppoints(5000), 1))
  for_each_simd(function() {
    for (step in c(0.5, 1)) {
      round <- settle(pool, held_out, step, 30)
      expect_near(round$log_normaliser, step^2 / 2, 0.003)
      expect_near(round$cost / exp(step^2), 1, 0.03)
      expect_near(round$gain, step - step^2 / 2, 0.003)
      expect_near(round$gain_se, sqrt(step^2 / 5000 + expm1(step^2) / 2e5), 2e-4)
      expect_near(round$floor, step^2 / 2 + log(1e-3), 0.002)
    }
  })
})

test_that("the cap bounds the candidates of a draw, and costs next to no mass otherwise", {
  pool <- cbind(0, qnorm(ppoints(20000)))
  capped <- function(round) exp(core_apply_tilt(round, pool[, 1], pool[, 2]))
  weights <- capped(settle(pool, pool, 3, 30, most = 20))
  expect_near(max(weights) / mean(weights), 19.9, 0.1)
  expect_near(mean(capped(settle(pool, pool, 0.5, 30))) / mean(exp(pool[, 2] / 2)), 0.9996, 1e-4)
  expect_near(log(max(capped(settle(pool, pool, 1, 0.5)))), 0.498, 0.002)
})
