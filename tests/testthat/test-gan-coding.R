test_that("draws keep point masses, whole numbers, precision and range", {
  withr::local_seed(1)
  x <- data.frame(
    cost = rexp(2000, 0.01) * (runif(2000) > 0.75), day = sample(31L, 2000, TRUE),
    weight = round(rnorm(2000, 70, 9), 1), code = sample(c(1, 2, 5, 99), 2000, TRUE),
    fives = 5 * rpois(2000, 30)
  )
  draws <- quick_draws(x)
  expect_near(mean(draws$cost == 0), mean(x$cost == 0), 0.025)
  expect_identical(lapply(draws, class), lapply(x, class))
  expect_true(all(mapply(function(a, b) min(a) >= min(b) && max(a) <= max(b), draws, x)))
  expect_identical(draws$weight, round(draws$weight, 1))
  expect_setequal(draws$code, c(1, 2, 5, 99))
  expect_true(all(draws$fives %% 5 == 0))
})

test_that("draws keep classes, levels and shares, and never use an unused level", {
  withr::local_seed(2)
  n <- 1000
  x <- data.frame(
    group = factor(sample(c("a", "b"), n, TRUE, c(0.95, 0.05)), c("b", "unused", "a")),
    grade = ordered(sample(c("low", "high"), n, TRUE), c("low", "high")),
    flag = runif(n) < 0.3, word = sample(c("x", "{y}", NA), n, TRUE),
    day = as.Date("2020-01-01") + sample(400, n, TRUE),
    time = as.POSIXct("2020-01-01", tz = "Asia/Tokyo") + 60 * sample(1e5, n), empty = NA
  )
  draws <- quick_draws(x)
  expect_identical(draws[0, ], x[0, ])
  expect_near(prop.table(table(draws$group)), prop.table(table(x$group)), 0.012)
  expect_false("unused" %in% draws$group)
  expect_setequal(draws$word, x$word)
  expect_true(all(as.double(draws$time) %% 60 == 0) && all(is.na(draws$empty)))
})

test_that("NA is as common as in the data, and in the same kinds of row", {
  withr::local_seed(3)
  x <- data.frame(age = rnorm(2000), income = rnorm(2000))
  x$income[runif(2000) < plogis(3 * x$age)] <- NA
  draws <- quick_draws(x, steps = 800)
  expect_near(mean(is.na(draws$income)), mean(is.na(x$income)), 0.03)
  expect_near(cor(draws$age, is.na(draws$income)), cor(x$age, is.na(x$income)), 0.07)
})

test_that("tiny, narrow, discrete, constant and wide tables all train", {
  tables <- list(
    mtcars[1:13, ], iris[c(1, 51, 101), ], faithful["waiting"], warpbreaks[-1],
    data.frame(a = rep(3, 20)),
    data.frame(a = 1:20 / 7, b = "same", c = 0.1), withr::with_seed(1, matrix(rnorm(300), 5)),
    data.frame(a = c(1.5, rep(NA, 19)), b = c(0.1 + 0.2, rep(0.3, 19)), c = c(1:3, rep(NA, 17))),
    cbind(c(1e-300, 2e-300, 7e-300, 1e-299), c(1e300, -1e300, 3e299, 0))
  )
  for (x in tables) {
    draws <- simulate(quick_gan(x, steps = 20), 50)
    expect_identical(dim(draws), c(50L, ncol(x)))
    for (j in seq_len(ncol(x))) {
      expect_true(anyNA(x[, j]) || !anyNA(draws[, j]))
      if (length(unique(x[, j])) == 1) expect_identical(unique(draws[, j]), x[1, j])
    }
  }
})

test_that("the order of levels, or characters in their place, changes nothing", {
  relevelled <- transform(iris, Species = factor(Species, rev(levels(Species))))
  as_text <- function(x) transform(x, Species = as.character(Species))
  expected <- as_text(quick_draws(iris, 20, steps = 20))
  expect_identical(as_text(quick_draws(relevelled, 20, steps = 20)), expected)
  expect_identical(quick_draws(as_text(iris), 20, steps = 20), expected)
})

test_that("normal scores are those of the margin, with ties spread over their share", {
  withr::local_seed(1)
  x <- cbind(c(rexp(3000), rep(0, 1000), NA), c(round(rnorm(4000)), 0))
  coding <- list(numbers = 1:2, margins = join_margins(apply(x, 2, profile_column)))
  middle <- score_numbers(x, coding, random = FALSE)
  expect_near(pnorm(middle[1:3000, 1]), ecdf(x[, 1])(x[1:3000, 1]), 0.01)
  expect_near(middle[3001:4000, 1], qnorm(0.125), 5e-4)
  expect_identical(which(is.na(middle)), 4001L)
  spread <- score_numbers(x, coding, random = TRUE)
  expect_near(apply(spread[-4001, ], 2, quantile, 1:9 / 10), qnorm(1:9 / 10), 0.04)
})

test_that("the map takes a generator's scores to the margins, NA and ties notwithstanding", {
  withr::local_seed(1)
  x <- data.frame(a = replace(rlnorm(3000), 1:900, NA), b = rpois(3000, 2), c = rcauchy(3000))
  draws <- quick_draws(x, 20000, steps = 20)
  for (j in 1:3) {
    at <- quantile(x[[j]], 1:19 / 20, na.rm = TRUE)
    expect_near(ecdf(draws[[j]])(at), ecdf(x[[j]])(at), 0.02)
  }
})

test_that("in a long table, zeros and codes go together as in the data before any training", {
  withr::local_seed(1)
  status <- sample(c(-2, -1, 0, 2), 6000, TRUE)
  paid <- runif(6000) < c(0.1, 0.9, 0.2, 0.8)[factor(status)]
  x <- data.frame(status, amount = paid * round(rlnorm(6000, 7), 2))
  x$amount[1:600] <- NA
  draws <- quick_draws(x, 20000, steps = 1)
  shares <- function(x) table(x$status, x$amount == 0, useNA = "ifany") / nrow(x)
  expect_near(shares(draws), shares(x), 0.02)
  expect_near(mean(log(draws$amount[which(draws$amount > 0)])), 7, 0.1)
})
