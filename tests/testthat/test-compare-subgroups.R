trips <- function(rows) {
  distance <- runif(rows, 200, 2000)
  data.frame(
    carrier = sample(c("AA", "DL", "UA"), rows, TRUE), origin = sample(c("EWR", "JFK"), rows, TRUE),
    hour = sample(6:22, rows, TRUE), distance = distance, time = distance / 8 + rnorm(rows, sd = 8)
  )
}
planted <- "carrier == \"UA\" & origin == \"EWR\" & hour >= 16"
meets <- function(rule, table) eval(str2lang(rule), table)

test_that("rows that one sample lacks read as their rule", {
  withr::local_seed(1)
  real <- trips(3000)
  fake <- trips(3000)
  result <- discern(real, fake[!meets(planted, fake), ])
  rules <- subgroups(result)
  expect_identical(list(rules$rule, rules$fake, rules$kind), list(planted, 0, "share"))
  expect_near(rules$real, 7 / 17 / 6, 0.02)
  expect_lt(rules$p.value, 1e-15)
  expect_output(print(result), planted, fixed = TRUE)
  expect_clean_plot(plot(result))
})

test_that("rows whose other columns are wrong read as their rule too", {
  withr::local_seed(1)
  fake <- trips(4000)
  fake$time <- fake$time + 50 * meets(planted, fake)
  rules <- subgroups(discern(trips(4000), fake))
  expect_identical(c(rules$rule[1], rules$kind[1]), c(planted, "within"))
})

test_that("rules are R code, for any name and kind of column", {
  withr::local_seed(1)
  table <- function(rows) {
    day <- as.Date("2020-01-01") + sample(0:29, rows, TRUE)
    size <- ifelse(runif(rows) < 0.5, NA, 1)
    data.frame("a b" = runif(rows) < 0.5, day, size, check.names = FALSE)
  }
  real <- table(1500)
  fake <- table(2000)
  lost <- function(x) x$`a b` & x$day < as.Date("2020-01-16") & is.na(x$size)
  rule <- subgroups(discern(real, fake[!lost(fake), ]))$rule[1]
  expect_identical(meets(rule, real), lost(real))
})

test_that("the search finds the best box of two conditions", {
  withr::local_seed(1)
  codes <- matrix(sample(4L, 900, TRUE), 300)
  y <- rbinom(300, 1, ifelse(codes[, 1] <= 2 & codes[, 3] > 1, 0.9, 0.1))
  options <- list(ordered = rep(TRUE, 3), weights = rep(1, 300), signed = TRUE)
  box <- core_find_box(codes, y, options, new_job(""))
  expect_identical(meets_conditions(codes, box), codes[, 1] <= 2 & codes[, 3] > 1)
  expect_identical(nrow(core_find_box(codes, double(300), options, new_job(""))), 0L)
})

test_that("no difference has no subgroups", {
  withr::local_seed(1)
  rules <- subgroups(discern(1:50, 1:50))
  expect_identical(dim(rules), c(0L, 5L))
  expect_refusal(subgroups(iris), "`result` must be the result of discern")
})

test_that("a rule on times means the same in any session's zone", {
  withr::local_seed(1)
  withr::local_timezone("UTC")
  start <- as.POSIXct("2020-01-01", "Asia/Tokyo")
  real <- data.frame(time = start + 3600 * rep(0:23, 20))
  fake <- real[real$time < start + 3600 * 12, , drop = FALSE]
  rule <- subgroups(discern(real, fake, "logistic"))$rule[1]
  expect_equal(mean(meets(rule, real)), 0.5)
})
