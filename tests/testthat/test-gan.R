test_that("draws are far closer to held-out rows than shuffled columns are", {
  withr::local_seed(1)
  rows <- sample(1000, 700)
  gan <- fit_gan(quakes[rows, ])
  shuffled <- as.data.frame(lapply(quakes[rows, ], sample))
  tv <- function(fake) discern(quakes[-rows, ], fake)$estimate[["tv"]]
  expect_lt(tv(simulate(gan, 700)), tv(shuffled) - 0.4)
  expect_lt(gan$quality$copy_share, 0.68)
})

test_that("refined draws sit on every mode of a turned ring", {
  withr::local_seed(2)
  centres <- cbind(cos(0.3 + 1:8 * pi / 4), sin(0.3 + 1:8 * pi / 4))
  gan <- fit_gan(centres[sample(8, 3000, TRUE), ] + rnorm(6000, sd = 0.01), steps = 1500)
  on_mode <- function(x) {
    apply(centres, 1, function(centre) mean(colSums((t(x) - centre)^2) < 0.03^2))
  }
  refined <- on_mode(simulate(gan, 4000))
  expect_gt(sum(refined), 0.94)
  expect_gt(min(refined), 0.09)
  expect_gt(sum(refined), sum(on_mode(simulate(gan, 4000, refine = FALSE))) + 0.05)
})

test_that("trees are left out where held-out rows show no gain", {
  x <- withr::with_seed(1, matrix(rnorm(4000), ncol = 2))
  expect_length(quick_gan(x)$correction$rounds, 0)
  expect_identical(glance(quick_gan(x, refine = FALSE))$acceptance, 1)
})

test_that("a generator that copies is noticed, and an earlier one is kept", {
  withr::local_seed(3)
  x <- matrix(rnorm(1200), ncol = 6)
  control <- gan_control(penalty = 0.02, ridge = 0, refine = FALSE, holdout = 0.5, batch_size = 128)
  gan <- fit_gan(x, steps = 4000, control = control)
  expect_identical(gan$steps, 4000L)
  expect_gt(tail(gan$checks$copy_share, 1), 0.8)
  expect_lt(gan$kept_step, 2000)
  expect_lt(gan$quality$copy_share, 0.7)
})

test_that("the copy share is 1 for copies and 0.5 for fresh rows, however many tie", {
  withr::local_seed(1)
  share <- function(rows, copies = FALSE) {
    x <- rows(4400)
    gan <- quick_gan(x, 1, refine = FALSE, keep = "last")
    values <- encode_table(x, gan$schema, "x")
    part <- function(rows) list(coded = values[rows, , drop = FALSE], units = rows)
    reference <- copy_reference(gan, part(1:2000), part(2001:2400))
    copy_share(values[1:2000 + 2400 * !copies, , drop = FALSE], gan, reference)[1]
  }
  labels <- function(p) function(n) as.data.frame(replicate(p, sample(letters[1:5], n, TRUE)))
  mixed <- function(n) cbind(labels(1)(n), a = rnorm(n), b = rexp(n))
  expect_near(c(share(labels(1)), share(labels(4)), share(labels(8)), share(mixed)), 0.5, 0.06)
  expect_gt(share(mixed, copies = TRUE), 0.99)
})

test_that("a fit holds no training rows, and continuous values are not replayed", {
  x <- withr::with_seed(1, data.frame(a = rexp(400), b = rnorm(400)))
  x$total <- x$a + x$b
  x$sign <- x$b > 0
  gan <- quick_gan(x, refine = TRUE)
  expect_true(all(rapply(unclass(gan), is.atomic)))
  stored <- rapply(unclass(gan), identity, "numeric")
  expect_length(intersect(stored, unlist(x[1:3])), 0)
  expect_length(intersect(unlist(simulate(gan, 5000)[1:3]), unlist(x[1:3])), 0)
})

test_that("shifting and rescaling a column does the same to the draws", {
  x <- withr::with_seed(1, cbind(a = rnorm(200), b = rexp(200)))
  move <- function(x) cbind(a = 1e9 * x[, 1], b = 1e-6 * x[, 2] + 1e-3)
  expect_equal(
    quick_draws(move(x), 50, steps = 20), move(quick_draws(x, 50, steps = 20)), tolerance = 1e-4
  )
})

test_that("training resumes from `init`, on the same held-out rows", {
  x <- withr::with_seed(1, transform(data.frame(a = rnorm(1500)), b = a^2 + rnorm(1500, sd = 0.3)))
  first <- quick_gan(x, steps = 600, refine = FALSE, keep = "last", holdout = 0.2)
  more <- withr::with_seed(2, fit_gan(rev(x), steps = 10, init = first))
  expect_identical(c(more$steps, more$held_out), c(610L, 300L))
  expect_identical(more$coding, first$coding)
  expect_gt(with(simulate(more, 2000), cor(a^2, b)), 0.8)
  expect_lt(with(quick_draws(x, steps = 10), cor(a^2, b)), 0.3)
  expect_refusal(fit_gan(x, hidden = 8, init = first), "`hidden`.*`init`")
  expect_refusal(fit_gan(iris, init = first), "same columns")
  expect_refusal(fit_gan(transform(x, b = a), init = first), "another shape")
})

test_that("the discriminator can be used like any other, and a critic is calibrated", {
  x <- withr::with_seed(1, rnorm(4000, mean = 1))
  for (loss in c("minimax", "wasserstein")) {
    # The generator stands still, so the true log ratio is known.
    control <- gan_control(
      loss = loss, penalty = if (loss == "minimax") 0, learning_rate = c(1e-12, 0.005),
      noise_dim = 1, transform = "none", keep = "last", refine = FALSE
    )
    hidden <- list(generator = integer(), discriminator = 8)
    start <- withr::with_seed(1, fit_gan(x, steps = 1, hidden = hidden, control = control))
    start$generator$parameters <- c(1, 0)
    d <- withr::with_seed(1, fit_gan(x, steps = 1000, init = start))$discriminator
    expect_near(predict(d, c(-0.5, 0.5, 1.5), type = "log_ratio"), -1:1, 0.2)
  }
  expect_near(classification_rate(d, gaussian_mixture(1), gaussian_mixture(0)), pnorm(0.5), 0.005)
})

test_that("bad arguments are refused by name", {
  expect_refusal(fit_gan(1), "`x`.*2 rows")
  expect_refusal(fit_gan(iris, steps = 0), "`steps`")
  expect_refusal(fit_gan(iris, hidden = 1e6), "`hidden`")
  expect_refusal(fit_gan(iris, hidden = list(g = 8)), "`hidden`.*`generator`")
  expect_refusal(fit_gan(iris, hidden = rep(4096, 16)), "`hidden`.*weights")
  expect_refusal(fit_gan(iris, control = list()), "`control`")
  expect_refusal(fit_gan(iris, init = 1), "`init`")
  expect_refusal(fit_gan(matrix(0, 2, 1001)), "1,001 columns")
  expect_refusal(fit_gan(data.frame(id = paste(1:50000))), "`id`.*50,000")
  expect_refusal(fit_gan(data.frame(name = paste(1:500), a = 1)), "`name`.*identifiers")
  expect_refusal(fit_gan(airquality, control = bare_control()), "NA in columns `Ozone`")
  expect_refusal(gan_control(loss = "hinge"), "`loss`")
  expect_refusal(gan_control(loss = "wasserstein", penalty = 0), "`penalty`")
  expect_refusal(gan_control(learning_rate = -1), "`learning_rate`")
  expect_refusal(gan_control(refine = "yes"), "`refine`")
  expect_refusal(gan_control(holdout = 0), "`holdout`")
})
