# Pairs of samples on which comparisons go wrong, put to every function that compares two samples.

# Each gives the TV, or a stand-in for it, between two samples.
distances <- c(
  list(
    discern = function(real, fake) discern(real, fake)$estimate[["tv"]],
    tv_distance = function(real, fake) as.double(tv_distance(real, fake))
  ),
  lapply(c(auto = "auto", logistic = "logistic", boost = "boost", mlp = "mlp"), function(name) {
    function(real, fake) {
      d <- fit_discriminator(real, fake, name)
      mean(vapply(list(real, fake), function(x) mean(abs(2 * predict(d, x) - 1)), 0))
    }
  })
)

# For each case, the two samples and the range in which their TV must lie.
cases <- withr::with_seed(1, {
  x <- data.frame(a = rnorm(400), b = rexp(400))
  kinds <- sample(c("u", "v", "w"), 800, TRUE, 1:3)
  days <- as.Date("2020-01-01") + sample(300, 800, TRUE)
  typed <- data.frame(day = days, flag = kinds == "u", count = rpois(800, 4), score = rnorm(800))
  retyped <- transform(
    typed, day = as.POSIXct(format(day), tz = "UTC"), flag = as.double(flag),
    count = as.double(count), score = structure(score, label = "Score")
  )
  first <- 1:400
  none <- c(0, 0.1)
  list(
    "samples of unequal size" = list(qnorm(ppoints(50)), qnorm(ppoints(950)), none),
    "a sample and itself" = list(x, x, none),
    "a sample and its shuffle" = list(x, x[sample(400), ], none),
    "one binary column" = list(rep(0:1, c(360, 40)), rep(0:1, c(40, 360)), c(0.72, 0.85)),
    "two constants" = list(cbind(1:20, 3), cbind(1:20, 8), c(0.8, 1)),
    "row numbers" = list(cbind(x, row = first), cbind(x, row = 400 + first), c(0.9, 1)),
    "levels in another order" = list(
      factor(kinds[first], c("w", "u", "v")), factor(kinds[-first]), none
    ),
    "a factor and characters" = list(factor(kinds[first]), kinds[-first], none),
    "a level on one side" = list(kinds, replace(kinds, kinds == "v", "new"), c(0.27, 0.4)),
    "values of other classes" = list(typed[first, ], retyped[-first, ], none),
    "separate samples" = list(1:20, 101:120, c(0.8, 1))
  )
})

for (name in names(cases)) {
  test_that(paste("the distance between", name, "is right"), {
    withr::local_seed(2)
    case <- cases[[name]]
    tv <- vapply(distances, function(distance) distance(case[[1]], case[[2]]), 0)
    expect_identical(names(tv)[!(tv >= case[[3]][1] & tv <= case[[3]][2])], character())
    # TV^2 / 2 <= JS <= TV log 2, and 2 TV^2 <= KL.
    js <- js_divergence(case[[1]], case[[2]])
    kl <- suppressWarnings(kl_divergence(case[[1]], case[[2]]), classes = "discern_warning")
    expect_true(js >= case[[3]][1]^2 / 2 && js <= case[[3]][2] * log(2))
    expect_true(kl >= 2 * case[[3]][1]^2 && (case[[3]][1] > 0 || kl < 0.05))
    p_value <- discern(case[[1]], case[[2]])$p.value
    expect_true(if (case[[3]][1] == 0) p_value > 0.05 else p_value > 0 && p_value < 1e-3)
  })
}

test_that("columns on one side only are refused by name", {
  real <- trees[1:2]
  fake <- trees[2:3]
  d <- function(x) rep(0.5, nrow(x))
  calls <- list(
    discern, fit_discriminator, tv_distance, kl_divergence, js_divergence,
    function(p, q) tv_distance(fit_kde(p), q), function(p, q) tv_distance(fit_kde(p), fit_kde(q)),
    function(p, q) optimal_discriminator(fit_kde(p), fit_kde(q)),
    function(p, q) gan_objective(d, p, q), function(p, q) classification_rate(d, p, q)
  )
  for (call in calls) {
    expect_refusal(call(real, fake), "`Girth`.*`Volume`")
  }
})

test_that("categories on one side only give the exact distances and objectives", {
  p <- categorical(c(0.5, 0.5, 0))
  q <- categorical(c(0, 0.5, 0.5))
  expect_equal(
    c(tv_distance(p, q), js_divergence(p, q), kl_divergence(p, q)), c(0.5, log(2) / 2, Inf)
  )
  d <- optimal_discriminator(p, q)
  expect_equal(predict(d, 1:3), c(1, 0.5, 0))
  expect_equal(c(gan_objective(d, p, q), wgan_objective(d, p, q)), c(-log(2), 1.5))
})

test_that("no divergence between nearly equal distributions is negative", {
  pairs <- list(
    list(categorical(c(0.3, 0.7)), categorical(c(0.3 + 1e-9, 0.7 - 1e-9))),
    list(gaussian_mixture(0:1), gaussian_mixture(0:1 + 1e-9)),
    list(fit_kde(1:9, 1), fit_kde(1:9 + 1e-9, 1))
  )
  for (pair in pairs) {
    values <- vapply(c(tv_distance, js_divergence, kl_divergence), do.call, 0, pair)
    expect_true(all(values >= 0 & values < c(2e-9, 1e-15, 1e-15)))
  }
})
