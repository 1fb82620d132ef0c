test_that("a shift in one of ten columns is measured, bounded and located", {
  withr::local_seed(1)
  result <- discern(normal_table(2000, 10, 1), normal_table(2000, 10))
  truth <- c(tv = 2 * pnorm(0.5) - 1, js = 0.1114, kl = 0.5, kl_reverse = 0.5, auc = 0.7602)
  expect_s3_class(result, "htest")
  expect_named(result$estimate, names(truth))
  expect_near((result$estimate - truth) / result$se, 0, 3)
  expect_true(result$conf.int[1] > 0.3 && result$conf.int[1] < truth[["tv"]])
  expect_equal(result$conf.int[2], 1)
  expect_lt(result$p.value, 1e-30)
  expect_named(result$importance, c("variable", "importance"))
  expect_equal(telling_columns(result$importance), "x1")
  expect_false(is.unsorted(-result$importance$importance))
})

test_that("a pure interaction is measured and located", {
  withr::local_seed(1)
  real <- tilted_table(1500, 6, function(x) 1 + 0.8 * sign(x[, 2] * x[, 5]))
  result <- discern(real, normal_table(1500, 6))
  expect_near(result$estimate[["tv"]], 0.4, 0.05)
  expect_setequal(telling_columns(result$importance), c("x2", "x5"))
})

test_that("a broken identity between columns is found", {
  withr::local_seed(1)
  with_total <- function(x, sd) cbind(x, total = rowSums(x) + rnorm(nrow(x), sd = sd))
  result <- discern(with_total(normal_table(500, 3), 0.02), with_total(normal_table(500, 3), 0.08))
  crossing <- sqrt(32 * log(4) / 15)
  expect_near(result$estimate[["tv"]], 2 * (pnorm(crossing) - pnorm(crossing / 4)), 0.07)
})

test_that("samples that separate say so, with no NaN", {
  withr::local_seed(1)
  result <- discern(cbind(1:20, 3), cbind(1:20, 8))
  expect_gt(result$estimate[["tv"]], 0.98)
  expect_equal(telling_columns(result$importance), "V2")
  expect_true(all(is.finite(c(result$estimate, result$se))))
  expect_output(print(result), "KL is only\\s+bounded\\s+from\\s+below")
})

test_that("a row-number column tops the importance", {
  withr::local_seed(1)
  result <- discern(cbind(iris, row = 1:150), cbind(iris, row = 151:300))
  expect_equal(telling_columns(result$importance), "row")
})

test_that("columns are compared by value and by name", {
  withr::local_seed(1)
  real <- mixed_table(120)
  real$time <- as.POSIXct("2020-01-01", tz = "UTC") + runif(120, 0, 1e6)
  fake <- mixed_table(120, 0.6)
  fake$time <- as.POSIXct("2020-01-01", tz = "UTC") + runif(120, 0, 1e6)
  dressed <- transform(fake, kind = factor(kind, c("z", "c", "b", "a")), flag = as.integer(flag))
  dressed$count <- structure(as.double(fake$count), label = "Count", class = "labelled")
  attr(dressed$time, "tzone") <- "Asia/Tokyo"
  run <- function(fake) {
    withr::with_seed(1, discern(real, fake))[c("estimate", "p.value", "importance")]
  }
  expect_identical(run(rev(dressed)), run(fake))
  expect_equal(run(fake)$importance$variable[1], "amount")
})

test_that("the order of levels is no difference, and a level on one side is one", {
  withr::local_seed(1)
  labels <- sample(letters[1:4], 400, TRUE)
  expect_no_difference(discern(factor(labels), factor(labels, letters[4:1])), 0.01)
  expect_no_difference(discern(factor(labels), labels), 0.01)
  expect_near(discern(labels, replace(labels, 1:100, "z"))$estimate[["tv"]], 0.25, 0.04)
})

test_that("results do not depend on units", {
  withr::local_seed(1)
  real <- normal_table(300, 3, 1)
  fake <- normal_table(300, 3)
  run <- function(f) withr::with_seed(1, discern(f(real), f(fake)))
  plain <- run(identity)
  scaled <- run(function(x) x * rep(c(1e-6, 1e9, 1), each = 300) + rep(c(0, 0, 1e9), each = 300))
  expect_near(scaled$estimate, plain$estimate, 1e-4)
})

test_that("results are the same on any number of threads", {
  expect_same_on_any_threads(function() discern(mixed_table(150, 0.5), mixed_table(200)))
})

test_that("odd tables give finite results and plots", {
  withr::local_seed(1)
  odd_names <- function(x) stats::setNames(as.data.frame(x), c("a b", "{x}", "\u00e9"))
  pairs <- list(
    list(rnorm(5), rnorm(5)), list(rnorm(5), rnorm(2000)), list(rep(1, 9), rep(1, 9)),
    list(rep(NA, 30), rnorm(30)), list(normal_table(8, 60), normal_table(8, 60)),
    list(rnorm(60) * 1e300, rnorm(60) * 3e300), list(rep("a", 9), rep("b", 9)),
    list(odd_names(normal_table(40, 3, 2)), odd_names(normal_table(40, 3))),
    list(mixed_table(40, 1), mixed_table(40, 1))
  )
  for (pair in pairs) {
    result <- discern(pair[[1]], pair[[2]])
    expect_true(all(is.finite(with(result, c(estimate, se, p.value, importance$importance)))))
    expect_clean_plot(plot(result))
  }
})

test_that("bad input is refused, naming the cause", {
  expect_refusal(discern(iris, cbind(iris[-1], z = 1)), "`Sepal.Length`.*`z`")
  expect_refusal(discern(1:4, 1:9), "`real` must have at least 5 rows, not 4")
  expect_refusal(discern(1:9, letters), "must hold numbers, not labels")
  expect_refusal(discern(1:9, 1:9, conf.level = 95), "`conf.level`")
})

test_that("generated tables give valid results with each of our classifiers", {
  withr::local_seed(1)
  for (run in 1:40) {
    pair <- random_table_pair()
    result <- discern(pair[[1]], pair[[2]], sample(c("auto", "logistic", "boost", "mlp"), 1))
    numbers <- with(result, c(estimate, se, importance$importance, log_ratios))
    ratios <- predict(result$discriminator, pair[[2]], type = "ratio")
    expect_true(all(is.finite(c(numbers, ratios))))
    expect_true(result$p.value > 0 && result$p.value <= 1 && result$estimate[["tv"]] <= 1)
  }
})

test_that("a broken ratio is found from every seed, among missing values", {
  withr::local_seed(1)
  people <- function(error) {
    kg <- round(rlnorm(500, 4.3, 0.2))
    m <- rnorm(500, 1.7, 0.1)
    data.frame(kg, m = replace(m, 1:15, NA), bmi = kg / m^2 * exp(rnorm(500, sd = error)))
  }
  real <- people(0)
  fake <- people(0.01)
  expect_gt(min(replicate(3, tv_distance(real, fake))), 0.85)
})

test_that("each of our classifiers takes Inf as a value", {
  withr::local_seed(1)
  table <- function(odds) cbind(sample(c(Inf, -Inf, NA, 1, 2), 500, TRUE, odds), rnorm(500))
  real <- table(c(5, 0, 1, 2, 2))
  fake <- table(c(0, 5, 1, 2, 2))
  for (name in c("auto", "logistic", "boost", "mlp")) {
    result <- discern(real, fake, name)
    expect_near(result$estimate[["tv"]], 0.5, 0.08)
  }
  expect_clean_plot(plot(result))
})
