test_that("every kind of discriminator and distribution can be drawn", {
  p <- gaussian_mixture(c(-2, 2))
  q <- gaussian_mixture(c(1, 5))
  given <- interval_discriminator(c(-3, 1), c(-1, Inf))
  expect_clean_plot(plot(optimal_discriminator(p, q), main = "Optimal", xlim = c(-9, 9)))
  expect_clean_plot(plot(optimal_discriminator(p, p)))
  expect_clean_plot(plot(optimal_discriminator(p, named_distribution("cauchy"))))
  expect_clean_plot(plot(given, p, q))
  expect_clean_plot(plot(given))
  expect_clean_plot(plot_discriminator(pnorm, p, q, threshold = 0.9))
  expect_clean_plot(plot(optimal_discriminator(categorical(1:3), categorical(3:1))))
  for (width in 2:3) {
    sides <- lapply(1:2, function(sd) gaussian_mixture(diag(width), sd))
    expect_clean_plot(plot(optimal_discriminator(sides[[1]], sides[[2]])))
  }
  expect_refusal(plot(given, p), "`q`")
})
