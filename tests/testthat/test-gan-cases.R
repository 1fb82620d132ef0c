# Raw tables on which synthesisers go wrong, through the whole of fit_gan(): rules, trees and
# raking.

fit_case <- function(x, ...) {
  withr::with_seed(1, fit_gan(x, steps = 100, hidden = 16, ...))
}

case_draws <- function(x, n = 5000, ...) {
  simulate(fit_case(x, ...), n, seed = 1)
}

stored_numbers <- function(gan) {
  numbers <- rapply(unclass(gan), function(x) if (is.double(x)) c(x))
  numbers[is.finite(numbers)]
}

test_that("thinning leaves rates and means as they were, with real routes and times", {
  withr::local_seed(1)
  n <- 3000
  routes <- expand.grid(origin = c("a", "b", "c"), dest = sprintf("d%02d", 1:12))
  routes$distance <- sample(200:2500, 36)
  x <- routes[sample(30, n, TRUE), ]
  minutes <- sample(300:1300, n, TRUE)
  x$planned <- minutes %/% 60 * 100 + minutes %% 60
  x$delay <- round(rexp(n, 1 / (5 + minutes / 50))) - 5
  x$air_time <- round(x$distance / 7 + rnorm(n, 20, 4))
  x[runif(n) < 0.03, c("delay", "air_time")] <- NA
  draws <- case_draws(x, 30000)
  figures <- function(x) {
    with(x, cbind(is.na(delay), origin == "a", distance, planned, delay, air_time, delay > 60))
  }
  errors <- colMeans(figures(draws), na.rm = TRUE) - colMeans(figures(x), na.rm = TRUE)
  expect_near(errors / apply(figures(x), 2, sd, na.rm = TRUE) * sqrt(n), 0, 2)
  expect_true(all(do.call(paste, draws[1:3]) %in% do.call(paste, x[1:3])))
  expect_lt(mean(draws$planned %% 100 >= 60), 0.01)
})

test_that("conditions, bands and formulas hold in every draw, found or declared", {
  withr::local_seed(2)
  n <- 2000
  x <- data.frame(age = sample(0:90, n, TRUE), kg = round(rnorm(n, 70, 9), 1))
  x$m <- round(runif(n, 1.5, 2), 2)
  x$bmi <- round(x$kg / x$m^2, 1)
  x$job <- ifelse(x$age < 16, NA, sample(c("farm", "shop", "office"), n, TRUE))
  x$pension <- ifelse(x$age < 67, NA, round(rlnorm(n, 7, 0.3)))
  band <- function(age) as.character(cut(age, c(-1, 17, 39, 64, 99)))
  x$band <- replace(band(x$age), 1:3, NA)
  for (declared in list(NULL, list(bmi ~ round(kg / m^2, 1), ~ bmi < 38))) {
    draws <- suppressMessages(case_draws(x, rules = declared))
    expect_true(all(is.na(draws$job[draws$age < 16])) && all(is.na(draws$pension[draws$age < 67])))
    expect_true(all(draws$band == band(draws$age), na.rm = TRUE))
    expect_near(draws$bmi, draws$kg / draws$m^2, 0.05 + 1e-9)
  }
  expect_lt(max(draws$bmi), 38)
})

test_that("rows that break a declared rule do not heap draws on its edge", {
  x <- withr::with_seed(1, data.frame(a = rnorm(1000), b = rexp(1000)))
  gan <- suppressMessages(fit_case(x, rules = list(~ b < 2)))
  b <- simulate(gan, 5000, seed = 1)$b
  expect_near(mean(b > 1.8), mean(x$b[x$b < 2] > 1.8), 0.015)
  expect_gt(glance(gan)$acceptance, 0.15)
})

test_that("points lie in the cell that their label names", {
  x <- withr::with_seed(3, data.frame(u = runif(4000), v = runif(4000)))
  cell <- function(x) paste(ceiling(8 * x$u), ceiling(8 * x$v))
  draws <- case_draws(cbind(x, cell = cell(x)))
  expect_gt(mean(draws$cell == cell(draws)), 0.98)
})

test_that("dates that rise strictly still do, and no time passes its due date", {
  withr::local_seed(4)
  x <- data.frame(first = as.Date("2020-01-01") + sample(200, 1000, TRUE))
  x$second <- x$first + 1 + rpois(1000, 30 * rexp(1000))
  x$third <- x$second + 1 + rpois(1000, 30 * rexp(1000))
  x$paid <- as.POSIXct(format(x$third), "UTC") - round(86400 * 40 * rexp(1000))
  x$second[runif(1000) < 0.2] <- NA
  draws <- case_draws(x)
  expect_true(with(draws, all(first < second, second < third, first < third, na.rm = TRUE)))
  expect_true(all(as.Date(draws$paid) <= draws$third))
})

test_that("only codes that exist are drawn, and not a lone one", {
  withr::local_seed(5)
  postcodes <- sample(10000:99999, 600)
  x <- data.frame(
    count = c(-999, rep(-5, 6), rep(-1, 300), rpois(2693, 6)), post = sample(postcodes, 3000, TRUE)
  )
  draws <- case_draws(x, 10000)
  expect_setequal(draws$count[draws$count < 0], c(-1, -5))
  expect_gt(mean(draws$post %in% postcodes), 0.99)
})

test_that("13 values keep their spread", {
  expect_near(sd(case_draws(50 + sin(1:13))), 0.7, 0.07)
})

test_that("nothing near a lone income is stored or drawn", {
  withr::local_seed(6)
  x <- data.frame(income = round(rlnorm(1000, 10.5, 0.5), 2), age = rnorm(1000))
  x$income[1] <- 5234567.89
  gan <- fit_case(x, control = gan_control(refine = TRUE))
  gan$seed <- NULL
  expect_lt(max(stored_numbers(gan), simulate(gan, 20000)$income, na.rm = TRUE), x$income[1] / 2)
  expect_gt(max(case_draws(x, 20000, min_count = 1)$income), x$income[1] / 2)
})

test_that("a label that one row holds tells nothing of that row", {
  withr::local_seed(7)
  grade <- factor(c("chief", sample(c("a", "b", "c"), 999, TRUE)))
  x <- data.frame(
    grade,
    salary = c(a = 30, b = 45, c = 60, chief = 987)[as.character(grade)],
    town = c("t9", sample(paste0("t", 1:9), 999, TRUE)), age = round(c(61, rnorm(999, 40, 9)))
  )
  gan <- fit_case(x, control = gan_control(refine = TRUE))
  chiefs <- simulate(gan, 150, seed = 1, given = list(grade = "chief"))
  expect_true(all(chiefs$salary %in% c(30, 45, 60)))
  expect_lt(mean(chiefs$town == "t9"), 0.25)
  expect_near(mean(chiefs$age), 40, 4)
})

test_that("once-only text is neither stored nor drawn", {
  secrets <- paste("note", 1:150)
  withr::local_seed(8)
  x <- data.frame(text = c(secrets, rep(c("none", "ok"), 425)), y = rnorm(1000))
  gan <- fit_case(x)
  stored <- rapply(unclass(gan), identity, "character")
  expect_false(any(secrets %in% c(stored, simulate(gan, 5000)$text)))
})

test_that("patients get new ids, and their fixed measurements are not replayed", {
  withr::local_seed(9)
  patients <- data.frame(id = 1:200, age = runif(200, 30, 80), days = sample(5000, 200))
  x <- cbind(patients[rep(1:200, 6), ], visit = rep(1:6, each = 200), level = rlnorm(1200))
  expect_message(guessed <- case_draws(x), "`id`.*`cluster = FALSE`")
  for (draws in list(guessed, expect_silent(case_draws(x, cluster = "id")))) {
    expect_named(draws, names(x))
    expect_false(any(draws$id %in% x$id) || any(draws$age %in% x$age))
  }
})

test_that("row numbers are new and distinct", {
  ids <- case_draws(withr::with_seed(10, data.frame(id = 1001:2000, y = rnorm(1000))))$id
  expect_true(is.integer(ids) && !anyDuplicated(ids) && !any(ids %in% 1001:2000))
})

test_that("weights set the margins and the links, and their column is not drawn", {
  withr::local_seed(11)
  x <- data.frame(a = rnorm(4000), b = rnorm(4000), g = sample(c("u", "v"), 4000, TRUE))
  # This tilts independent normals to a correlation of 1 / 3, and `g` to 3 : 1.
  x$w <- with(x, exp(0.4 * a * b - 0.1 * (a^2 + b^2))) * ifelse(x$g == "u", 3, 1)
  draws <- case_draws(x, 20000, weights = "w")
  expect_named(draws, c("a", "b", "g"))
  expect_near(mean(draws$g == "u"), weighted.mean(x$g == "u", x$w), 0.015)
  expect_near(cor(draws$a, draws$b), cov.wt(x[1:2], x$w, cor = TRUE)$cor[1, 2], 0.12)
})

test_that("the printed TV is the one that discern() finds on fresh rows", {
  withr::local_seed(12)
  rows <- function() transform(data.frame(a = rnorm(4000)), b = abs(a) + rnorm(4000, sd = 0.5))
  gan <- fit_gan(rows(), steps = 1, control = gan_control(refine = FALSE))
  fresh <- discern(rows(), simulate(gan, 4000))$estimate[["tv"]]
  expect_gt(fresh, 0.25)
  expect_near(glance(gan)$tv, fresh, 0.05 + 2 * glance(gan)$tv_se)
  expect_output(print(gan), "can be told from real rows")
  expect_output(print(fit_case(rnorm(100))), "no difference found, but 5 rows could hide")
})
