test_that("raking labels gives the table that stats::loglin() fits", {
  withr::local_seed(1)
  start <- matrix(c(9, 3, 1, 2, 5, 8), 3)
  cells <- as.matrix(expand.grid(1:3, 1:2)) + 0
  real <- cells[sample(6, 5000, TRUE, c(1, 2, 6, 3, 1, 2)), ]
  limits <- list(most_candidates = 200, lost_mass = 0)
  knots <- list(c(1, 2, 3), c(1, 2))
  raked <- core_rake(cells, log(start), real, rep(1, 5000), knots, limits, new_job("Testing"))
  raked$knots <- knots
  fitted <- exp(pmin(log(c(start)) + raking_terms(raked, cells), raked$cap))
  counts <- table(real[, 1], real[, 2])
  expected <- loglin(counts, list(1, 2), start, fit = TRUE, eps = 1e-6, print = FALSE)$fit
  expect_near(fitted / sum(fitted), c(expected) / 5000, 2e-3)
  expect_near(log(mean(fitted)), raked$log_normaliser, 1e-6)
})

test_that("raked draws have the weighted means, point masses and NA rates of the real rows", {
  withr::local_seed(1)
  rows <- function(n, zero, absent, sd) {
    cbind(rlnorm(n, sd = sd) * (runif(n) > zero), ifelse(runif(n) < absent, NA, rnorm(n, absent)))
  }
  generator <- list(draw = function(n) rows(n, 0.2, 0.1, 1), width = 2)
  x <- rows(4000, 0.4, 0.3, 0.8)
  weights <- 1 + (x[, 1] == 0)
  correction <- add_raking(new_correction(), generator, real_rows(x, weights = weights))
  draws <- draw_corrected(correction, generator, 50000)
  figures <- function(x) cbind(x[, 1], x[, 1] == 0, is.na(x[, 2]), !is.na(x[, 2]) & x[, 2] > 1)
  errors <- colMeans(figures(draws)) - apply(figures(x), 2, weighted.mean, weights)
  expect_near(errors / apply(figures(x), 2, sd) * sqrt(4000), 0, 2)
  expect_length(intersect(unlist(correction$raking$knots), setdiff(x, 0)), 0)
})
