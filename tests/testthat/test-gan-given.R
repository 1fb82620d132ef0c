people <- withr::with_seed(1, local({
  sex <- sample(c("F", "M"), 2000, TRUE)
  height <- rnorm(2000, ifelse(sex == "F", 165, 178), 7)
  kg <- round(height - 100 + rnorm(2000, sd = 5))
  data.frame(sex, height, kg, pounds = 2 * kg, pregnant = sex == "F" & runif(2000) < 0.2)
}))
gan <- quick_gan(people)

test_that("labels, sets and formulas condition the draws", {
  draws <- simulate(gan, 1000, seed = 1, given = list(sex = "F", kg = 50:90))
  expect_true(nrow(draws) == 1000 && all(draws$sex == "F" & draws$kg %in% 50:90))
  tall <- simulate(gan, 1000, seed = 1, given = ~ sex == "M" & height > 185)
  expect_true(all(tall$sex == "M" & tall$height > 185))
  expect_near(mean(tall$kg), with(people, mean(kg[sex == "M" & height > 185])), 1.5)
})

test_that("a fixed number gives the conditional law of the rest, from distinct draws", {
  draws <- simulate(gan, 600, seed = 1, given = list(height = 171.234))
  expect_true(all(draws$height == 171.234))
  expect_near(c(mean(draws$kg), sd(draws$kg)), c(71.234, 5), 1)
  expect_near(mean(draws$sex == "F"), 0.52, 0.1)
  heights <- simulate(gan, 600, seed = 1, given = list(pounds = 140))$height
  expect_identical(anyDuplicated(heights), 0L)
})

test_that("a fixed number goes with a rare condition, and with a set of fine numbers", {
  heavy <- simulate(gan, 20, seed = 1, given = ~ height == 171.234 & kg - height > -86)
  expect_true(all(heavy$height == 171.234 & heavy$kg > 85))
  draws <- simulate(gan, 400, seed = 1, given = list(sex = "F", height = c(165.01, 175.01)))
  expect_setequal(draws$height, c(165.01, 175.01))
  expect_near(mean(draws$height < 170), dnorm(0) / sum(dnorm(c(0, 10 / 7))), 0.12)
  expect_near(mean(draws$kg - draws$height), -100, 1.5)
})

test_that("equal rows share out the nearest donors, however many numbers they fix", {
  donors <- withr::with_seed(1, cbind(matrix(rnorm(50000), ncol = 5), c(10, 20)))
  donors[2, 1:5] <- 0
  taken <- core_gan_donors(cbind(matrix(0, 30, 5), 20), donors, new_job(""))
  distances <- rowSums(donors[, 1:5]^2) + 100 * (donors[, 6] != 20)
  expect_identical(taken, c(order(distances)[1:10], integer(20)))
})

test_that("a column that follows from a free one is matched exactly, and others nearly", {
  given <- read_given(list(height = 170, pounds = 140), gan$schema)
  layer <- list(rules = list(list(kind = "lookup", column = 4, parents = 3)))
  donors <- cbind(1, c(170, 180, 160:199), 70, c(142, 140, 2 * 21:60), 0)
  expect_identical(match_donors(given, 1, donors, NULL), 1L)
  expect_identical(match_donors(given, 1, donors, defined_by_free(layer, given)), 2L)
})

test_that("a fixed sum or product is solved for a free term", {
  withr::local_seed(1)
  x <- data.frame(a = rlnorm(1000, 0, 0.3), b = rlnorm(1000, 0, 0.3))
  for (join in c(`+`, `*`)) {
    x$both <- join(x$a, x$b)
    gan <- quick_gan(x)
    draws <- simulate(gan, 200, given = list(both = join(1.1, 1.1)))
    expect_equal(join(draws$a, draws$b), draws$both)
    expect_near(c(median(draws$a), median(draws$b)), 1.1, 0.1)
    for (j in 1:3) {
      expect_equal(impute(gan, replace(x[1:20, ], j, NA_real_)), x[1:20, ])
    }
  }
})

test_that("a row waits for a donor that has its rare label", {
  x <- withr::with_seed(1, data.frame(g = rep(c("rare", "usual"), c(300, 700)), y = rnorm(1000)))
  x$y <- x$y + 10 * (x$g == "rare")
  gan <- quick_gan(x, refine = FALSE)
  batches <- 0
  rare_at_last <- function(rows) {
    batches <<- batches + 1
    draws <- draw(gan, 20)
    if (batches < 3) draws[draws[, 2] < 4, , drop = FALSE][1:3, ] else draws
  }
  given <- read_given(data.frame(g = "rare"), gan$schema)
  expect_gt(withr::with_seed(1, draw_matched(gan, given, 1L, rare_at_last))[, 2], 5)
})

test_that("a data frame gets a draw for each row, in order, that keeps the rules", {
  wanted <- people[1:500, c("sex", "height")]
  draws <- simulate(gan, seed = 1, given = wanted)
  expect_equal(draws[names(wanted)], wanted, ignore_attr = TRUE)
  expect_near(sd(draws$kg - draws$height), 5, 0.7)
  expect_true(all(draws$pounds == 2 * draws$kg) && !any(draws$pregnant & draws$sex == "M"))
})

test_that("impute() fills the holes, and leaves a row's own fault alone", {
  holed <- transform(people[1:300, ], height = NA_real_)
  holed$pounds[1] <- 1
  filled <- withr::with_seed(1, impute(gan, holed))
  expect_identical(filled[-2], holed[-2])
  expect_near(sd(filled$kg - filled$height), 5, 1)
})

test_that("a condition that cannot be met is refused with the cause", {
  expect_refusal(simulate(gan, given = list(sex = "X")), "\"X\".*`sex`")
  expect_refusal(simulate(gan, given = list(height = Inf)), "`height`.*finite")
  expect_refusal(simulate(gan, given = list(sex = NA)), "too rare")
  expect_refusal(simulate(gan, given = list(kg = 70, pounds = 100)), "pounds == 100.*rules")
  expect_refusal(
    simulate(gan, given = data.frame(sex = c("F", "M"), pregnant = TRUE)), "of row 2.*rules"
  )
})
