withr::with_seed(1, {
  real <- mixed_table(150)
  fake <- mixed_table(100)
  fake$count[1:40] <- fake$count[1:40] + 20L
  result <- discern(real, fake, conf.level = 0.9)
})

test_that("print() is a short report", {
  report <- capture.output(expect_invisible(print(result)))
  expect_lte(length(report), 10)
  expect_match(report, "the samples differ", all = FALSE)
  expect_match(report, "with 90% confidence", all = FALSE)
  expect_match(report, "Telling columns: +count", all = FALSE)
  expect_output(print(discern(iris, iris)), "no difference found.*share 1\\d\\d rows")
  expect_output(print(summary(result)), "kl_reverse")
})

test_that("tidy() and glance() hold the result's numbers", {
  expect_equal(tidy(result)$estimate, unname(result$estimate))
  expect_equal(tidy(result)$conf.low[1], result$conf.int[1])
  expect_refusal(tidy(result, conf.level = 0.5), "set in the call to discern")
  expect_equal(
    glance(result)[c("tv", "p.value", "n_real", "n_fake")],
    data.frame(tv = result$estimate[["tv"]], p.value = result$p.value, n_real = 150, n_fake = 100)
  )
})

test_that("augment() returns the rows, and shows which give the game away", {
  rows <- augment(result)
  expect_equal(rows[names(real)], rbind(real, fake))
  expect_equal(rows$.row, c(1:150, 1:100))
  expect_equal(as.vector(table(rows$.sample)), c(150, 100))
  expect_gte(sum(order(rows$.prob)[1:40] %in% 151:190), 38)
  expect_equal(augment(discern(1:9, 1:9 + 0.5))$x, c(1:9, 1:9 + 0.5))
})

test_that("plot() draws every kind of column and leaves the random stream alone", {
  withr::local_seed(1)
  stream <- .Random.seed
  expect_clean_plot(plot(result))
  expect_clean_plot(plot(result, columns = c("kind", "day", "flag", "amount")))
  expect_identical(.Random.seed, stream)
  expect_refusal(plot(result, columns = "size"), "`columns`")
})

test_that("a result from a newer format is refused", {
  broken <- result
  broken$format <- 99
  expect_refusal(print(broken), "format 99")
})

test_that("the scatter plot draws rows as often as their weights say", {
  rows <- rows_by_weight(rep(1:0, each = 4), c(1, 1, 1, 1, 30, 1e-3, 1e-3, 10))
  expect_equal(tabulate(rows), c(1, 1, 1, 1, 3, 0, 0, 1))
})
