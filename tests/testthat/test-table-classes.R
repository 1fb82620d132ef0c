# Columns as their packages build them.
haven_column <- function(codes, labels, ..., subclass = NULL) {
  class <- c(subclass, "haven_labelled", "vctrs_vctr", typeof(codes))
  structure(codes, labels = labels, ..., class = class)
}

angles <- function(values, units = "degrees", zero = 0, rotation = "counter") {
  frame <- list(type = "angles", units = units, modulo = "asis", zero = zero, rotation = rotation)
  structure(values, circularp = frame, class = c("circular", "numeric"))
}

hms_column <- function(seconds) structure(seconds, units = "secs", class = c("hms", "difftime"))

test_that("columns of the usual classes survive a round trip", {
  columns <- list(
    structure(1:3, label = "Age", units = "years", class = c("labelled", "integer")),
    structure(2:1, levels = c("a", "b"), label = "Arm", class = c("labelled", "factor")),
    structure(2020 + 0:2 / 12, class = "yearmon"), structure(2020.25, class = "yearqtr"),
    structure(18000:18002, class = c("IDate", "Date")), structure(60L, class = "ITime"),
    hms_column(c(1, 90)), angles(c(-170, 10)), haven_column(c(2, 1, NA), c(M = 1, F = 2)),
    haven_column(c(1L, 5L), c(low = 1L)), haven_column(c("m", "x"), c(Male = "m"))
  )
  for (column in columns) expect_identical(unclass(round_trip(column)), unclass(column))
  for (column in columns) expect_identical(class(round_trip(column)), class(column))
  expect_identical(round_trip(data.frame(a = I(1:2), b = ts(3:4))), data.frame(a = 1:2, b = 3:4))
})

test_that("draws of months are whole months, and quantiles of whole classes keep fractions", {
  months <- describe_table(structure(2020, class = "yearmon"), "x")
  expect_equal(unclass(decode_table(cbind(c(2020.26, 2020.99)), months)), c(2020.25, 2021))
  days <- structure(c(18000L, 18001L), class = c("IDate", "Date"))
  middle <- quantile(fit_kde(days, bandwidth = 1), 0.5, names = FALSE)
  expect_equal(middle, .Date(18000.5))
})

test_that("a zoo or ts matrix is read as its columns", {
  x <- cbind(a = c(1, 2, 4), b = c(3, 1, 2))
  for (series in list(ts(x), structure(x, index = 1:3, class = "zoo"))) {
    expect_identical(round_trip(series), x)
    expect_identical(predict(fit_kde(series, 1), series), predict(fit_kde(x, 1), x))
  }
  dates <- structure(c(1, 2), index = 1:2, oclass = "Date", class = "zoo")
  expect_identical(round_trip(dates), .Date(c(1, 2)))
})

test_that("durations are compared by value", {
  minutes <- c(7, 11.3, 50)
  expect_same_values(as.difftime(minutes, units = "mins"), hms_column(60 * minutes))
  expect_same_values(as.difftime(minutes / 60, units = "hours"), hms_column(60 * minutes))
  expect_same_values(structure(c(60L, 90L), class = "ITime"), .difftime(c(1, 1.5), "mins"))
})

test_that("units are converted, or refused if they cannot be", {
  skip_if_not_installed("units")
  metres <- units::set_units(c(1000, 1234, 70), "m")
  expect_same_values(metres, units::set_units(c(1, 1.234, 0.07), "km"))
  expect_same_values(units::set_units(1:2, "h"), .difftime(c(60, 120), "mins"))
  expect_equal(round_trip(metres), metres)
  expect_refusal(read_pair(metres, units::set_units(1, "kg")), "in kg.*converted to m")
})

test_that("64-bit integers are read by value", {
  skip_if_not_installed("bit64")
  large <- bit64::as.integer64(c(-3, 5e12, NA))
  expect_same_values(large, c(-3, 5e12, NA))
  expect_identical(as.character(round_trip(large)), as.character(large))
  expect_refusal(read_table(bit64::as.integer64("9007199254740993"), "x"), "as.character")
})

test_that("angles have a period, and are compared whatever their frame", {
  expect_identical(describe_table(angles(10), "x")$columns[[1]]$period, 360)
  expect_same_values(angles(c(0, 350, 90)), angles(c(360, -10, 90)))
  expect_same_values(angles(c(30, 80)), angles(c(60, 10), zero = pi / 2, rotation = "clock"))
  expect_same_values(angles(c(30, 80)), angles(c(30, 80) * pi / 180, "radians"))
})

test_that("labelled values are compared by label, and declared missing values are missing", {
  sex <- haven_column(c(1, 1, 2), c(M = 1, F = 2))
  expect_same_values(sex, haven_column(c(2, 2, 1), c(F = 1, M = 2)))
  expect_same_values(sex, factor(c("M", "M", "F")))
  expect_same_values(sex, c(1, 1, 2))
  swapped <- read_pair(sex, haven_column(c(1, 1, 2), c(F = 1, M = 2)))$values
  expect_true(all(swapped[[1]] != swapped[[2]]))
  expect_same_values(haven_column(c(5, 98), c(none = 98)), haven_column(c(5, -1), c(none = -1)))
  age <- haven_column(
    c(40, 999, 60, -8), c(refused = 999),
    na_values = 999, na_range = c(-9, -1), subclass = "haven_labelled_spss"
  )
  expect_identical(read_table(age, "x")$values, cbind(c(40, NA, 60, NA)))
  expect_identical(predict(fit_kde(sex, 1), 1:2), predict(fit_kde(c(1, 1, 2), 1), 1:2))
})

test_that("other classes are refused by name, and no attribute of each row is kept", {
  hours <- data.frame(a = 1:2)
  hours$a <- structure(c(0, 0), hour = c(7, 19), class = "Period")
  expect_refusal(read_table(hours, "x"), "`a` of `x` has the class <Period>")
  expect_refusal(predict(fit_kde(data.frame(a = 1:2), 1), hours), "<Period>")
  expect_refusal(read_table(utils::as.roman(1:3), "x"), "<roman>")
  noted <- structure(c(1, 2), source = c("ann", "bob"), label = "Dose")
  expect_identical(round_trip(noted), structure(c(1, 2), label = "Dose"))
})

test_that("sorting the result of augment() in place leaves the user's table alone", {
  skip_if_not_installed("data.table")
  fit <- fit_kde(faithful)
  for (x in list(data.table::data.table(faithful, key = "waiting"), data.table::copy(faithful))) {
    before <- data.table::copy(x)
    data.table::setorderv(augment(fit, x), ".density")
    expect_identical(x, before)
  }
})
