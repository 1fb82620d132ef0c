fit_with_seed <- function(...) withr::with_seed(1, suppressMessages(fit_classifier_density(...)))

# A label, a count that depends on it and has NA, and a rounded number that depends on both.
draw_visits <- function(rows) {
  group <- factor(sample(c("a", "b", "c"), rows, TRUE, c(0.5, 0.3, 0.2)))
  count <- rpois(rows, c(0.3, 2, 4)[group])
  level <- round(rnorm(rows, count * (group != "b") - 1, 1.5))
  data.frame(group, count = replace(count, group == "c" & runif(rows) < 0.4, NA), level)
}

visits <- fit_with_seed(withr::with_seed(1, draw_visits(1500)))
cells <- expand.grid(group = c("a", "b", "c"), count = c(NA, 0:25), level = -25:40)
cells$prob <- predict(visits, cells)

test_that("a chain's probabilities sum to 1, and are those of its draws", {
  expect_near(sum(cells$prob), 1, 0.01)
  draws <- simulate(visits, 20000, seed = 1)
  counts <- tabulate(match(do.call(paste, draws), do.call(paste, cells[1:3])), nrow(cells))
  expected <- 20000 * cells$prob
  common <- expected > 10
  statistic <- sum((counts - expected)[common]^2 / expected[common])
  expect_lt(statistic, qchisq(1 - 1e-4, sum(common)))
  missing <- is.na(draws$count)
  expect_near(mean(missing[draws$group == "c"]), 0.4, 0.08)
  expect_lt(mean(missing[draws$group != "c"]), 0.01)
  expect_identical(predict(visits, data.frame(group = "a", count = 1, level = NA)), NA_real_)
})

test_that("conditions and margins on any column agree with sums over the cells", {
  at <- cells[cells$level == 2, ]
  exact <- tapply(at$prob, at$group, sum) / sum(at$prob)
  draws <- simulate(visits, 3000, seed = 1, given = list(level = 2))
  expect_true(all(draws$level == 2))
  expect_near(proportions(table(draws$group)), exact, 0.035)
  rows <- simulate(visits, seed = 1, given = data.frame(level = rep(c(2, -3), 500)))
  expect_equal(rows$level, rep(c(2, -3), 500))
  expect_near(proportions(table(rows$group[rows$level == 2])), exact, 0.08)
  expect_near(predict(marginal(visits, "level"), data.frame(level = 2)) / sum(at$prob), 1, 0.25)
  high <- cells[cells$level > 3 & cells$group != "a", ]
  draws <- simulate(visits, 2000, seed = 1, given = ~ level > 3 & group %in% c("b", "c"))
  expect_near(mean(draws$level), weighted.mean(high$level, high$prob), 0.12)
  expect_error(
    simulate(visits, given = list(count = -4)), "count == -4",
    class = "discern_unmet_condition"
  )
})

test_that("imputations follow the conditional law of a normal, in both directions", {
  withr::local_seed(2)
  a <- rnorm(2000)
  fit <- fit_classifier_density(data.frame(a, b = 0.8 * a + 0.6 * rnorm(2000)))
  known <- rnorm(400)
  filled <- impute(fit, data.frame(a = c(known, known * NA), b = c(known * NA, known)))
  errors <- cbind(filled$b[1:400], filled$a[401:800]) - 0.8 * known
  expect_near(colMeans(errors), 0, 0.12)
  expect_near(apply(errors, 2, sd), 0.6, 0.09)
  expect_false(anyNA(impute(fit_classifier_density(airquality), airquality)))
})

test_that("smooth data get a smooth density of mass 1, which its CDF and quantiles share", {
  fit <- fit_with_seed(withr::with_seed(3, rgamma(2000, 3)))
  grid <- seq(0.0005, 60, by = 0.001)
  heights <- predict(fit, grid)
  expect_near(sum(heights) * 0.001, 1, 0.001)
  bulk <- grid > 0.8 & grid < 7
  expect_near(heights[bulk] / dgamma(grid[bulk], 3), 1, 0.25)
  probs <- predict(fit, c(1, 3, 6), type = "cdf")
  expect_near(probs, cumsum(heights)[c(1000, 3000, 6000)] * 0.001, 1e-4)
  expect_near(quantile(fit, probs), c(1, 3, 6), 1e-6)
  expect_near(predict(fit, -1), 0, 1e-10)
})

test_that("counts, zeros and codes keep their probabilities", {
  withr::local_seed(4)
  counts <- rpois(2000, 2)
  fit <- fit_classifier_density(counts)
  expect_near(predict(fit, c(2, 2.9), type = "cdf"), mean(counts <= 2), 0.025)
  expect_near(mean(simulate(fit, 20000) <= 2), predict(fit, 2, type = "cdf"), 0.012)
  expect_equal(unname(quantile(fit, c(0, 0.5))), c(0, 2))
  expect_lt(quantile(fit, 1), 2 * max(counts))

  rain <- rexp(2000) * (runif(2000) > 0.47)
  fit <- fit_classifier_density(rain)
  expect_near(c(predict(fit, 0), predict(fit, 0, type = "cdf")), mean(rain == 0), 0.02)
  expect_identical(unname(quantile(fit, 0.3)), 0)
  expect_gte(min(simulate(fit, 5000)), 0)

  expect_setequal(simulate(fit_classifier_density(mtcars), 2000)$am, 0:1)
  coded <- c(rpois(1000, 30), rep(-1, 200), rep(-5, 6), -999)
  coded <- simulate(fit_classifier_density(coded), 5000)
  expect_setequal(coded[coded < 0], c(-1, -5))
  codes <- sample(10000:99999, 600)
  draws <- simulate(fit_classifier_density(sample(codes, 3000, TRUE)), 3000)
  expect_lt(mean(!draws %in% codes), 0.01)
  expect_near(sd(simulate(fit_classifier_density(50 + sin(1:13)), 5000)), 0.75, 0.25)
})

test_that("weights and clusters are honoured", {
  withr::local_seed(5)
  x <- data.frame(a = rnorm(2000), b = runif(2000) < 0.5)
  x$w <- exp(x$a / 2) * (1 + 2 * x$b)
  expect_near(colMeans(simulate(fit_classifier_density(x, weights = "w"), 5000)), c(0.5, 0.75), 0.1)

  people <- matrix(rnorm(600), 200)
  rows <- people[rep(1:200, 5), ] + rnorm(3000, sd = 0.01)
  fresh <- matrix(rnorm(3000), ncol = 3)
  fit <- fit_classifier_density(rows, cluster = rep(1:200, 5))
  expect_lt(mean(rowSums(dnorm(fresh, log = TRUE)) - log_density_of(fit, fresh)), 0.2)
})

test_that("draws and imputations keep the rules", {
  withr::local_seed(6)
  x <- data.frame(age = sample(5:80, 1500, TRUE), a = rpois(1500, 400), b = rpois(1500, 900))
  x$job <- factor(ifelse(x$age < 16, NA, sample(c("u", "v"), 1500, TRUE)))
  x$total <- x$a + x$b
  fit <- fit_with_seed(x, rules = list(~ b > 2 * a | age > 40))
  draws <- simulate(fit, 3000)
  expect_identical(is.na(draws$job), draws$age < 16)
  expect_equal(draws$total, draws$a + draws$b)
  expect_true(with(draws, all(b > 2 * a | age > 40)))
  holes <- transform(x[1:40, ], a = NA)
  lawful <- with(x[1:40, ], b > 2 * a | age > 40)
  expect_equal(impute(fit, holes)$a[lawful], x$a[1:40][lawful])
  expect_identical(is.na(impute(fit, holes)$job), x$age[1:40] < 16)
})

test_that("what one row holds is neither stored nor drawn", {
  withr::local_seed(7)
  x <- data.frame(id = 1001:2001, income = c(round(rlnorm(1000, 10, 0.5), 2), 5234567.89))
  fit <- fit_classifier_density(x)
  stored <- rapply(unclass(fit), identity, "numeric", how = "unlist")
  draws <- simulate(fit, 5000)
  expect_false(any(abs(log2(abs(c(stored, draws$income)) / 5234567.89)) < 1, na.rm = TRUE))
  expect_false(any(draws$id %in% x$id) || anyDuplicated(draws$id) > 0)
  skip_if_not_installed("MASS")
  expect_refusal(fit_classifier_density(MASS::cpus), "`name`")
})

test_that("the order of the columns is found, and tidy() shows what each depends on", {
  withr::local_seed(8)
  x <- data.frame(c = rnorm(2000), b = rnorm(2000), a = rnorm(2000), idle = rnorm(2000))
  x$b <- sin(2 * x$c) + x$b / 2
  x$a <- sin(2 * x$b) + x$a / 2
  fit <- fit_classifier_density(x[4:1])
  columns <- tidy(fit)
  expect_equal(setdiff(columns$variable, "idle"), c("c", "b", "a"))
  expect_match(columns$depends_on[columns$variable == "a"], "^b")
  expect_near(glance(fit)$log_density, -2 * log(2 * pi * exp(1)) + 2 * log(2), 0.12)
  expect_refusal(AIC(fit), "logLik")
})

test_that("a chain is the same on any number of threads, and a damaged one is refused", {
  expect_same_on_any_threads(function() {
    fit <- fit_classifier_density(airquality)
    list(fit, simulate(fit, 1000), impute(fit, airquality[1:10, ]))
  })
  for (part in c("links", "regressions", "factors")) {
    broken <- visits$proposal
    broken[[part]] <- rev(broken[[part]])[-1]
    expect_refusal(simulate(broken, 1), "damaged")
  }
})

test_that("a column that another all but fixes has its margin, in either order", {
  withr::local_seed(9)
  a <- rnorm(1000)
  fit <- fit_classifier_density(data.frame(a, b = a + rnorm(1000, sd = 0.02)))
  at <- data.frame(a = seq(-1.5, 1.5, 0.5), b = seq(-1.5, 1.5, 0.5))
  expect_near(log(predict(marginal(fit, "a"), at) / predict(marginal(fit, "b"), at)), 0, 0.35)
  expect_error(
    simulate(fit, given = list(a = 0, b = NA)), "`b == NA` cannot be met: the fit gives",
    class = "discern_unmet_condition"
  )
})

test_that("a classifier of the user's cannot tell rare labels apart", {
  withr::local_seed(10)
  x <- data.frame(a = rnorm(500), label = factor(c(rep(c("u", "v"), 235), rep(LETTERS[1:15], 2))))
  seen <- character()
  spy <- classifier(
    function(x, y, weights) seen <<- union(seen, as.character(x$label)),
    function(model, x) rep(0.5, nrow(x))
  )
  fit_classifier_density(x, classifier = spy, rounds = 1)
  expect_setequal(seen, c("A", "u", "v"))
})
