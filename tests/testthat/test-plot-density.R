test_that("densities plot in any dimension and leave the random stream alone", {
  withr::local_seed(1)
  state <- .Random.seed
  expect_clean_plot(plot(fit_kde(precip), main = "Rain", xlim = c(0, 50), ylab = "f"))
  expect_clean_plot(plot(fit_kde(as.Date("2020-01-01") + c(0, 3, 9, 30))))
  expect_clean_plot(plot(fit_kde(faithful, kernel = "uniform"), data = NULL, probs = 0.5))
  expect_clean_plot(plot(fit_kde(trees, bounds = c(0, Inf)), main = "Trees"))
  expect_clean_plot(plot(fit_kde(trees), columns = c("Volume", "Girth")))
  expect_clean_plot(plot(fit_kde(faithful), type = "cv", criterion = "cv"))
  expect_identical(.Random.seed, state)
})

test_that("bad plot arguments are refused", {
  fit <- fit_kde(trees)
  expect_refusal(plot(fit, probs = 1), "`probs`")
  expect_refusal(plot(fit, columns = "Age"), "`columns`")
  expect_refusal(plot(fit, data = faithful), "`data` lacks")
})
