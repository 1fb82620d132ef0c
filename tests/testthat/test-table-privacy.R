stored_numbers <- function(x) {
  rapply(list(x), as.double, c("numeric", "integer", "matrix"), how = "unlist")
}

test_that("a lone extreme is neither stored nor drawn, and ordinary tails lose little", {
  withr::local_seed(1)
  x <- data.frame(income = c(round(rlnorm(1000, 10.5, 0.6), 2), 5234567.89), age = runif(1001))
  x$tax <- 0.2 * x$income
  table <- read_fit_table(x)
  kept <- c(stored_numbers(table[c("layer", "values", "coded")]), layer_draws(x, 1e5)$income)
  expect_lt(max(kept[is.finite(kept)]), 1e6)
  expect_gt(max(read_fit_table(x, min_count = 1)$values), 5e6)
  shifts <- replicate(30, {
    x <- rlnorm(500, 0, sample(c(0.3, 1), 1))
    (mean(hide_lone_values(x, NULL, 3)) - mean(x)) / sd(x) * sqrt(500)
  })
  expect_lt(mean(abs(shifts)), 0.2)
})

test_that("only common codes are drawn", {
  withr::local_seed(2)
  for (mean in c(2, 200)) {
    draws <- layer_draws(c(rnbinom(1000, 2, mu = mean), rep(-1, 100), rep(-5, 6), -999), 20000)
    expect_setequal(draws[draws < 0], c(-1, -5))
  }
  postcodes <- sample(sample(10000:99999, 600), 3000, TRUE)
  expect_lt(mean(!layer_draws(postcodes) %in% postcodes), 0.01)
})

test_that("a rare label is drawn, but tells nothing of its row", {
  withr::local_seed(3)
  grade <- factor(c("CEO", sample(c("a", "b", "c"), 499, TRUE)))
  x <- data.frame(grade, salary = c(30, 40, 55, 61)[match(grade, c("a", "b", "c", "CEO"))])
  draws <- layer_draws(x, 20000)
  expect_near(mean(draws$grade == "CEO"), 1 / 500, 0.0012)
  expect_setequal(draws$salary[draws$grade == "CEO"], c(30, 40, 55))
  expect_false(61 %in% stored_numbers(read_fit_table(x)[c("layer", "coded")]))
})

test_that("rare text is not stored, in characters or in the levels of a factor", {
  withr::local_seed(4)
  for (once in c(2, 150)) {
    note <- c(paste("secret", seq_len(once)), sample(c("ok", "late"), 600, TRUE))
    for (x in c(list(data.frame(note)), if (once > 20) list(data.frame(note = factor(note))))) {
      expect_length(grepRaw("secret", serialize(read_fit_table(x), NULL)), 0)
      draws <- layer_draws(x, 20000)
      expect_near(mean(draws$note == "(other)"), (once >= 10) * once / length(note), 0.02)
    }
  }
  expect_error(read_fit_table(paste("name", 1:500)), "identifiers", class = "discern_error")
})

test_that("keys get new values, and a count that others follow does not", {
  withr::local_seed(5)
  x <- data.frame(a = rnorm(1000), id = 1001:2000, serial = sample(3000, 1000), step = 1:1000)
  x$level <- sin(x$step / 100) + rnorm(1000, sd = 0.3)
  expect_message(draws <- layer_draws(x), "`serial`")
  expect_identical(lapply(draws, class), lapply(x, class))
  expect_false(any(draws$id %in% x$id, draws$serial %in% x$serial, duplicated(draws$id)))
  expect_true(all(draws$step %in% x$step))
})

test_that("a column that fixes its groups' precise values is the cluster", {
  withr::local_seed(6)
  people <- data.frame(
    code = paste0("p", 1:120), age = runif(120, 20, 80), days = sample(9999, 120)
  )
  x <- transform(people[rep(1:120, sample(3:9, 120, TRUE)), ], reading = 0)
  x$reading <- rnorm(nrow(x))
  expect_message(found <- layer_draws(x), "`code`.*`cluster = FALSE`", class = "discern_message")
  for (draws in list(found, expect_silent(layer_draws(x, cluster = "code")))) {
    expect_named(draws, names(x))
    expect_false(any(draws$code %in% x$code, draws$age %in% x$age))
  }
  expect_message(draws <- layer_draws(x[-1]), "`cluster`")
  expect_false(any(draws$age %in% x$age))
  expect_true(all(expect_silent(layer_draws(x, cluster = FALSE))$age %in% x$age))
})

test_that("repeated rows are neither stored nor replayed", {
  withr::local_seed(10)
  x <- data.frame(a = rnorm(300), b = rexp(300), c = runif(300))
  expect_false(any(unlist(layer_draws(x[rep(1:300, 4), ])) %in% unlist(x)))
})

test_that("weights give the shares, and their column is not drawn", {
  withr::local_seed(11)
  x <- data.frame(a = rnorm(2000), kind = rep(c("u", "v"), 1000), w = c(1, 3))
  layer <- read_fit_table(x, weights = "w")$layer
  expect_equal(layer$shares[[2]]$share, c(0.25, 0.75))
  expect_named(layer_draws(x, weights = "w"), c("a", "kind"))
})

test_that("a value is hidden however few others its column has", {
  withr::local_seed(12)
  x <- data.frame(a = rnorm(400), pay = NA_real_, cost = 0)
  x$pay[7:8] <- c(5234567.89, 12)
  x$cost[7:9] <- c(5234567.89, 123.45, 321.11)
  kept <- stored_numbers(read_fit_table(x)[c("layer", "values", "coded")])
  expect_lt(max(kept[is.finite(kept)]), 1e4)
  expect_error(read_fit_table(x, cluster = rep(1:2, 200)), "2 clusters", class = "discern_error")
})

test_that("rare text is not stored in ordered levels or contrasts", {
  withr::local_seed(13)
  note <- factor(c(paste("secret", 1:30), sample(c("u", "v"), 300, TRUE)))
  for (note in list(as.ordered(note), `contrasts<-`(note, value = contr.treatment(levels(note))))) {
    expect_length(grepRaw("secret", serialize(read_fit_table(data.frame(note)), NULL)), 0)
  }
})

test_that("ids are new in any form, and a dose that never repeats is no id", {
  withr::local_seed(14)
  x <- data.frame(
    X = 1:400, a = rnorm(400), id = c(NA, sample(1001:1399)), case_no = I(sample(400))
  )
  x <- transform(x, dose = sample(400), person = sample(rep(1:100, 4)))
  x$mrn <- 5000L + x$person
  x$died <- runif(400) < plogis((x$dose - 200) / 60)
  draws <- suppressMessages(layer_draws(x, cluster = x$person))
  new <- mapply(function(drawn, real) !any(drawn %in% real), draws, x)
  expect_named(which(new), c("X", "a", "id", "case_no", "person", "mrn"))
  states <- data.frame(state = rep(state.name, 10), area = rep(state.area, 10), y = rnorm(500))
  draws <- expect_silent(layer_draws(states))
  expect_identical(draws$area, state.area[match(draws$state, state.name)])
})

test_that("new ids are no difference between a table and its fit", {
  withr::local_seed(15)
  rows <- function(ids) data.frame(id = ids, a = rnorm(300), b = rnorm(300))
  expect_lt(tv_distance(rows(301:600), fit_classifier_density(rows(1:300))), 0.3)
})
