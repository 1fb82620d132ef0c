copies_in <- function(real, fake) {
  unname(count_copies(read_samples(real, fake)))
}

test_that("equal rows are found as match() finds them", {
  withr::local_seed(1)
  x <- matrix(sample(c(0, -0, 1, NA, NaN), 3000, TRUE), 1000)
  keys <- apply(replace(x, is.na(x), NA) + 0, 1, toString)
  expect_identical(core_first_equal_rows(x, new_job("")), match(keys, keys))
})

test_that("a sample against itself shares its rows and shows no difference", {
  withr::local_seed(1)
  x <- normal_table(200, 3)
  for (pair in list(list(x, x), list(x, x[sample(200), ]), list(faithful, faithful))) {
    result <- discern(pair[[1]], pair[[2]])
    expect_no_difference(result, 0)
    expect_match(result$notes[1], "The samples share")
    expect_near(predict(result$discriminator, pair[[1]], type = "ratio"), 1, 1e-9)
  }
})

test_that("resampled rows count once", {
  withr::local_seed(1)
  picks <- sample(300, 900, TRUE)
  repeats <- sum(duplicated(picks))
  expect_equal(copies_in(rnorm(300)[picks], rnorm(300)), c(repeats, 0, 0))
  # One null comparison in 25 reads a TV above 0.05, with or without copies, so several are made.
  results <- lapply(1:6, function(i) discern(normal_table(300, 3), normal_table(300, 3)[picks, ]))
  expect_lte(mean(vapply(results, function(result) result$estimate[["tv"]], 0)), 0.05)
  expect_lte(sum(vapply(results, `[[`, 0, "p.value") <= 0.05), qbinom(0.99, 6, 0.05))
  expect_match(results[[1]]$notes, paste("fake sample,", repeats, "copies"))
  expect_equal(nrow(augment(results[[1]])), 1200)
})

test_that("resampling causes no excess of false alarms", {
  withr::local_seed(1)
  p_values <- replicate(100, discern(sample(rnorm(25), 75, TRUE), rnorm(25), "logistic")$p.value)
  expect_lte(sum(p_values <= 0.05), qbinom(0.99, 100, 0.05))
})

test_that("a resampled sample keeps its shape where some ties are coincidences", {
  withr::local_seed(1)
  kept_fake <- function(real, fake) {
    samples <- read_samples(real, fake)
    samples$x[samples$rows[samples$y[samples$rows] == 0], 1]
  }
  costs <- function() rexp(2000) * (runif(2000) < 0.7)
  expect_near(mean(kept_fake(costs(), sample(costs(), 6000, TRUE)) == 0), 0.3, 0.04)
  rounded <- function() round(rnorm(500), 3)
  kept <- kept_fake(rounded(), sample(rounded(), 1500, TRUE))
  expect_near(length(kept), 500 * (1 - exp(-3)), 50)
  expect_near(sd(kept), 1, 0.1)
})

test_that("resampled rows of rounded tables cause no excess of false alarms", {
  withr::local_seed(1)
  for (table in list(faithful, iris[1:2], quakes[1:400, 3:4])) {
    p_values <- replicate(20, {
      half <- sample(nrow(table), nrow(table) / 2)
      fake <- table[-half, ][sample(length(half), 3 * length(half), TRUE), ]
      discern(table[half, ], fake, "logistic")$p.value
    })
    expect_lte(sum(p_values <= 0.05), qbinom(0.999, 20, 0.05))
  }
})

test_that("a discrete table that lacks some of the other's rows has no copies", {
  withr::local_seed(1)
  products <- normal_table(300, 2)
  real <- products[sample(300, 1000, TRUE), ]
  expect_equal(copies_in(real, products[sample(150, 1000, TRUE), ]), c(0, 0, 0))
})

test_that("rows that are equal by chance all count", {
  withr::local_seed(1)
  none <- c(0, 0, 0)
  expect_equal(copies_in(round(rnorm(1000), 2), round(rnorm(300), 2)), none)
  expect_equal(copies_in(log(rpois(500, 30)), log(rpois(500, 35))), none)
  expect_equal(copies_in(quakes$mag, rnorm(1000, 4.6)), none)
  expect_equal(copies_in(rep(1:5, 20), rep(6:10, 20)), none)
  result <- discern(rep(0:1, c(450, 50)), rep(0:1, c(50, 450)))
  expect_near(result$estimate[["tv"]], 0.8, 0.01)
  expect_length(result$notes, 0)
})

test_that("a point mass in one sample is a difference, not a copy", {
  withr::local_seed(1)
  result <- discern(c(rep(0, 150), rnorm(350)), rnorm(500))
  expect_near(result$estimate[["tv"]], 0.3, 0.04)
})

test_that("a few ties among rare values do not turn a point mass into copies", {
  withr::local_seed(1)
  areas <- function() c(double(1000), runif(20, 50, 500))
  tied <- areas()
  expect_equal(copies_in(c(tied, tied[1001:1002]), areas()), c(2, 0, 0))
})

test_that("rounding error is no difference", {
  withr::local_seed(1)
  tenths <- function() sample(30, 400, TRUE)
  expect_no_difference(discern(tenths() * 0.1, tenths() / 10))
  expect_no_difference(discern(rep(0.1 + 0.2, 50), rep(0.3, 50)))
  x <- cbind(c(rnorm(1000) * 10^runif(1000, -300, 300), rnorm(1e4)))
  expect_near(core_join_samples(x, -x, new_job("")) / rbind(x, -x), 1, 3e-15)
})
