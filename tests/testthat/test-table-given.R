people <- data.frame(
  sex = c("F", "M"), age = c(30L, 70L), day = as.Date("2020-01-01") + 0:1, paid = c(TRUE, FALSE)
)
schema <- describe_table(people, "x")

test_that("a list, a formula and a data frame read as the same cells", {
  parts <- c("values", "fixed")
  listed <- read_given(list(paid = FALSE, sex = "M", age = 41), schema)[parts]
  expect_equal(listed$values, cbind(2, 41, NA, 0))
  expect_equal(read_given(~ "M" == sex & (age == 40 + 1 & !paid), schema)[parts], listed)
  frame <- data.frame(age = 41L, paid = FALSE, sex = factor("M"))
  expect_equal(read_given(frame, schema)[parts], listed)
})

test_that("a formula keeps its sets, ranges and constants", {
  old <- 65
  given <- read_given(~ old < age & age %in% 60:70 & day > "2020-01-01" & (paid | age > 68), schema)
  old <- 0
  expect_equal(given$ranges, list(list(column = 2L, lower = 65, upper = Inf)))
  rows <- cbind(1, c(65.4, 65.6, 69, 71, NA), 18263, c(1, 1, 0, 1, 1))
  expect_equal(rowSums(!meets_terms(given, rows)) == 0, c(FALSE, TRUE, TRUE, FALSE, FALSE))
})

test_that("a faulty condition is named", {
  expect_refusal(read_given(list(height = 1), schema), "column `height`")
  expect_refusal(read_given(~ height > 1, schema), "column `height`")
  expect_refusal(read_given(list("F"), schema), "`given`.*named list")
  expect_refusal(read_given(sex ~ age, schema), "`given`.*formula")
  expect_refusal(read_given(list(age = "old"), schema), "`age`.*numbers")
  expect_refusal(read_given(~ age > no_such_limit, schema), "no_such_limit")
  expect_refusal(meets_terms(read_given(~ age + 1, schema), diag(4)), "`age \\+ 1` gives")
  expect_error(read_given(~ sex == "X", schema), "\"X\".*`sex`", class = "discern_unmet_condition")
  expect_refusal(read_given(~ age == 1 & age == 2, schema), "`age`.*contradicts")
})

test_that("a formula may take a summary from the data, but not from the draws", {
  fit <- fit_mixture(faithful)
  draws <- simulate(fit, 3, seed = 1, given = ~ waiting == median(faithful$waiting))
  expect_equal(draws$waiting, rep(76, 3))
  expect_true(glance(conditional(fit, ~ waiting > median(faithful$waiting)))$exact)
  expect_refusal(simulate(fit, 2, seed = 1, given = ~ waiting > mean(waiting)), "each row alone")
  expect_refusal(conditional(fit, ~ waiting >= median(waiting)), "each row alone")
})

test_that("a fraction is not drawn in a column of whole numbers", {
  fit <- fit_mixture(airquality[c("Wind", "Temp")])
  expect_refusal(simulate(fit, given = list(Temp = 70.5)), "whole numbers")
  expect_refusal(simulate(fit, given = data.frame(Temp = c(70, NA, 70.5))), "Temp == 70.5")
  expect_lt(mean(conditional(fit, list(Temp = 70.5))), mean(conditional(fit, list(Temp = 70))))
})
