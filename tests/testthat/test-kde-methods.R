test_that("without data, the verbs use the fitted rows", {
  fit <- fit_kde(airquality[1:2], na.rm = TRUE)
  rows <- na.omit(airquality[1:2])
  expect_identical(predict(fit), predict(fit, rows))
  expect_identical(augment(fit)$.density, predict(fit, rows))
  expect_named(augment(fit, airquality), c(names(airquality), ".density", ".log_density"))
  expect_equal(as.double(logLik(fit)), as.double(logLik(fit, rows)))
  expect_identical(nobs(fit), nrow(rows))
})

test_that("the degrees of freedom run from 1 to the number of rows", {
  expect_near(attr(logLik(fit_kde(1:10, 1e-3)), "df"), 10, 1e-9)
  expect_near(attr(logLik(fit_kde(1:10, 1e5)), "df"), 1, 1e-6)
})

test_that("print, tidy and glance describe the fit", {
  fit <- fit_kde(faithful, c(0.25, 3), "biweight", weights = rep(1:2, 136), bounds = c(0, Inf))
  expect_output(print(fit), "worth 244.8.*biweight.*eruptions 0.25 and waiting 3.*given.*0 to Inf")
  expect_output(print(summary(fit_kde(precip))), "automatic, by plug-in.*variable")
  expect_identical(tidy(fit)$bandwidth, c(0.25, 3))
  expect_equal(glance(fit)$effective_nobs, 408^2 / 680)
  expect_identical(glance(fit_kde(faithful, "lscv", shape = "scalar"))[5:6],
                   data.frame(rule = "lscv", shape = "scalar"))
})
