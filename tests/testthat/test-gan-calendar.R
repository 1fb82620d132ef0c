test_that("weekdays, months and years follow from their date, NA included", {
  withr::local_seed(1)
  calendar <- function(day) {
    data.frame(
      day, weekday = weekdays(day), month = as.integer(format(day, "%m")), year = format(day, "%Y"),
      weekend = format(day, "%u") > "5"
    )
  }
  x <- calendar(replace(as.Date("2019-03-07") + sample(2000, 600), 1:30, NA))
  draws <- quick_draws(x)
  expect_identical(draws, calendar(draws$day))
  expect_gt(mean(!draws$day %in% x$day), 0.5)
})

test_that("times keep to working hours in their own zone, across changes of the clocks", {
  withr::local_seed(2)
  time <- as.POSIXct("2021-01-01", tz = "America/New_York") + round(runif(5000, 0, 6e7))
  working <- function(time) with(unclass(as.POSIXlt(time)), wday %in% 1:5 & hour %in% 9:16)
  x <- data.frame(time = time[working(time)])
  x$hour <- as.POSIXlt(x$time)$hour
  draws <- quick_draws(x)
  expect_true(all(working(draws$time)))
  expect_identical(draws$hour, as.POSIXlt(draws$time)$hour)
  expect_near(ecdf(draws$time)(x$time), ecdf(x$time)(x$time), 0.04)
})

test_that("monthly dates stay on the first of the month", {
  x <- data.frame(month = seq(as.Date("1990-01-01"), by = "month", length.out = 300))
  x$level <- withr::with_seed(3, cumsum(rnorm(300)))
  draws <- quick_draws(x)
  expect_true(all(draws$month %in% x$month))
  expect_gt(length(unique(draws$month)), 280)
})

test_that("monthly date-times and ends of months keep their places in the calendar", {
  firsts <- seq(as.Date("2001-01-01"), by = "month", length.out = 200)
  level <- withr::with_seed(5, rnorm(200))
  midnights <- lapply(c("UTC", "Europe/Berlin"), function(tz) as.POSIXct(format(firsts), tz = tz))
  for (month in c(midnights, list(firsts - 1))) {
    draws <- quick_draws(data.frame(month, level))
    expect_true(all(draws$month %in% month))
    expect_near(ecdf(draws$month)(month), ecdf(month)(month), 0.05)
  }
})

test_that("date-times over many decades are followed by the day", {
  firsts <- seq(as.Date("1960-01-01"), by = "month", length.out = 700)
  for (zone in c("UTC", "America/Sao_Paulo", "Pacific/Auckland")) {
    x <- data.frame(time = as.POSIXct(paste(firsts, "01:30"), tz = zone))
    x$weekday <- weekdays(x$time)
    draws <- quick_draws(x)
    expect_true(all(format(draws$time, "%d") == "01"))
    expect_identical(draws$weekday, weekdays(draws$time))
  }
})

test_that("rules hold where together they would leave hardly any draws", {
  withr::local_seed(6)
  days <- as.Date("2015-01-01") + 0:2500
  working <- days[format(days, "%u") < "6"]
  x <- list2DF(stats::setNames(replicate(10, sample(working, 800), FALSE), letters[1:10]))
  x$job <- .POSIXct(86400 * sample(900, 800) + runif(800, 3, 4) * 3600, "UTC")
  draws <- quick_draws(x)
  drawn <- do.call(c, draws[1:10])
  expect_true(all(drawn %in% working))
  expect_near(tabulate(as.POSIXlt(drawn)$wday) / length(drawn), rep(0.2, 5), 0.02)
  expect_true(all(format(draws$job, "%H") == "03"))
  expect_near(mean(as.POSIXlt(draws$job)$min), 29.5, 2)
})

test_that("a date follows from its date-time, and a weekday from a date with a fraction", {
  withr::local_seed(7)
  time <- as.POSIXct("2020-01-01", tz = "Asia/Kolkata") + c(NA, round(runif(600, 0, 1e8)))
  draws <- quick_draws(data.frame(day = as.Date(format(time, "%F")), time))
  expect_identical(format(draws$day), format(draws$time, "%F"))

  day <- as.Date("2020-01-01") + runif(600, 0, 2000)
  draws <- quick_draws(data.frame(day, weekday = weekdays(day)))
  expect_identical(draws$weekday, weekdays(draws$day))
})

test_that("dates at random get no rules, however few", {
  withr::local_seed(4)
  for (rows in rep(c(5, 20, 60, 400), 3)) {
    x <- data.frame(
      day = as.Date("2020-01-01") + sample(900, rows, TRUE), kind = sample(3, rows, TRUE),
      time = .POSIXct(runif(rows, 0, 1e8), "UTC"), flag = runif(rows) < 0.2
    )
    table <- read_table(x, "x")
    expect_length(unlist(find_calendar_rules(table$values, table$schema)), 0)
  }
})
