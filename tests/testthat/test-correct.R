test_that("rows that leave early are those that their full weight would refuse", {
  withr::local_seed(1)
  generator <- normal_generator(2)
  x <- matrix(rnorm(4000), ncol = 2) %*% chol(matrix(c(1, 0.97, 0.97, 1), 2))
  real <- real_rows(x)
  correction <- fit_correction(generator, real, learn_oblique, 2, level = 0, rake_to = real)
  candidates <- generator$draw(20000)
  chances <- exp(log_weights(correction, candidates) - correction$raking$cap)
  expect_identical(
    with_seed(2, accepted_rows(correction, candidates)), with_seed(2, which(runif(20000) < chances))
  )
  expect_near(mean(chances) / acceptance_rate(correction), 1, 0.06)
  expect_near(cor(draw_corrected(correction, generator, 5000))[1, 2], 0.97, 0.02)
})
