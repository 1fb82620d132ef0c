test_that("a banana is found along oblique axes", {
  withr::local_seed(6)
  rotation <- qr.Q(qr(matrix(rnorm(144), 12)))
  proposal <- default_proposal(draw_banana(2500, 12) %*% rotation)
  expect_near(log(abs(det(proposal$rotation$forward))), proposal$rotation$log_determinant, 1e-9)
  expect_lt(abs(banana_error(proposal, rotation)), 0.12)
  draws <- simulate(proposal, 2000) %*% t(rotation)
  expect_near(mad(draws[, 2] - draws[, 1]^2), 0.5, 0.1)
})

test_that("the axes are found in a long table that is sorted", {
  withr::local_seed(6)
  rotation <- qr.Q(qr(matrix(rnorm(64), 8)))
  x <- draw_banana(16000, 8)
  forward <- find_rotation(x[order(x[, 2]), ] %*% rotation, 1:8, logical(8))$forward
  turned <- x %*% rotation %*% forward
  expect_near(cov(turned), diag(8), 1e-6)
  expect_near(cancor(turned[, 1:4], x[, 1:2])$cor, c(1, 1), 5e-4)
})

test_that("the cubic score of a Gaussian is its precision times the row", {
  withr::local_seed(7)
  s <- matrix(rnorm(1e5), ncol = 2) %*% diag(c(1, 2))
  expect_lt(mean((cubic_score(s) - s %*% diag(c(1, 1 / 4)))^2), 0.002)
})
