settle <- function(pool, step, ceiling, most = 200) {
  options <- list(
    steps = step, ceilings = ceiling, most_candidates = most, lost_mass = 0.002, least_kept = 1e-3
  )
  core_settle_tilts(pool, options, new_job("Testing"))[[1]]
}

# N(0, 1) tilted by exp(step * x) is N(step, 1).
test_that("a round measures the normaliser and cost of an exponential tilt", {
  pool <- cbind(0, qnorm(ppoints(2e5)))
  for_each_simd(function() {
    for (step in c(0.5, 1)) {
      round <- settle(pool, step, 30)
      # The moments of min(exp(step * x), exp(cap)).
      edge <- round$cap / step
      moment <- function(k) {
        exp((k * step)^2 / 2) * pnorm(edge - k * step) + exp(k * round$cap) * pnorm(-edge)
      }
      expect_near(moment(1) / exp(step^2 / 2), 0.998, 2e-4)
      expect_near(c(round$log_normaliser, round$log_change), log(moment(1)), 1e-4)
      expect_near(round$cost, moment(2) / moment(1)^2, 1e-3)
      expect_near(round$change_variance, (round$cost - 1) / 2e5, 1e-9)
      expect_near(round$floor, log(1e-3 * moment(1)), 1e-4)
    }
  })
})

test_that("the cap bounds the candidates of a draw, and the ceiling the ratio", {
  pool <- cbind(0, qnorm(ppoints(20000)))
  capped <- function(round) exp(core_apply_tilt(round, pool[, 1], pool[, 2]))
  weights <- capped(settle(pool, 3, 30, most = 20))
  expect_near(max(weights) / mean(weights), 19.8, 0.2)
  expect_near(log(max(capped(settle(pool, 1, 0.5)))), 0.495, 0.005)
})

test_that("a round's gain is the KL divergence that it removes", {
  withr::local_seed(1)
  correction <- fit_correction(normal_generator(1), real_rows(rnorm(5000, 1)), "logistic", 5)
  round <- correction$rounds[[1]]
  expect_near(round$gain, 1 / 2, 4 * round$gain_se)
  expect_near(round$gain_se, sqrt(1 / 1000 + (exp(1) - 1) / 15000), 0.006)
  needless <- fit_correction(normal_generator(1), real_rows(rnorm(500)), "boost", 5, 0.999)
  expect_false(is_corrected(needless))
})

test_that("oblique trees follow the weights of the real rows", {
  withr::local_seed(1)
  x <- matrix(rnorm(8000), ncol = 2)
  real <- real_rows(x, weights = ifelse(x[, 1] > x[, 2], 4, 1))
  correction <- fit_correction(normal_generator(2), real, learn_oblique, 2)
  draws <- draw_corrected(correction, normal_generator(2), 10000)
  expect_near(mean(draws[, 1] > draws[, 2]), 0.8, 0.1)
})
