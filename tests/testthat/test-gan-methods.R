gan <- quick_gan(
  transform(iris, wide = Sepal.Width > 3.9, code = rep(c("x", "y"), 75)), 400, refine = TRUE
)

test_that("simulate() takes any count, and a seed", {
  expect_identical(simulate(gan, 0), simulate(gan, 1)[0, ])
  expect_identical(
    simulate(gan, 5, seed = 3), simulate(unserialize(serialize(gan, NULL)), 5, seed = 3)
  )
  expect_refusal(simulate(gan, -1), "`nsim`")
  expect_refusal(simulate(gan, 1, refined = FALSE), "`refined`")
})

test_that("a GAN says that it has no density, but has quantiles in one dimension", {
  rows <- simulate(gan, 2)
  expect_refusal(predict(gan, rows), "no density")
  expect_refusal(logLik(gan, rows), "no density")
  line <- quick_gan(qnorm(ppoints(2000)))
  expect_near(quantile(line, c(0.1, 0.5)), qnorm(c(0.1, 0.5)), 0.05)
  expect_near(predict(line, c(-1, 0), type = "cdf"), pnorm(c(-1, 0)), 0.015)
})

test_that("the reports agree with the fit", {
  expect_output(print(gan), "150 rows of 7 columns, 23 held out.*on 8 held-out.*TV.*Copy share")
  expect_output(print(summary(gan)), "copy_share")
  expect_identical(with(tidy(gan), step[kept]), glance(gan)$kept_step)
  expect_output(print(summary(gan$discriminator)), "Log loss")
})

test_that("the discriminator scores each row alone, with NA and unseen labels", {
  rows <- simulate(gan, 6, seed = 1)
  rows$Sepal.Length[1] <- NA
  rows$code[2] <- "new"
  scores <- augment(gan, rows)$.prob
  expect_true(all(scores > 0 & scores < 1))
  expect_equal(vapply(1:6, function(i) predict(gan$discriminator, rev(rows[i, ])), 0), scores)
})

test_that("plots work with and without data", {
  expect_clean_plot(plot(gan))
  expect_clean_plot(
    plot(gan, data = simulate(gan, 50), columns = c("Species", "wide", "Petal.Width"))
  )
  expect_clean_plot(plot(gan$discriminator))
  expect_clean_plot(
    plot(quick_gan(1:50, 5, keep = "last", refine = FALSE, loss = "wasserstein"), 1:9)
  )
  expect_refusal(plot(gan, columns = "none"), "`columns`")
})

test_that("the bindings refuse a damaged fit", {
  damage <- function(...) simulate(modifyList(gan, list(...)), 5)
  expect_refusal(damage(generator = list(parameters = 1:3)), "damaged")
  expect_refusal(damage(design = list(levels = c(3L, 200L))), "damaged")
  expect_refusal(damage(design = list(normals = -1)), "damaged")
  expect_refusal(damage(map = 1:3), "damaged")
  expect_refusal(damage(coding = list(numbers = c(1, 2, 3, 99))), "damaged")
  expect_refusal(damage(coding = list(margins = list(sizes = rep(1e6, 4)))), "damaged")
})
