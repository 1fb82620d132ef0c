test_that("sums, products and changes of unit hold in every draw", {
  withr::local_seed(1)
  x <- data.frame(
    a = rpois(800, 20), b = rpois(800, 300) * rbinom(800, 1, 0.5), price = round(rlnorm(800, 3), 2),
    units = sample(9, 800, TRUE), celsius = rnorm(800, 15, 8)
  )
  x <- transform(x, total = a + b, bill = price * units, fahrenheit = 32 + 1.8 * celsius)
  draws <- quick_draws(x)
  expect_equal(draws$total, draws$a + draws$b)
  expect_equal(draws$bill, draws$price * draws$units)
  expect_equal(draws$fahrenheit, 32 + 1.8 * draws$celsius)
  expect_near(mean(draws$b == 0), mean(x$b == 0), 0.03)
  expect_true(all(mapply(function(a, b) min(a) >= min(b) && max(a) <= max(b), draws, x)))
})

test_that("a nearly exact relation keeps its spread, in spite of mistyped rows", {
  withr::local_seed(2)
  x <- data.frame(a = rexp(1000), b = rnorm(1000), group = sample(c("u", "v", "w"), 1000, TRUE))
  line <- function(x) 2.5 * x$a - x$b + 4 * (x$group == "v")
  x$y <- line(x) + rnorm(1000, sd = 0.02)
  x$y[1:3] <- 100
  draws <- quick_draws(x)
  expect_near(mad(draws$y - line(draws)), 0.02, 0.005)
})

test_that("an end never comes before its start", {
  withr::local_seed(3)
  x <- data.frame(start = as.Date("2020-01-01") + sample(1000, 600, TRUE), years = rpois(600, 8))
  x <- transform(x, end = start + sample(0:6, 600, TRUE), due = start + rpois(600, 2) * 100)
  x$years_here <- rbinom(600, x$years, 0.8)
  draws <- quick_draws(x)
  expect_setequal(as.double(draws$end - draws$start), 0:6)
  expect_true(all(draws$due >= draws$start & draws$years_here <= draws$years))
})

test_that("columns that are often equal stay so", {
  withr::local_seed(6)
  x <- data.frame(list_price = rlnorm(1000, 5))
  x$paid <- x$list_price * ifelse(runif(1000) < 0.6, 1, runif(1000, 0.3, 1))
  draws <- quick_draws(x, steps = 500)
  expect_near(mean(draws$paid == draws$list_price), mean(x$paid == x$list_price), 0.05)
  expect_true(all(draws$paid <= draws$list_price))
})

test_that("a column that another settles stays settled", {
  withr::local_seed(4)
  city <- sample(30, 900, TRUE)
  x <- data.frame(state = letters[city %% 4 + 1], city = paste0("c", city), height = sqrt(city))
  x$age <- runif(900, 0, 90)
  x$adult <- x$age >= 18
  draws <- quick_draws(x)
  expect_true(all(do.call(paste, draws[1:3]) %in% do.call(paste, x[1:3])))
  expect_gt(mean(draws$adult == (draws$age >= 18)), 0.995)
})

test_that("unrelated columns have no relations, however few the rows", {
  withr::local_seed(5)
  for (rows in rep(c(6, 15, 40, 300), 3)) {
    x <- data.frame(matrix(rexp(rows * 6), rows), matrix(sample(c("a", "b"), rows * 4, TRUE), rows))
    table <- read_table(
      rbind(x, transform(x[1, ], X1.1 = "c", X2.1 = "c", X3.1 = "c", X4.1 = "c")), "x"
    )
    expect_length(fit_coding(table$values, table$schema, "auto")$relations, 0)
  }
})

test_that("a sum of many parts is found, and so is one whose columns have NA of their own", {
  withr::local_seed(7)
  x <- data.frame(matrix(rpois(36000, 3), 600))
  draws <- quick_draws(cbind(x, total = rowSums(x)), 500, steps = 10)
  expect_equal(draws$total, rowSums(draws[1:60]))

  x <- transform(x[1:3], total = X1 + X2 + X3)
  x$X1[1:60] <- x$X2[50:110] <- x$total[100:160] <- NA
  draws <- quick_draws(x)
  expect_equal(range(with(draws, total - X1 - X2 - X3), na.rm = TRUE), c(0, 0))
  expect_near(colMeans(is.na(draws)), colMeans(is.na(x)), 0.03)
})

test_that("shares of a whole keep both their sum and their zeros", {
  withr::local_seed(8)
  sizes <- matrix(rexp(3200) * rbinom(3200, 1, 0.6), 800)
  sizes <- sizes[rowSums(sizes) > 0, ]
  for (x in list(sizes / rowSums(sizes), t(apply(sizes, 1, rmultinom, n = 1, size = 100)))) {
    draws <- quick_draws(x)
    expect_equal(rowSums(draws), rep(sum(x[1, ]), 4000))
    expect_near(colMeans(draws == 0), colMeans(x == 0), 0.06)
  }
})

test_that("a far code that two columns share is no relation, and leaves its gap empty", {
  withr::local_seed(9)
  x <- data.frame(age = round(runif(1000, 18, 90)), dose = rexp(1000) * 30)
  x[1:100, ] <- -999
  draws <- as.matrix(quick_draws(x, 20000))
  expect_false(any(draws > -999 & draws < -1))
})

test_that("repeated rows are neither stored nor replayed", {
  withr::local_seed(10)
  x <- data.frame(a = rnorm(300), b = rexp(300), c = runif(300))
  expect_false(any(unlist(quick_draws(rbind(x, x))) %in% unlist(x)))
  expect_lt(mean(do.call(paste, quick_draws(x[rep(1:300, 4), ])) %in% do.call(paste, x)), 0.05)
})

test_that("orderings that follow from others are not kept", {
  withr::local_seed(11)
  totals <- t(apply(matrix(rpois(3000, 1), 500), 1, cumsum))
  expect_equal(find_orderings(totals, rep("number", 6)), rbind(1:5, 2:6))
})

test_that("a generator that hardly ever keeps the rules still draws within range", {
  withr::local_seed(12)
  x <- do.call(cbind, lapply(1:15, function(j) diag(4)[sample(4, 300, TRUE), ]))
  expect_setequal(quick_draws(x, 500, steps = 1), 0:1)
})

test_that("a column that is NA wherever its parents are does not gain NA", {
  withr::local_seed(13)
  x <- data.frame(a = replace(rnorm(800), 1:150, NA), b = replace(rnorm(800), 101:250, NA))
  x$y <- x$a + x$b + rnorm(800, sd = 0.01)
  expect_near(colMeans(is.na(quick_draws(x, steps = 20))), colMeans(is.na(x)), 0.04)
})

test_that("smooth curves stay smooth", {
  withr::local_seed(14)
  at <- seq(0, 1, length.out = 60)
  x <- matrix(rexp(900), 300) %*% rbind(1, at, sin(3 * at)) + rnorm(18000, sd = 1e-4)
  roughness <- function(x) sd(diff(t(x), differences = 3))
  expect_lt(roughness(quick_draws(x, 500, steps = 10)), 3 * roughness(x))
})

test_that("columns are compared as R compares them", {
  withr::local_seed(15)
  a <- matrix(sample(c(1:4, NA), 93, TRUE) + 0, 31)
  b <- matrix(sample(c(1:4, NA), 62, TRUE) + 0, 31)
  count <- function(compare) apply(b, 2, function(y) colSums(compare(a, y), na.rm = TRUE))
  expect_equal(compare_columns(a, b), list(below = count(`<`), equal = count(`==`)))
})
