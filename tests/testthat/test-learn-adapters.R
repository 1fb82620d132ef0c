test_that("glmnet and ranger work as learners, on mixed tables too", {
  skip_if_not_installed("glmnet")
  skip_if_not_installed("ranger")
  withr::local_seed(1)
  expect_lt(learner_error("lasso", 500, 1500), 0.25)
  expect_lt(learner_error("forest", 250, 500), 0.7)
  for (name in c("lasso", "forest")) {
    result <- discern(mixed_table(80, 0.8), mixed_table(80), name)
    expect_equal(result$importance$variable[1], "amount")
    expect_no_difference(discern(rep(1, 20), rep(1, 20), name))
  }
})
