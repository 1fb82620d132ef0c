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
