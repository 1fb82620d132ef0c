two_modes <- withr::with_seed(1, rnorm(1000, c(-2, 2), 0.6))
tilted <- withr::with_seed(1, fit_classifier_density(two_modes, gaussian_mixture(0, 2.5)))

test_that("a banana among 20 columns is learnt, from the default proposal or a Gaussian", {
  withr::local_seed(1)
  x <- draw_banana(4000, 20)
  expect_lt(abs(banana_error(fit_classifier_density(x))), 0.06)
  gaussian <- gaussian_mixture(matrix(0, 1, 20), cov = list(diag(c(1, 2.25, rep(1, 18)))))
  expect_lt(abs(banana_error(fit_classifier_density(x, gaussian, rounds = 2))), 0.15)
})

test_that("rounds find what the default proposal cannot, and the result has mass 1", {
  withr::local_seed(2)
  draw_parity <- function(rows) {
    x <- matrix(rnorm(rows * 5), rows)
    x[, 3] <- abs(x[, 3]) * sign(x[, 1] * x[, 2])
    x
  }
  fit <- fit_classifier_density(draw_parity(3000), classifier = "boost")
  fresh <- draw_parity(5000)
  expect_gt(mean(log_density_of(fit, fresh) - log_density_of(fit$proposal, fresh)), 0.55)
  normal <- matrix(rnorm(5e5), ncol = 5)
  expect_near(mean(exp(log_density_of(fit, normal) - rowSums(dnorm(normal, log = TRUE)))), 1, 0.02)
  draws <- simulate(fit, 2000)
  expect_gt(mean(draws[, 1] * draws[, 2] * draws[, 3] > 0), 0.9)
})

test_that("density, normaliser, CDF, quantiles and draws agree", {
  grid <- seq(-15, 15, by = 0.001)
  mass <- predict(tilted, grid) * 0.001
  summary <- glance(tilted)
  expect_near(sum(mass), 1, 4 * summary$normaliser_se / summary$normaliser)
  expect_lt(summary$normaliser_se / summary$normaliser, 0.004)
  at <- c(-2.5, 0, 1.7)
  probs <- predict(tilted, at, type = "cdf")
  expect_near(probs, cumsum(mass)[findInterval(at, grid)] / sum(mass), 0.001)
  expect_near(quantile(tilted, probs), at, 1e-4)
  expect_near(ecdf(simulate(tilted, 40000, seed = 1))(at), probs, 0.01)
})

test_that("a proposal that is right is left alone", {
  withr::local_seed(3)
  fit <- fit_classifier_density(rnorm(500), gaussian_mixture(0))
  expect_near(predict(fit, -3:3), dnorm(-3:3), 1e-12)
  expected <- data.frame(rounds = 0, normaliser = 1, normaliser_se = 0)
  expect_equal(glance(fit)[names(expected)], expected)
})

test_that("rounds bridge the gap from a proposal that barely overlaps the data", {
  withr::local_seed(4)
  fit <- fit_classifier_density(rnorm(5000, 8), gaussian_mixture(0), "logistic")
  fresh <- rnorm(5000, 8)
  expect_gt(glance(fit)$rounds, 1)
  expect_lt(abs(mean(dnorm(fresh, 8, log = TRUE) - log_density_of(fit, fresh))), 0.05)
})

test_that("a proposal that the rounds cannot carry to the data is reported", {
  withr::local_seed(4)
  expect_warning(
    fit_classifier_density(rnorm(100, 70), gaussian_mixture(0), "logistic", rounds = 2),
    "could not carry `proposal`",
    class = "discern_warning"
  )
})

test_that("every classifier improves a poor proposal", {
  withr::local_seed(5)
  own <- classifier(
    function(x, y, weights) suppressWarnings(glm(y ~ x + I(x^2), binomial, cbind(x, y), weights)),
    function(model, x) predict(model, x, type = "response")
  )
  packages <- c(lasso = "glmnet", forest = "ranger")
  installed <- names(packages)[vapply(packages, requireNamespace, NA, quietly = TRUE)]
  fresh <- rnorm(2000, 2, 0.6)
  proposal <- gaussian_mixture(0, 2.5)
  for (classifier in c(list("logistic", "boost", "mlp", own), installed)) {
    fit <- fit_classifier_density(rnorm(200, 2, 0.6), proposal, classifier, rounds = 1)
    expect_gt(mean(log_density_of(fit, fresh) - log_density_of(proposal, fresh)), 0.5)
  }
})

test_that("the support of a proposal is kept, bounded or a lattice", {
  withr::local_seed(6)
  exponential <- distribution(function(x) dexp(x, log = TRUE), rexp, support = c(0, Inf))
  fit <- fit_classifier_density(round(rgamma(800, 1.5, 0.5), 1), exponential)
  expect_equal(predict(fit, -0.01), 0)
  expect_gte(min(simulate(fit, 2000)), 0)
  expect_near(predict(fit, 3), dgamma(3, 1.5, 0.5), 0.03)

  poisson <- distribution(function(x) dpois(x, 4, log = TRUE), function(n) rpois(n, 4))
  fit <- fit_classifier_density(rbinom(2000, 6, 0.5), poisson)
  expect_near(predict(fit, 0:30), dbinom(0:30, 6, 0.5), 0.03)
  expect_refusal(quantile(fit), "lattice")
})

test_that("labels get probabilities, by name, and draws keep the columns' classes", {
  withr::local_seed(7)
  data <- data.frame(
    size = ordered(sample(c("s", "l"), 600, TRUE, c(0.8, 0.2)), c("s", "m", "l")),
    word = sample(c("x", "y"), 600, TRUE)
  )
  data$flag <- xor(data$size == "s", runif(600) < 0.1)
  fit <- fit_classifier_density(data)
  cells <- as.data.frame(proportions(table(data)))
  expect_near(predict(fit, cells), cells$Freq, 0.04)
  expect_near(sum(predict(fit, cells)), 1, 0.01)
  expect_equal(predict(fit, cells[cells$size == "m", ]), rep(0, 4))
  data$day <- as.Date("2020-01-01") + rpois(600, 30)
  data$count <- rpois(600, 3)
  draws <- simulate(fit_classifier_density(data, rounds = 0), 300)
  # Attributes are a set, and their order differs between versions of R.
  sorted_attributes <- function(x) attributes(x)[sort(names(attributes(x)))]
  expect_identical(lapply(draws, sorted_attributes), lapply(data, sorted_attributes))
  expect_type(draws$count, "integer")

  fit <- fit_classifier_density(rep(c("a", "b"), c(900, 100)), categorical(c(c = 1, b = 1, a = 1)))
  expect_near(predict(fit, c("a", "b", "c")), c(0.9, 0.1, 0), 0.03)
  expect_setequal(simulate(fit, 500), c("a", "b"))
})

test_that("units change only the Jacobian", {
  x <- withr::with_seed(8, draw_banana(300, 3))
  moved <- sweep(x, 2, c(1e-6, 1e9, 1), "*") + rep(c(0, 0, 1e9), each = 300)
  fits <- lapply(list(x, moved), function(x) withr::with_seed(1, fit_classifier_density(x)))
  expect_near(log_density_of(fits[[1]], x), log_density_of(fits[[2]], moved) + log(1e3), 1e-3)
})

test_that("outliers, ties and far points are withstood", {
  withr::local_seed(9)
  expect_near(predict(fit_classifier_density(c(qnorm(ppoints(99)), 1e5)), 0), 0.4, 0.1)
  fit <- fit_classifier_density(quakes$mag)
  expect_near(predict(fit, 4.5) / predict(fit, 4.55), 1, 0.2)
  expect_true(all(predict(fit, c(-100, 1000)) > 0))
  expect_true(all(is.finite(log_density_of(fit, c(-1e308, 1e308)))))
  expect_true(all(predict(fit_classifier_density(c(rep(0, 9), 1, 4)), c(0, 2)) > 0))
})

test_that("a tied value that stands apart is not smeared over the gap", {
  withr::local_seed(14)
  income <- c(rep(0, 400), 20000 + rexp(600, 1 / 20000))
  draws <- simulate(fit_classifier_density(income), 10000)
  expect_near(mean(abs(draws) < 500), 0.4, 0.04)
  age <- c(round(rnorm(900, 40, 10)), rep(999, 100))
  draws <- simulate(fit_classifier_density(age), 10000)
  expect_near(mean(abs(draws - 999) < 5), 0.1, 0.02)
})

test_that("copies of rows do not make the density spiky", {
  withr::local_seed(10)
  x <- draw_banana(200, 3)
  for (rows in list(rep(1:200, 4), sample(200, 300, TRUE))) {
    expect_lt(banana_error(fit_classifier_density(x[rows, ])), 0.5)
  }
})

test_that("copies that stand for weights are kept", {
  withr::local_seed(12)
  x <- matrix(rnorm(2000), ncol = 2)
  fit <- fit_classifier_density(x[sample(1000, 2000, TRUE, exp(x[, 1])), ], rounds = 0)
  expect_near(colMeans(simulate(fit, 5000)), c(1, 0), 0.2)
})

test_that("collinear columns and fewer rows than columns give a usable fit", {
  withr::local_seed(11)
  a <- rnorm(60)
  for (x in list(cbind(a, b = 3 * a), matrix(rnorm(200), 5))) {
    fit <- fit_classifier_density(x)
    expect_true(all(is.finite(log_density_of(fit, rbind(x, x + 1, simulate(fit, 50))))))
  }
})

test_that("rows are matched by name and predicted on their own", {
  fit <- withr::with_seed(1, fit_classifier_density(faithful))
  values <- predict(fit, faithful)
  expect_identical(predict(fit, cbind(extra = 1, faithful[2:1])), values)
  expect_identical(predict(fit, faithful[140, ]), values[140])
  expect_refusal(predict(fit, faithful[1]), "`waiting`")
  expect_identical(predict(tilted, c(NA, Inf, 1)), c(NA, 0, predict(tilted, 1)))
})

test_that("a seed fixes the fit on any number of threads, and the fit survives saving", {
  expect_same_on_any_threads(function() {
    fit <- fit_classifier_density(two_modes, gaussian_mixture(0, 2.5), rounds = 1)
    list(fit, simulate(fit, 5000))
  })
  expect_identical(predict(unserialize(serialize(tilted, NULL)), -2:2), predict(tilted, -2:2))
})

test_that("bad input is refused by name", {
  expect_refusal(fit_classifier_density(airquality$Ozone, gaussian_mixture(0)), "na.rm")
  expect_equal(glance(fit_classifier_density(airquality[1:2], na.rm = TRUE))$nobs, 111)
  expect_refusal(fit_classifier_density(1:4), "at least 5 rows")
  expect_refusal(fit_classifier_density(rep(0.3, 6), gaussian_mixture(0)), "`x`.*constant")
  expect_refusal(fit_classifier_density(matrix(0, 5, 1001)), "limit is 1,000")
  expect_refusal(fit_classifier_density(1:9, classifier = "svm"), "`classifier`")
  expect_refusal(fit_classifier_density(1:9, rounds = -1), "`rounds`")
  expect_refusal(fit_classifier_density(1:9, dnorm), "`proposal`.*a function")
  expect_refusal(fit_classifier_density(1:9, distribution(sampler = rnorm)), "`proposal`.*density")
  expect_refusal(fit_classifier_density(faithful, gaussian_mixture(0)), "2 columns")
  expect_refusal(fit_classifier_density(1:9 > 4, gaussian_mixture(0)), "TRUE and FALSE")
  uniform <- distribution(function(x) dunif(x, log = TRUE), runif)
  expect_refusal(fit_classifier_density(1:9 / 6, uniform), "3 rows")
})


test_that("the methods describe the fit", {
  rounds <- tidy(tilted)
  expect_equal(rounds$round, 0:glance(tilted)$rounds)
  expect_equal(diff(rounds$log_density), rounds$gain[-1])
  expect_output(print(summary(tilted)), "Normaliser: .*se")
  expect_named(augment(tilted, 1:3), c("x", ".density", ".log_density"))
  expect_clean_plot(plot(tilted, data = two_modes))
  fit <- withr::with_seed(1, fit_classifier_density(iris[3:5], rounds = 0))
  expect_output(print(fit), "Classifiers: none")
  expect_output(print(summary(fit$proposal)), "Species, Petal.Width")
  expect_clean_plot(plot(fit))
})
