test_that("a calibrated classifier of the user's is used as it is", {
  withr::local_seed(1)
  real <- normal_table(300, 2, 1)
  fake <- normal_table(300, 2)
  data <- data.frame(rbind(real, fake), y = rep(1:0, each = 300))
  d <- fit_discriminator(real, fake, glm_classifier())
  expect_equal(predict(d, data), unname(fitted(glm(y ~ ., binomial, data))), tolerance = 1e-6)
})

test_that("one that ignores its weights is corrected to equal shares", {
  withr::local_seed(1)
  careless <- glm_classifier()
  careless$fit <- function(x, y, weights) glm(y ~ ., binomial, cbind(x, y = y))
  d <- fit_discriminator(rnorm(300, 1), rnorm(3000), careless)
  expect_near(predict(d, c(0, 1), type = "log_ratio"), c(-0.5, 0.5), 0.15)
})

test_that("the user's functions get a data frame, labels and balancing weights", {
  seen <- NULL
  spy <- classifier(
    function(x, y, weights) seen <<- list(x = x, y = y, weights = weights),
    function(model, x) rep(0.5, nrow(x))
  )
  withr::local_seed(1)
  expect_no_difference(discern(mixed_table(20, 0.9), mixed_table(60), spy), 0.05)
  expect_equal(levels(seen$x$kind), c("a", "b", "c"))
  expect_s3_class(seen$x$day, "Date")
  expect_setequal(seen$y, 0:1)
  expect_equal(weighted.mean(seen$y, seen$weights), 0.5)
  expect_equal(mean(seen$weights), 1)
})

test_that("probabilities of 0 and 1 give finite results", {
  rule <- classifier(function(...) NULL, function(model, x) as.double(x$x > 0.5))
  withr::local_seed(1)
  result <- discern(rnorm(1000, 1), rnorm(1000), rule)
  expect_near(result$estimate[["tv"]], 2 * pnorm(0.5) - 1, 0.06)
  expect_lt(result$estimate[["kl"]], 0.5)
})

test_that("faults in a classifier are named", {
  run <- function(fit, predict) discern(1:20, 3:22, classifier(fit, predict))
  nothing <- function(...) NULL
  expect_refusal(run(function(...) stop("no {luck}"), nothing), "`fit` function failed: no \\{luck")
  expect_refusal(run(nothing, function(...) stop("none")), "`predict` function failed: none")
  expect_refusal(run(nothing, function(...) 0.5), "for each of 8 rows, not 0.5")
  expect_refusal(run(nothing, function(model, x) rep(2, nrow(x))), "from 0 to 1.*not 2")
  expect_refusal(run(nothing, function(model, x) rep(NA_real_, nrow(x))), "not NA")
  expect_refusal(classifier(function(x, y) NULL, nothing), "`fit` must be.*takes 2 arguments")
  expect_refusal(classifier(nothing), "`predict` must be a function")
  expect_refusal(discern(1:9, 1:9, "svm"), "`classifier` must be \"auto\".*not \"svm\"")
  expect_output(print(glm_classifier()), "function\\(x, y, weights\\)")
})

test_that("the help page's classifier takes a column `y` and a rare level", {
  withr::local_seed(1)
  design <- function(x) model.matrix(~ ., x)
  linear <- classifier(
    function(x, y, weights) glm.fit(design(x), y, weights, family = quasibinomial())$coefficients,
    function(model, x) plogis(drop(design(x) %*% replace(model, is.na(model), 0)))
  )
  real <- data.frame(y = rnorm(200, 1), kind = c("rare", rep(c("a", "b"), length.out = 199)))
  fake <- data.frame(y = rnorm(200), kind = c("a", "b"))
  expect_near(discern(real, fake, linear)$estimate[["tv"]], 2 * pnorm(0.5) - 1, 0.13)
})
