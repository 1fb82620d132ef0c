test_that("a column that passed through single precision is no different, with a note", {
  withr::local_seed(1)
  prices <- round(rlnorm(3000), 2)
  for (x in list(prices, rnorm(500), rep(0.1, 9), 1.6e9 + sample(1e6, 100))) {
    expect_same_values(x, as_float32(x))
    expect_match(read_pair(x, as_float32(x))$notes, "column `x` in single precision")
  }
  expect_same_values(prices, signif(as_float32(prices), 9))
  expect_equal(read_pair(as_float32(prices), prices)$values[[1]], matrix(prices))
  expect_lt(tv_distance(prices[1:1500], as_float32(prices[-(1:1500)])), 0.08)
})

test_that("digits lost in a text file make no difference", {
  expect_same_values(1:50 / 7, as.double(as.character(1:50 / 7)))
})

test_that("real differences in the last digits stay", {
  withr::local_seed(1)
  pairs <- list(
    list(1e9 + rnorm(500), 1e9 + rnorm(500, 1)), list(2^30 + c(0, 1000), 2^30 + c(1, 1001)),
    list(1e6 + sample(1e7, 500), runif(500, 1e6, 1e7)), list(sample(999) / 1024, runif(999)),
    list(rnorm(2000), rnorm(2000)), list(1.6e9 + runif(20, 0, 1e5), 1.6e9 + runif(20, 0, 1e5))
  )
  for (pair in pairs) {
    read <- read_pair(pair[[1]], pair[[2]])
    expect_identical(read$values, lapply(pair, matrix))
    expect_length(read$notes, 0)
  }
})

test_that("Inf is a value", {
  withr::local_seed(1)
  expect_near(tv_distance(rnorm(2000), c(rnorm(1800), rep(Inf, 200))), 0.1, 0.04)
})

test_that("labels past the limit are pooled, and common ones stay apart", {
  withr::local_seed(1)
  postcodes <- function() sprintf("P%05d", sample(30000, 8000, replace = TRUE))
  x <- postcodes()
  y <- postcodes()
  pair <- read_pair(factor(x), y)
  once <- names(which(table(c(x, y)) == 1))
  decoded <- as.character(decode_table(pair$values[[2]], pair$schema))
  expect_identical(decoded, replace(y, y %in% once, "(rare)"))
  expect_match(pair$notes, "labels held by at most 1 row each were pooled")
  expect_equal(encode_table("new", pair$schema, "y")[1], label_counts(pair$schema))
  expect_lt(tv_distance(x, y), 0.05)
  expect_near(tv_distance(x, replace(y, sample(length(y), 1600), "P99999")), 0.2, 0.05)
  unlimited <- describe_table(c(x, y), "x", most_labels = Inf)
  expect_identical(label_counts(unlimited), length(unique(c(x, y))))
})
