test_that("sums, products and changes of unit hold in every draw, rounded or not", {
  withr::local_seed(1)
  x <- data.frame(
    a = rpois(800, 20), b = rpois(800, 300) * rbinom(800, 1, 0.5), price = round(rlnorm(800, 3), 2),
    units = sample(9, 800, TRUE), celsius = rnorm(800, 15, 8), kg = round(rnorm(800, 75, 12), 1),
    cm = round(rnorm(800, 170, 9))
  )
  define <- function(x) {
    transform(
      x, total = a + b, bill = price * units, fahrenheit = 32 + 1.8 * celsius,
      bmi = round(kg / (cm / 100)^2, 1)
    )
  }
  x <- define(x)
  x$bmi[1:3] <- 99
  draws <- layer_draws(x)
  expect_equal(draws[1:10], define(draws)[1:10])
  expect_gt(mean(abs(draws$bmi - define(draws)$bmi) < 1e-9), 0.999)
  expect_near(mean(draws$b == 0), mean(x$b == 0), 0.04)
  expect_identical(found_rules(x)$broken[grep("bmi", found_rules(x)$rule)], 3L)
})

test_that("a near formula keeps its spread, in spite of mistyped rows", {
  withr::local_seed(2)
  x <- data.frame(a = rexp(1000), b = rnorm(1000), group = sample(c("u", "v", "w"), 1000, TRUE))
  line <- function(x) 2.5 * x$a - x$b + 4 * (x$group == "v")
  x$y <- replace(line(x) + rnorm(1000, sd = 0.02), 1:3, 100)
  draws <- layer_draws(x)
  expect_near(mad(draws$y - line(draws)), 0.02, 0.005)
})

test_that("a sum of many parts is found, and so is one among NA and codes", {
  withr::local_seed(7)
  x <- data.frame(matrix(rpois(36000, 3), 600))
  draws <- layer_draws(cbind(x, total = rowSums(x)), 500)
  expect_equal(draws$total, rowSums(draws[1:60]))

  x <- transform(x[1:3] + rpois(1800, 30), total = X1 + X2 + X3, other = rnorm(600))
  x$X1[sample(600, 60)] <- x$X2[sample(600, 60)] <- x$total[sample(600, 60)] <- NA
  x$other[sample(600, 500)] <- NA
  x$X3[200:230] <- -9
  draws <- layer_draws(x, 10000)
  expect_equal(range(with(subset(draws, X3 >= 0), total - X1 - X2 - X3), na.rm = TRUE), c(0, 0))
  expect_near(colMeans(is.na(draws)), colMeans(is.na(x)), 0.03)
})

test_that("shares of a whole keep both their sum and their zeros", {
  withr::local_seed(8)
  sizes <- matrix(rexp(3200) * rbinom(3200, 1, 0.6), 800)
  sizes <- sizes[rowSums(sizes) > 0, ]
  for (x in list(sizes / rowSums(sizes), t(apply(sizes, 1, rmultinom, n = 1, size = 100)))) {
    draws <- layer_draws(x)
    expect_equal(rowSums(draws), rep(sum(x[1, ]), 4000))
    expect_near(colMeans(draws == 0), colMeans(x == 0), 0.06)
  }
})

test_that("columns that are often equal stay so", {
  withr::local_seed(6)
  x <- data.frame(list_price = rlnorm(1000, 5))
  x$paid <- x$list_price * ifelse(runif(1000) < 0.6, 1, runif(1000, 0.3, 1))
  draws <- layer_draws(x)
  expect_near(mean(draws$paid == draws$list_price), mean(x$paid == x$list_price), 0.15)
  expect_true(all(draws$paid <= draws$list_price))
})

test_that("look-ups on one column or two hold, in spite of dirty and missing cells", {
  withr::local_seed(4)
  city <- sample(30, 2000, TRUE)
  x <- data.frame(
    state = letters[city %% 4 + 1], city = paste0("c", city), age = runif(2000, 0, 90),
    from = sample(3, 2000, TRUE), u = runif(2000, 0, 8), v = runif(2000, 0, 8)
  )
  x$from[city < 5] <- 1
  x$miles <- round(1000 * abs(sin(city + 40 * x$from)))
  band <- function(x) cut(x$age, c(0, 18, 40, 65, 90))
  square <- function(x) paste(floor(x$u), floor(x$v))
  x <- transform(x, band = band(x), square = square(x))
  routes <- function(x) paste(x$state, x$city, x$from, x$miles)
  clean <- x
  x$state[1:4] <- "a"
  for (absent in c(3, 200)) {
    x$band[seq_len(absent)] <- NA
    draws <- layer_draws(x)
    expect_true(all(routes(draws) %in% routes(clean)))
    expect_true(all(draws$band == band(draws), na.rm = TRUE))
    expect_near(mean(is.na(draws$band)), absent / 2000, 0.02)
    expect_gt(mean(draws$square == square(draws)), 0.99)
  }
})

test_that("values that a condition makes missing or fixed stay so", {
  withr::local_seed(5)
  for (age in list(sample(0:90, 1500, TRUE), runif(1500, 0, 90))) {
    x <- data.frame(age, job = sample(c("farm", "shop", "none"), 1500, TRUE))
    x$job[age < 16] <- NA
    x$pension <- ifelse(age < 67, NA, rlnorm(1500))
    x$hours <- ifelse(x$job %in% c(NA, "none"), 0, round(runif(1500, 5, 60)))
    x$job[which(age < 10)[1:3]] <- "shop"
    draws <- layer_draws(x)
    expect_identical(is.na(draws$job), draws$age < 16)
    expect_identical(is.na(draws$pension), draws$age < 67)
    expect_identical(draws$hours == 0, draws$job %in% c(NA, "none"))
  }
})

test_that("common levels that never meet are never drawn together", {
  withr::local_seed(2)
  x <- as.data.frame(matrix(sample(c("u", "v", "w"), 3600, TRUE), 1200))
  lawful <- function(x) with(x, V1 != V2 & V2 != V3 & (V1 != "u" | V3 != "u"))
  draws <- layer_draws(x[lawful(x), ])
  expect_true(all(lawful(draws)))
  expect_identical(nrow(unique(draws)), nrow(unique(x[lawful(x), ])))
})

test_that("orderings hold, strict or not, among NA and across dates and times", {
  withr::local_seed(3)
  x <- data.frame(first = as.Date("2020-01-01") + sample(300, 800, TRUE), years = rpois(800, 8))
  x$second <- x$first + sample(100, 800, TRUE)
  x$third <- replace(x$second + sample(100, 800, TRUE), 1:100, NA)
  x$second[80:200] <- NA
  x$paid <- as.POSIXct(format(x$first), tz = "Asia/Tokyo") + 86400 * (1 - rexp(800, 1 / 40))
  x$years_here <- rbinom(800, x$years, 0.8)
  x$years_here[1:2] <- x$years[1:2] + 5
  x$low <- rnorm(800, 10, 5)
  x$high <- x$low + rexp(800, 1 / 4)
  draws <- layer_draws(x)
  expect_true(with(draws, all(first < second, second < third, first < third, na.rm = TRUE)))
  expect_true(
    with(draws, all(as.Date(format(paid, "%F")) <= first, years_here <= years, low < high))
  )
})

test_that("weekdays, months and years follow from their date, NA included", {
  withr::local_seed(1)
  calendar <- function(day) {
    data.frame(
      day, weekday = weekdays(day), month = as.integer(format(day, "%m")), year = format(day, "%Y"),
      weekend = format(day, "%u") > "5"
    )
  }
  x <- calendar(replace(as.Date("2019-03-07") + sample(2000, 600), 1:30, NA))
  draws <- layer_draws(x)
  expect_identical(draws, calendar(draws$day))
  expect_gt(mean(!draws$day %in% x$day), 0.5)
  expect_near(mean(is.na(draws$day)), 0.05, 0.015)
})

test_that("times keep to working hours in their own zone, across changes of the clocks", {
  withr::local_seed(2)
  time <- as.POSIXct("2021-01-01", tz = "America/New_York") + round(runif(5000, 0, 6e7))
  working <- function(time) with(unclass(as.POSIXlt(time)), wday %in% 1:5 & hour %in% 9:16)
  x <- data.frame(time = time[working(time) | seq_along(time) == 1])
  x <- transform(x, hour = as.POSIXlt(time)$hour, day = as.Date(format(time, "%F")))
  draws <- layer_draws(x)
  expect_true(all(working(draws$time)))
  expect_identical(draws$hour, as.POSIXlt(draws$time)$hour)
  expect_identical(format(draws$day), format(draws$time, "%F"))
  expect_near(ecdf(draws$time)(x$time), ecdf(x$time)(x$time), 0.04)
})

test_that("firsts and ends of months keep their places, over many decades too", {
  withr::local_seed(5)
  firsts <- seq(as.Date("2001-01-01"), by = "month", length.out = 200)
  midnights <- lapply(c("UTC", "Europe/Berlin"), function(tz) as.POSIXct(format(firsts), tz = tz))
  for (month in c(midnights, list(firsts, firsts - 1))) {
    draws <- layer_draws(data.frame(month, level = rnorm(200)))
    expect_true(all(draws$month %in% month))
    expect_near(ecdf(draws$month)(month), ecdf(month)(month), 0.05)
  }
  firsts <- seq(as.Date("1960-01-01"), by = "month", length.out = 700)
  x <- data.frame(time = as.POSIXct(paste(firsts, "01:30"), tz = "America/Sao_Paulo"))
  draws <- layer_draws(transform(x, weekday = weekdays(time)))
  expect_true(all(format(draws$time, "%d") == "01"))
  expect_identical(draws$weekday, weekdays(draws$time))
})

test_that("numbers written as times or dates stay valid, and subtract as such", {
  withr::local_seed(9)
  clock <- function(minutes) 100 * (minutes %/% 60) + minutes %% 60
  x <- data.frame(delay = rpois(900, 30), due = sample(300:1300, 900, TRUE))
  x <- transform(x, left = clock(due + delay), due = clock(due))
  x$day <- as.integer(format(as.Date("2019-01-01") + sample(900, 900, TRUE), "%Y%m%d"))
  draws <- layer_draws(x)
  expect_equal(draws$left, clock(60 * (draws$due %/% 100) + draws$due %% 100 + draws$delay))
  expect_true(all(draws$due %% 100 < 60))
  expect_false(anyNA(as.Date(as.character(draws$day), "%Y%m%d")))
})

test_that("unrelated columns have hardly any rules, however few the rows", {
  withr::local_seed(5)
  counts <- vapply(rep(c(6, 15, 40, 300, 2000), 3), function(rows) {
    labels <- function(k) factor(c(1:2, sample(k, rows - 2, TRUE, 1:k)))
    x <- data.frame(
      matrix(rexp(rows * 4), rows), a = labels(2), b = labels(5), c = labels(20),
      count = rpois(rows, 3), day = as.Date("2020-01-01") + sample(900, rows, TRUE),
      time = .POSIXct(runif(rows, 0, 1e8), "UTC"), holed = replace(rnorm(rows), 1:3, NA)
    )
    nrow(found_rules(x))
  }, 0L)
  expect_lte(sum(counts), 1)
})

test_that("rules that leave hardly any draws are given up", {
  withr::local_seed(12)
  x <- do.call(cbind, lapply(1:15, function(j) diag(4)[sample(4, 300, TRUE), ]))
  expect_setequal(layer_draws(x, 500), 0:1)
})

test_that("declared rules are kept, counted, and refused by name", {
  withr::local_seed(10)
  x <- data.frame(a = runif(300), b = runif(300), `odd name` = "u", check.names = FALSE)
  x$c <- replace(sin(9 * x$a * x$b), 1:4, 0)
  limit <- 1.8
  wave <- function(t) sin(9 * t)
  declared <- list(c ~ wave(a * b), ~ a + b < limit | `odd name` != "u")
  expect_message(expect_message(draws <- layer_draws(x, rules = declared), "by 4 rows"), "a \\+ b")
  expect_equal(draws$c, sin(9 * draws$a * draws$b))
  expect_true(all(draws$a + draws$b < 1.8))
  table <- suppressMessages(read_fit_table(x, rules = declared))
  listed <- subset(tabulate_rules(table$layer$rules, table$schema), declared)
  expect_identical(listed$broken, c(4L, sum(x$a + x$b >= 1.8)))
  expect_length(
    grepRaw(writeBin(x$a[5], raw(), endian = "big"), serialize(table$layer, NULL), fixed = TRUE), 0
  )

  refused <- function(rule, pattern) {
    expect_error(suppressMessages(layer_draws(x, rules = rule)), pattern, class = "discern_error")
  }
  refused(~ a > b + 0.5, "`~a > b \\+ 0.5` is broken by")
  refused(~ abs(c - sin(9 * a * b)) < 1e-6, "leaves under 2%")
  refused(~ height > 0, "`height`")
  refused(~ a + b, "TRUE or FALSE")
  refused(a ~ a + 1, "by itself")
  refused(log(a) ~ b, "on its left")
  refused("a > b", "`rules`")
})

test_that("with its rules, a density of the free columns sums to 1 over all rows", {
  withr::local_seed(11)
  x <- data.frame(a = factor(sample(4, 900, TRUE)), b = factor(sample(3, 900, TRUE)))
  x <- transform(subset(x, a != 1 | b != 1), c = a %in% 1:2)
  table <- read_fit_table(x)
  layer <- table$layer
  expect_identical(layer$free, 1:2)
  all <- as.matrix(expand.grid(1:4, 1:3, 0:1)) + 0
  free <- layer$shares[[1]]$share[all[, 1]] * layer$shares[[2]]$share[all[, 2]]
  layer$lawful <- 1 - free[1]
  expect_near(sum(free * exp(rules_log_prob(layer, all))), 1, 0.002)
})

test_that("rare keys, sentinels, zeros and one stray row hide no rule", {
  withr::local_seed(13)
  k <- sample(300, 1000, TRUE, 1 / (1:300))
  draws <- layer_draws(data.frame(city = paste0("c", k), state = paste0("s", k %% 10)))
  named <- subset(draws, city != "(other)")
  expect_identical(named$state, paste0("s", as.integer(substring(named$city, 2)) %% 10))

  zip <- sample(sample(10000:99999, 600), 3000, TRUE)
  draws <- layer_draws(data.frame(zip, state = paste0("s", zip %% 7), y = rnorm(3000)))
  expect_gt(mean(draws$state == paste0("s", draws$zip %% 7)), 0.99)

  days <- as.Date("2020-01-01") + 0:900
  for (sentinels in c(1, 60)) {
    day <- sample(days[format(days, "%u") < "6"], 600)
    day[seq_len(sentinels)] <- as.Date("9999-12-31")
    draws <- layer_draws(data.frame(day, weekday = weekdays(day)))
    expect_true(all(format(draws$day, "%u") < "6"))
    expect_true(with(subset(draws, day < "2030-01-01"), all(weekday == weekdays(day))))
    expect_identical(any(draws$day > "2030-01-01"), sentinels > 1)
  }

  x <- data.frame(
    count = rpois(1000, 1), price = round(rlnorm(1000, 3), 2), start = sample(days, 1000, TRUE)
  )
  x <- transform(x, bill = count * price, end = start + 30 + round(rexp(1000, 1 / 100)))
  x$end[1] <- x$start[1] - 1
  draws <- layer_draws(x)
  expect_equal(draws$bill, draws$count * draws$price)
  expect_true(all(draws$start < draws$end))
})

test_that("a declared rule works row by row, and keeps no table", {
  withr::local_seed(14)
  x <- data.frame(a = runif(300), pay = c(5234567.89, rlnorm(299)))
  layer <- read_fit_table(x, rules = ~ pay >= min(x$pay) / 2)$layer
  expect_length(
    grepRaw(writeBin(x$pay[1], raw(), endian = "big"), serialize(layer, NULL), fixed = TRUE), 0
  )
  age <- runif(300)
  expect_error(
    read_fit_table(x, rules = ~ a < quantile(a, 0.9)), "row by row", class = "discern_error"
  )
  expect_error(read_fit_table(x, rules = ~ age > 0.1), "for each row", class = "discern_error")
})
