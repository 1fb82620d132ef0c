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
      # The moments of min(exp(step * x), exp(cap)), and min(x, edge) at the held-out rows.
      edge <- round$cap / step
      moment <- function(k) {
        exp((k * step)^2 / 2) * pnorm(edge - k * step) + exp(k * round$cap) * pnorm(-edge)
      }
      capped <- step * pmin(held_out[, 2], edge)
      expect_near(moment(1) / exp(step^2 / 2), 0.998, 2e-4)
      expect_near(round$log_normaliser, log(moment(1)), 1e-4)
      expect_near(round$cost, moment(2) / moment(1)^2, 1e-3)
      expect_near(round$gain, mean(capped) - log(moment(1)), 1e-4)
      expect_near(round$gain_se, sqrt(var(capped) / 5000 + (round$cost - 1) / 2e5), 1e-6)
      expect_near(round$floor, log(1e-3 * moment(1)), 1e-4)
    }
  })
})

test_that("the cap bounds the candidates of a draw, and the ceiling the ratio", {
  pool <- cbind(0, qnorm(ppoints(20000)))
  capped <- function(round) exp(core_apply_tilt(round, pool[, 1], pool[, 2]))
  weights <- capped(settle(pool, pool, 3, 30, most = 20))
  expect_near(max(weights) / mean(weights), 19.8, 0.2)
  expect_near(log(max(capped(settle(pool, pool, 1, 0.5)))), 0.495, 0.005)
})
