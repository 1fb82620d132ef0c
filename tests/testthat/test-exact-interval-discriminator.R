test_that("intervals are closed, sorted and merged", {
  d <- interval_discriminator(c(5, 0, 1, 3, 9, -Inf), c(6, 3, 2, 4, 9, -7))
  expect_identical(d$intervals, data.frame(lower = c(-Inf, 0, 5, 9), upper = c(-7, 4, 6, 9)))
  expect_identical(predict(d, c(-Inf, -1, 0, 4, 4.5, 9, Inf, NA)), c(1, 0, 1, 1, 0, 1, 0, NA))
  expect_output(print(summary(d)), "[0, 4], [5, 6]", fixed = TRUE)
  expect_identical(glance(interval_discriminator(0:1, 2:3)), data.frame(intervals = 1L, length = 3))
})

test_that("no intervals call nothing real", {
  d <- interval_discriminator(double(), double())
  expect_identical(predict(d, 0), 0)
  expect_output(print(d), "nowhere")
  expect_identical(wgan_objective(d, gaussian_mixture(0), gaussian_mixture(1)), 1)
})

test_that("bad ends are refused by name", {
  expect_refusal(interval_discriminator(c(0, 3), 1:2), "`lower`.*interval 2 runs from 3 to 2")
  expect_refusal(interval_discriminator(0, 1:2), "`upper` must have 1 value")
  expect_refusal(interval_discriminator(0, NA), "`upper`")
})
