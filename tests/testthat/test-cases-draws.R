# Tables on which synthesisers go wrong, put to every fit that can draw from them. Only the GAN
# keeps point masses, ranges and NA: a density has none, and refuses NA and constants by name.

takes_labels <- list(
  fit_gan = function(x) quick_gan(x, steps = 30), fit_classifier_density = fit_classifier_density
)
fitters <- c(takes_labels, list(fit_kde = fit_kde, fit_mixture = fit_mixture))

for (name in names(fitters)) {
  draws_of <- function(x, n = 3000) {
    `attr<-`(simulate(withr::with_seed(1, fitters[[name]](x)), n, seed = 1), "seed", NULL)
  }

  test_that(paste0(name, "() draws whole numbers and dates as such"), {
    x <- withr::with_seed(1, data.frame(
      day = sample(31L, 200, TRUE), date = as.Date("2020-01-01") + sample(400, 200, TRUE),
      time = as.POSIXct("2020-01-01", tz = "Asia/Tokyo") + runif(200, 0, 1e6)
    ))
    draws <- draws_of(x)
    expect_identical(draws[0, ], x[0, ])
    expect_identical(unclass(draws$date), round(unclass(draws$date)))
  })

  test_that(paste0(name, "() takes 13 rows, or one column"), {
    for (x in list(trees[1:13, ], faithful["waiting"])) {
      spreads <- vapply(x, sd, 0)
      expect_near(colMeans(draws_of(x)) / spreads, colMeans(x) / spreads, 0.3)
    }
  })

  test_that(paste0(name, "() refuses 50,000 distinct labels by name"), {
    expect_refusal(draws_of(data.frame(a = 1:50000, id = paste(1:50000))), "`id`.*50,000")
  })

  if (name %in% names(takes_labels)) {
    test_that(paste0(name, "() keeps classes, levels and rare shares, with only factors"), {
      x <- withr::with_seed(2, data.frame(
        group = factor(rep(c("a", "b"), c(570, 30)), c("b", "unused", "a")),
        grade = ordered(sample(c("low", "high"), 600, TRUE), c("low", "high")),
        flag = runif(600) < 0.3, word = sample(c("x", "{y}"), 600, TRUE), same = "constant"
      ))
      draws <- draws_of(x)
      expect_identical(draws[0, ], x[0, ])
      expect_near(prop.table(table(draws$group)), c(0.05, 0, 0.95), 0.015)
      expect_false("unused" %in% draws$group)
      expect_true(all(draws$same == "constant"))
    })
  }

  if (!name %in% c("fit_gan", "fit_classifier_density")) {
    test_that(paste0(name, "() refuses constant numbers by name"), {
      expect_refusal(draws_of(cbind(trees, flat = 2)), "`flat`")
    })
  }
}

test_that("fit_kde() refuses NA by name", {
  expect_refusal(fit_kde(airquality[c("Wind", "Ozone")]), "`Ozone`.*`na.rm")
})

test_that("a GAN withstands the inputs that trouble densities", {
  outlier <- quick_draws(c(qnorm(ppoints(99)), 1e5))
  expect_near(quantile(outlier, c(0.1, 0.5, 0.9)), qnorm(c(0.1, 0.5, 0.9)), 0.15)
  expect_true(all(round(quick_draws(quakes$mag), 9) %in% (40:64 / 10)))
  expect_near(mean(quick_draws(c(rep(0, 9), 1, 4)) == 0), 9 / 11, 0.1)
  expect_near(quick_draws(data.frame(a = 1:6, b = c(0.1 + 0.2, 0.3, 0.3)))$b, 0.3, 1e-15)
  a <- qnorm(ppoints(60))
  line <- quick_draws(cbind(a, 3 * a))
  expect_equal(line[, 2], 3 * line[, 1])
  shifted <- quick_draws(a + 1e9) - 1e9
  expect_near(quantile(shifted, 1:9 / 10), qnorm(1:9 / 10), 0.15)
})
