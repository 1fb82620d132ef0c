test_that("a fit describes and draws itself, and feeds the exact solver", {
  fit <- fit_mixture(faithful$eruptions)
  expect_output(print(summary(fit)), "Fitted to: +272 rows")
  expect_clean_plot(plot(fit))
  expect_clean_plot(plot(fit, type = "search"))
  expect_gt(length(optimal_discriminator(fit, fit_mixture(faithful$eruptions, 1))$crossings), 3)
})
