test_that("a banana is found along oblique axes", {
  withr::local_seed(6)
  rotation <- qr.Q(qr(matrix(rnorm(144), 12)))
  proposal <- default_proposal(draw_banana(2500, 12) %*% rotation)
  expect_near(log(abs(det(proposal$rotation$forward))), proposal$rotation$log_determinant, 1e-9)
  expect_lt(abs(banana_error(proposal, rotation)), 0.12)
  draws <- simulate(proposal, 2000) %*% t(rotation)
  expect_near(mad(draws[, 2] - draws[, 1]^2), 0.5, 0.1)
})

test_that("the cubic score of a Gaussian is its precision times the row", {
  withr::local_seed(7)
  s <- matrix(rnorm(1e5), ncol = 2) %*% diag(c(1, 2))
  expect_lt(mean((cubic_score(s) - s %*% diag(c(1, 1 / 4)))^2), 0.002)
})
