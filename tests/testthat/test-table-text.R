cities <- c("Z\u00fcrich", "Gen\u00e8ve", "Bern", NA)
remark <- function(text, mark) `Encoding<-`(text, mark)
latin <- iconv(cities, "UTF-8", "latin1")
spelt <- list(
  cities, latin, remark(cities, "unknown"), remark(latin, "unknown"), remark(cities, "bytes"),
  remark(latin, "UTF-8")
)

test_that("labels are matched by what they say, and come back as they came", {
  for (locale in c(Sys.getlocale("LC_CTYPE"), "C")) {
    withr::local_locale(c(LC_CTYPE = locale))
    for (text in spelt) {
      expect_identical(read_table(text, "x")$values, cbind(c(3, 2, 1, NA)))
      expect_same_values(text, cities)
      expect_identical(lapply(round_trip(text), charToRaw), lapply(text, charToRaw))
      levelled <- structure(c(1:3, NA), levels = text[1:3], class = "factor")
      expect_same_values(levelled, latin)
      expect_identical(round_trip(levelled), levelled)
    }
  }
})

test_that("column names are matched in any encoding", {
  named <- function(names) stats::setNames(data.frame(1, 2), names)
  expect_same_values(named(cities[1:2]), named(remark(latin[1:2], "unknown")))
})

test_that("samples from a Latin-1 file differ as their labels do", {
  withr::local_seed(1)
  v <- remark(latin[1:2], "unknown")
  expect_near(tv_distance(rep(v, c(180, 20)), rep(v, c(20, 180))), 0.8, 0.05)
})

test_that("ISO text is read as dates and times, and written as it came", {
  examples <- list(
    date = c("2020-02-29", NA, "0999-01-01"), date = c("2020-01-01", ""),
    datetime = "2021-03-28 02:30:00", datetime = c("1969-12-31T23:59:59.125Z", NA),
    datetime = "2020-01-01T00:10+05:30", datetime = "2020-01-01T22:00:00-0400",
    duration = c("00:00", "23:59"), duration = "07:05:09"
  )
  for (i in seq_along(examples)) {
    expect_identical(describe_table(examples[[i]], "x")$kinds, names(examples)[i])
    expect_identical(round_trip(examples[[i]]), examples[[i]])
    empty <- decode_table(matrix(0, 0, 1), describe_table(examples[[i]], "x"))
    expect_identical(empty, character())
  }
  minutes <- describe_table("2020-01-01 10:00", "x")
  expect_identical(decode_table(cbind(86399), minutes), "1970-01-02 00:00")
})

test_that("ISO text equals the dates and times that it spells", {
  days <- c("2020-01-31", "2021-06-01")
  expect_same_values(days, as.Date(days))
  times <- c("2020-01-31 10:00:00", "2021-06-01 23:30:05")
  expect_same_values(times, as.POSIXct(times, tz = "America/New_York"))
  expect_same_values("2020-01-01T12:00:00+02:00", as.POSIXct("2020-01-01 19:00", tz = "Asia/Tokyo"))
  expect_same_values("2020-01-01T12:00:00+02:00", "2020-01-01T10:00Z")
  expect_same_values(c("2020-01-01", "2020-01-02 06:00"), c("2020-01-01 00:00", "2020-01-02T06:00"))
  expect_same_values("01:30", .difftime(90, "mins"))
})

test_that("text that is not all ISO stays labels", {
  for (odd in c("2021-02-30", "unknown", "12:30", "2020-01-01x", "2020-01-01 25:00")) {
    expect_identical(describe_table(c(rep("2020-01-01", 30), odd), "x")$kinds, "label")
  }
  expect_identical(read_pair("2020-01-01", c("2020-01-01", "never"))$schema$kinds, "label")
  expect_refusal(encode_table("never", describe_table("2020-01-01", "x"), "y"), "must hold dates")
})

test_that("many dates are dates as a factor too, and beside a stray entry", {
  days <- format(as.Date("2020-01-01") + 1:99)
  expect_identical(read_table(factor(days), "x")$values, read_table(days, "x")$values)
  expect_identical(round_trip(factor(days)), factor(days))
  expect_message(read <- round_trip(c(days, "unknown")), "1 other value, such as .unknown.")
  expect_identical(read, c(days, NA))
  expect_equal(predict(categorical(stats::setNames(rep(1, 99), days)), days[1]), 1 / 99)
})

test_that("a factor's NA level comes back as that level", {
  expect_identical(round_trip(addNA(c("a", NA))), addNA(c("a", NA)))
})
