round_trip <- function(x) {
  table <- read_table(x, "x")
  decode_table(table$values, table$schema)
}

read_pair <- function(x, y) {
  read_table_pair(x, y, c("x", "y"))
}

# A comparison cannot tell the two apart, in whichever order they come.
expect_same_values <- function(x, y) {
  for (pair in list(read_pair(x, y), read_pair(y, x))) {
    testthat::expect_identical(unname(pair$values[[1]]), unname(pair$values[[2]]))
  }
}
