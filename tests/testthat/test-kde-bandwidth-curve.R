test_that("the curve is lowest at the bandwidth that its rule chose", {
  for (rule in c("cv", "lscv")) {
    curve <- bandwidth_curve(fit_kde(faithful, rule, "epanechnikov"))
    expect_identical(curve$factor[which.min(curve$value)], 1)
  }
})
