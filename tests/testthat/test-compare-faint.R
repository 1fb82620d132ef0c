test_that("a shift between unit normals has these divergences", {
  p <- gaussian_mixture(0)
  q <- gaussian_mixture(0.8)
  exact <- vapply(c(tv_distance, js_divergence, kl_divergence, hellinger_distance), \(f) f(p, q), 0)
  expect_near(shift_divergences(0.8)[1, c("tv", "js", "kl", "hellinger")], exact, 1e-3)
})

test_that("a faint difference never snaps to 0, and its standard error covers it", {
  withr::local_seed(1)
  runs <- replicate(40, {
    result <- discern(normal_table(20, 5, 1), normal_table(20, 5))
    c(tv = result$estimate[["tv"]], se = result$se[["tv"]], lower = result$conf.int[1],
      differ = result$p.value <= 0.05)
  })
  runs <- as.data.frame(t(runs))
  errors <- runs$tv - (2 * pnorm(0.5) - 1)
  expect_true(all(runs$tv > 0 & runs$tv >= runs$lower))
  expect_gte(sum(abs(errors) <= 1.96 * runs$se), qbinom(0.001, 40, 0.95))
  expect_lt(mean(runs$se), 1.5 * root_mean_square(errors))
  quiet <- runs[runs$differ == 0, ]
  expect_true(nrow(quiet) > 0 && all(quiet$lower == 0 & quiet$tv <= 1.96 * quiet$se))
})

test_that("the shift that could be hidden is found about four times in five", {
  withr::local_seed(1)
  shift <- hidden_shift(c(40, 40), 10, 0.95)
  p_values <- replicate(80, {
    samples <- read_samples(normal_table(40, 10, shift), normal_table(40, 10))
    terms_p_value(samples, moment_terms(samples))
  })
  expect_near(mean(p_values <= 0.04), 0.8, 0.15)
  expect_output(print(discern(1:50, 1:50)), "shift of up to 0\\.2\\d+ in one column could")
})

test_that("folds that disagree widen the standard error", {
  sure <- rep(c(5, 0), each = 500)
  scores <- list(real = sure, fake = -sure)
  folded <- c(scores, list(folds = list(real = rep(250, 4), fake = rep(250, 4))))
  expect_lt(estimate_tv(scores)[["se"]], 0.02)
  expect_near(estimate_tv(folded)[["se"]], sd(c(1, 1, 0, 0)) / 2, 0.01)
})

test_that("a few clusters do not claim the power of their rows", {
  withr::local_seed(1)
  site <- rep(1:4, each = 50)
  paired <- discern(rnorm(200), rnorm(200, 3), "logistic", cluster = list(site, site))
  expect_output(print(paired), "no difference found.*a shift of any size")
  hidden <- function(...) {
    samples_hidden_tv(read_samples(rnorm(200), rnorm(200), sampling = new_sampling(...)), 0.95)
  }
  expect_identical(hidden(cluster = list(site, NULL)), 1)
  expect_near(hidden(cluster = list(rep(1:100, 2), NULL)), hidden(), 0.02)
})

test_that("the error of an AUC near 1 is DeLong's, not its floor", {
  scores <- list(real = 11:30, fake = c(-8:10, 12.5))
  wins <- outer(scores$real, scores$fake, ">")
  delong <- sqrt((var(rowMeans(wins)) + var(colMeans(wins))) / 20)
  expect_near(estimate_auc(scores)[["se"]], delong, 0.02)
})
