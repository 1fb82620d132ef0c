mixed_table <- function() {
  data.frame(
    number = c(0.5, NA, -2), count = c(3L, 1L, NA), flag = c(TRUE, NA, FALSE),
    word = c("b", "\u00e9", NA), group = factor(c("y", NA, "x"), c("y", "unused", "x")),
    grade = ordered(c("low", "high", NA), c("low", "mid", "high")),
    day = as.Date("2020-02-28") + c(0, 2, NA),
    time = as.POSIXct("2020-01-01 12:00", tz = "Asia/Tokyo") + c(0.5, NA, 60),
    wait = as.difftime(c(1, 2, NA), units = "mins")
  )
}

test_that("every container and kind of column survives a round trip", {
  frame <- mixed_table()
  expect_identical(round_trip(frame), frame)
  for (column in frame) expect_identical(round_trip(column), column)
  for (x in list(matrix(1:6, 3), cbind(a = c(1.5, 2), 3), cbind(a = c("u", "v"), b = "w"))) {
    expect_identical(round_trip(x), x)
  }
  skip_if_not_installed("tibble")
  expect_identical(round_trip(tibble::as_tibble(frame)), tibble::as_tibble(frame))
  skip_if_not_installed("data.table")
  expect_equal(round_trip(data.table::as.data.table(frame)), data.table::as.data.table(frame))
})

test_that("columns and levels are matched by name", {
  table <- read_table(mixed_table(), "x")
  other <- rev(mixed_table())
  other$extra <- list(1, 2, 3)
  other$group <- as.character(other$group)
  other$word <- factor(other$word, c("\u00e9", "b"))
  other$count <- as.double(other$count)
  units(other$wait) <- "secs"
  expect_equal(encode_table(other, table$schema, "y"), table$values)
})

test_that("the order of a factor's levels does not reach its numbers", {
  values <- c("b", "a", "c")
  expect_identical(read_table(factor(values, values), "x")$values, read_table(values, "x")$values)
})

test_that("unseen labels are 0, and a pair of tables shares its labels", {
  schema <- describe_table(c("a", "b"), "x")
  expect_identical(encode_table(c("z", NA, "b"), schema, "y"), cbind(c(0, NA, 2)))
  pair <- read_table_pair(factor(c("b", "c")), c("a", "b"), c("x", "y"))
  expect_identical(pair$values, list(cbind(c(2, 3)), cbind(c(1, 2))))
})

test_that("dates and date-times are compared by value", {
  day <- as.Date("2021-06-01")
  midnight <- as.POSIXct("2021-06-01", tz = "America/Lima")
  expect_equal(encode_table(midnight, describe_table(day, "x"), "y")[1], as.double(day))
  expect_equal(encode_table(day, describe_table(midnight, "x"), "y")[1], as.double(midnight))
})

test_that("bad tables are refused with the cause", {
  schema <- describe_table(data.frame(a = 1, `{b}` = 2, check.names = FALSE), "x")
  expect_refusal(encode_table(data.frame(a = 1), schema, "y"), "`y` lacks column `\\{b\\}`")
  expect_refusal(encode_table(cbind(a = "u", `{b}` = "v"), schema, "y"), "`a`.*numbers, not labels")
  expect_refusal(encode_table(matrix(0, 1, 3), schema, "y"), "2 columns, not 3")
  expect_refusal(read_table(list(1, 2), "x"), "vector, matrix or data frame")
  expect_refusal(read_table(data.frame(), "x"), "at least 1 column")
  expect_refusal(read_table(double(), "x"), "at least 1 row")
  expect_refusal(read_table(cbind(a = 1, a = 2), "x"), "repeats `a`")
  expect_refusal(read_table(data.frame(a = 1, b = Inf), "x"), "Inf in column `b`")
  expect_refusal(read_table(data.frame(a = I(list(1))), "x"), "`a`.*plain vector")
  expect_refusal(read_table(data.frame(a = I(diag(2))), "x"), "`a`.*2 x 2")
  expect_refusal(read_table(data.frame(a = 1i), "x"), "`a`.*complex")
  expect_refusal(read_table(data.frame(id = paste(1:50000)), "x"), "`id`.*50,000 distinct")
  expect_refusal(
    read_table_pair(cbind(a = 1, b = 1), cbind(a = 1, c = 1), c("x", "y")),
    "only `x` has column `b`, and only `y` has column `c`"
  )
})

test_that("density fits refuse NA and labels, naming the column", {
  x <- data.frame(a = 1:3, b = c(1, NA, 3))
  expect_refusal(read_complete_table(x, "x", FALSE), "NA in column `b`.*na.rm")
  expect_identical(read_complete_table(x, "x", TRUE)$rows, c(1L, 3L))
  expect_refusal(read_complete_table(iris, "x", FALSE), "`Species`")
})

test_that("a data frame whose columns differ in length is refused, naming them", {
  x <- structure(list(a = 1:3, b = 1:2), row.names = 1:3, class = "data.frame")
  expect_refusal(read_table(x, "x"), "3 rows, but not in column `b`")
})

test_that("rows are stacked as rbind() stacks them", {
  parts <- lapply(c(3, 0, 2), function(rows) matrix(seq_len(4 * rows) / rows, rows, 4))
  expect_identical(core_stack_rows(parts), do.call(rbind, parts))
})
