# Visits of patients, who differ from each other but come from one population.
patient_table <- function(ids, visits = 6, shift = 0) {
  rows <- data.frame(id = ids, height = rnorm(length(ids)), level = rnorm(length(ids), shift))
  rows <- rows[rep(seq_along(ids), each = visits), ]
  transform(rows, level = level + rnorm(nrow(rows), sd = 0.3))
}

series <- function(rows) {
  c(arima.sim(list(ar = 0.9), rows))
}

terms_test <- function(real, fake, ...) {
  samples <- read_samples(real, fake, sampling = new_sampling(...))
  terms_p_value(samples, moment_terms(samples))
}

test_that("a collapsed sample is far away, and the verdict says why", {
  withr::local_seed(1)
  real <- rnorm(1000)
  fake <- rep(rnorm(50), 20)
  result <- discern(real, fake)
  expect_gt(result$estimate[["tv"]], 0.95)
  expect_output(print(result), "Verdict:[^\n]*`fake` repeats its rows[^\n]*repeats = \"weight\"")
  expect_warning(tv_distance(fake, real), "`p` repeats its rows", class = "discern_warning")
  expect_output(print(fit_discriminator(real, fake)), "repeats its rows")
  expect_no_difference(discern(real, fake, repeats = "weight"), 0.2)
})

test_that("repeats and weights both change the distribution that is compared", {
  withr::local_seed(1)
  real <- rnorm(1500)
  x <- rnorm(1500)
  counts <- ifelse(x > 0, 5, 1)
  expect_near(tv_distance(real, rep(x, counts), repeats = "weight"), 1 / 3, 0.06)
  fake <- data.frame(x, counts)
  result <- discern(data.frame(x = real), fake, weights = "counts")
  expect_near(result$estimate[["tv"]], 1 / 3, 0.06)
  expect_true(result$conf.int[1] > 0.2 && result$conf.int[1] < 1 / 3)
  # Kish's effective size is 1500 * 3^2 / 13.
  expect_near(result$discriminator$effective_sizes, c(1500, 1038), 40)
})

test_that("weights that undo a tilt leave no difference", {
  withr::local_seed(1)
  tilted <- rnorm(1000, -0.6)
  weights <- exp(0.6 * tilted)
  expect_no_difference(discern(rnorm(1000), tilted, weights = list(fake = weights)))
  resample <- sample(tilted, 1000, TRUE, weights)
  expect_no_difference(discern(rnorm(1000), resample, repeats = "weight"))
})

test_that("every learner's loss is weighted", {
  withr::local_seed(1)
  real <- normal_table(1500, 2)
  fake <- normal_table(1500, 2)
  weights <- list(exp(0.7 * real[, 1]), NULL)
  at <- cbind(x1 = c(-0.65, 1.35), x2 = 0)
  installed <- c(lasso = "glmnet")[requireNamespace("glmnet", quietly = TRUE)]
  for (classifier in c(list("logistic", "boost", "mlp", glm_classifier()), names(installed))) {
    d <- fit_discriminator(real, fake, classifier, weights)
    expect_near(predict(d, at, type = "log_ratio"), c(-0.7, 0.7), 0.4)
  }
  samples <- read_samples(real, fake, sampling = new_sampling(weights))
  grid <- learn_grid(samples, list(list(rows = samples$rows, columns = 1)))
  expect_near(log_ratios_at(grid, at, list(1:2))[[1]], c(-0.7, 0.7), 0.6)
})

test_that("a row of weight 0 is as good as absent", {
  withr::local_seed(1)
  real <- rnorm(60, 1)
  fake <- rnorm(60)
  padded <- withr::with_seed(2, discern(real, c(99, fake), weights = list(NULL, c(0, rep(2, 60)))))
  expect_identical(padded$estimate, withr::with_seed(2, discern(real, fake))$estimate)
  expect_identical(augment(padded)$.row, c(1:60, 2:61))
  expect_identical(weights(padded) == 0, 1:61 == 1)
})

test_that("clusters stay in one fold, and are not mistaken for a difference", {
  withr::local_seed(1)
  real <- patient_table(1:50)
  fake <- patient_table(51:100)
  samples <- read_samples(real, fake, sampling = new_sampling(cluster = "id"))
  expect_identical(samples$schema$names, c("height", "level"))
  folds <- unique(data.frame(id = c(real$id, fake$id), fold = deal_folds(samples, 1:600, 5)))
  expect_identical(tabulate(folds$fold), rep(20L, 5))
  expect_no_difference(discern(real, fake, cluster = "id"), 0.2)
  expect_match(discern(real[-1], fake[-1])$doubt, "come in groups.*`height`.*`cluster`")
  expect_lt(discern(real, patient_table(51:100, shift = 1.2), cluster = "id")$p.value, 0.01)
  expect_null(discern(iris[51:100, 1:4], iris[101:150, 1:4])$doubt)
})

test_that("a cluster in both samples pairs them", {
  withr::local_seed(1)
  before <- data.frame(id = 1:40, level = rnorm(40))
  after <- transform(before, level = level + rnorm(40, 0.15, 0.1))
  expect_lt(discern(before, after, cluster = "id")$p.value, 0.01)
  expect_gt(discern(before[2], after[2])$p.value, 0.2)
})

test_that("false alarms keep their level under each design", {
  withr::local_seed(1)
  designs <- list(
    function() terms_test(patient_table(1:15)[-2], patient_table(16:40, 2)[-2], cluster = "id"),
    function() terms_test(series(400), series(400), serial = TRUE),
    function() terms_test(rnorm(40), sample(rnorm(40), 80, TRUE), repeats = "weight"),
    function() (\(x) terms_test(rnorm(50), x, weights = list(NULL, exp(x / 2))))(rnorm(50, -0.5))
  )
  for (design in designs) {
    expect_lte(sum(replicate(50, design()) <= 0.1), qbinom(0.999, 50, 0.1))
  }
})

test_that("a series is compared in blocks, or the verdict says that it should be", {
  withr::local_seed(1)
  # The autocorrelation time is (1 + 0.9) / (1 - 0.9), with a standard error of about 1.3.
  expect_near(autocorrelation_time(series(30000)), 19, 4)
  real <- replicate(3, series(600))
  fake <- replicate(3, series(600))
  expect_match(discern(real, fake)$doubt, "neighbouring rows are alike.*`serial = TRUE`")
  run <- function(...) withr::with_seed(1, discern(...))[c("estimate", "p.value")]
  expect_no_difference(run(real, fake, serial = TRUE), 0.25)
  expect_identical(run(ts(real), ts(fake)), run(real, fake, serial = TRUE))
  expect_null(discern(real, fake + 6)$doubt)
})

test_that("only the parameters of coda and posterior objects are compared", {
  skip_if_not_installed("coda")
  skip_if_not_installed("posterior")
  withr::local_seed(1)
  chains <- function() {
    coda::mcmc.list(replicate(2, coda::mcmc(cbind(mu = series(300), tau = series(300))), FALSE))
  }
  real <- chains()
  fake <- chains()
  run <- function(f) withr::with_seed(1, discern(f(real), f(fake)))
  expect_no_difference(run(identity), 0.25)
  expect_identical(run(posterior::as_draws_df)$estimate, run(identity)$estimate)
  expect_setequal(run(posterior::as_draws_array)$importance$variable, c("mu", "tau"))
})

test_that("a formula compares two groups of one table", {
  table <- transform(ToothGrowth, noise = sin(1:60), mass = 1 + 1:60 %% 3)
  first <- table$supp == "OJ"
  run <- function(...) withr::with_seed(1, discern(...))
  result <- run(supp ~ . - noise, data = table, weights = "mass")
  expected <- run(table[first, c(1, 3, 5)], table[!first, c(1, 3, 5)], weights = "mass")
  expect_identical(result[c("estimate", "p.value")], expected[c("estimate", "p.value")])
  expect_output(print(result), "30 `OJ` \\(real\\) and 30 `VC` \\(fake\\)")
  expect_identical(run(dose > 1 ~ log(len), table)$importance$variable, "log(len)")
  expect_identical(nobs(result), 60L)
})

test_that("bad designs are refused, naming the cause", {
  expect_refusal(discern(Species ~ ., iris), "`Species` must have 2 distinct values, not 3")
  expect_refusal(discern(supp ~ size, ToothGrowth), "`size` failed")
  expect_refusal(discern(supp ~ .), "`data` must be a data frame")
  expect_refusal(discern(1:9, 1:9, weights = 1:9), "`weights` must be a column's name, or a list")
  expect_refusal(discern(1:9, 1:9, weights = list(1:8, NULL)), "`weights`.*9 rows")
  expect_refusal(discern(trees, trees, cluster = "plot"), "`cluster` names column `plot`")
  expect_refusal(discern(1:9, 1:9, cluster = list(NULL, 1:9 %% 3)), "`fake`.* 4 clusters, not 3")
  expect_refusal(discern(1:9, 1:9, serial = "yes"), "`serial` must be TRUE or FALSE")
  expect_refusal(tv_distance(1:9, 1:9, repeats = "drop"), "`repeats` must be")
})

test_that("a misspelt name is refused, not passed over", {
  expect_refusal(discern(1:9, 1:9, weights = list(fak = 1:9, real = NULL)), "not `fak` and `real`")
  expect_refusal(tv_distance(1:9, 1:9, cluster = list(fake = 1:9, real = NULL)), "`p` and `q`")
  expect_refusal(discern(am ~ . - mgp, mtcars), "drops `mgp`")
})

test_that("a Metropolis chain is told to set `serial`, and a resample is not", {
  withr::local_seed(1)
  step <- function(x, move) if (runif(1) < dnorm(x + move) / dnorm(x)) x + move else x
  chain <- function() Reduce(step, rnorm(400, sd = 0.7), 0, accumulate = TRUE)
  expect_match(find_doubt(read_samples(chain(), chain())), "neighbouring rows are alike.*`serial")
  doubt <- find_doubt(read_samples(rnorm(400), rep(rnorm(100), each = 4)))
  expect_match(doubt, "`fake` repeats its rows: for a resample")
})

test_that("rows that are equal by chance are neither repeated nor shared", {
  withr::local_seed(1)
  people <- function(mean) {
    kg <- round(rnorm(1000, mean, 12))
    m <- round(rnorm(1000, 1.7, 0.09), 2)
    data.frame(kg, m, bmi = round(kg / m^2, 1))
  }
  samples <- read_samples(people(75), people(80))
  expect_length(c(find_doubt(samples), samples$notes), 0)
  costs <- function() sample(c(double(300), rexp(700)), replace = TRUE)
  expect_match(find_doubt(read_samples(costs(), costs())), "repeat their rows")
})
