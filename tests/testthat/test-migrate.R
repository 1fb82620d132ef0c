# Both files were saved by version 0.1.0. The first has a small fit of every class; the second has
# larger ones that use every part of format 1, with log densities or log ratios, and 1,000 draws.
small <- readRDS(test_path("fixtures", "fits-1.rds"))
wide <- readRDS(test_path("fixtures", "fits-1-wide.rds"))

layout_of <- function(draws) {
  `attr<-`(utils::head(draws, 0), "seed", NULL)
}

# The least p-value of tests on each column, its missing values and each pair's product of ranks,
# times the number of tests.
same_law_p_value <- function(a, b) {
  side <- rep(1:2, c(NROW(a), NROW(b)))
  both <- rbind(data.frame(x = a), data.frame(x = b))
  labels <- !vapply(both, function(column) is.double(column) || is.integer(column), NA)
  labels <- labels | vapply(both, is.factor, NA)
  by_counts <- function(values) {
    counts <- table(side, factor(values, exclude = NULL))
    if (ncol(counts) > 1) stats::chisq.test(counts)$p.value
  }
  by_ranks <- function(values) stats::ks.test(values[side == 1], values[side == 2])$p.value
  ranks <- scale(vapply(both, rank, numeric(length(side)), na.last = "keep"), scale = FALSE)
  pairs <- which(upper.tri(diag(ncol(both))), arr.ind = TRUE)
  p_values <- suppressWarnings(unlist(c(
    lapply(both[labels], by_counts), lapply(lapply(both, is.na), by_counts),
    lapply(which(!labels), function(j) by_ranks(ranks[, j])),
    Map(function(j, k) by_ranks(ranks[, j] * ranks[, k]), pairs[, 1], pairs[, 2])
  )))
  min(p_values) * length(p_values)
}

test_that("the test of draws sees a shift, and a lost dependence", {
  withr::local_seed(1)
  draws <- wide$gan_rules$draws
  expect_lt(same_law_p_value(draws, transform(draws, total = sample(total))), 1e-4)
  expect_lt(same_law_p_value(rnorm(1000), rnorm(1000, 0.4)), 1e-4)
})

for (name in names(small)) {
  test_that(paste("a small fit of format 1 answers as it did:", name), {
    example <- small[[name]]
    now <- answers(example)
    expect_equal(now$values, example$answers$values, tolerance = 1e-5)
    expect_identical(layout_of(now$draws), layout_of(example$answers$draws))
    expect_identical(nrow(now$glance), 1L)
    expect_output(print(example$fit))
    expect_output(print(summary(example$fit)))
    expect_s3_class(tidy(example$fit), "data.frame")
    expect_clean_plot(plot(example$fit))
  })
}

for (name in names(wide)) {
  test_that(paste("a large fit of format 1 predicts and draws as it did:", name), {
    example <- wide[[name]]
    fit <- example$fit
    scorer <- if (inherits(fit, c("discern", "discern_gan"))) fit$discriminator else fit
    type <- if (is_distribution(scorer)) "log_density" else "log_ratio"
    expect_near(predict(scorer, example$rows, type = type), example$values, 1e-5)
    if (!is.null(example$draws)) {
      draws <- simulate(fit, 1000, seed = 2)
      expect_identical(layout_of(draws), layout_of(example$draws))
      expect_gt(same_law_p_value(draws, example$draws), 1e-4)
    }
    expect_output(print(summary(fit)))
  })
}

test_that("migration reaches inner fits, and draws no random numbers", {
  withr::local_seed(1)
  before <- .Random.seed
  for (example in c(small, wide)) {
    fit <- check_fit(example$fit)
    for (part in c(list(fit), Filter(is_fit, fit))) {
      expect_identical(part$format, format_version)
      expect_null(part$digests)
    }
  }
  expect_identical(.Random.seed, before)
})

test_that("fits of format 1 serve as arguments", {
  withr::local_seed(1)
  line <- small$bounded_kde$fit
  mixture <- small$mixture$fit
  expect_equal(tv_distance(line, mixture), tv_distance(check_fit(line), check_fit(mixture)))
  d <- optimal_discriminator(line, mixture)
  expect_identical(d$p, check_fit(line))
  expect_equal(
    gan_objective(small$optimal$fit, line, mixture),
    gan_objective(check_fit(small$optimal$fit), d$p, d$q)
  )
  expect_clean_plot(plot_discriminator(small$optimal$fit, line, mixture))
  gan <- small$gan$fit
  expect_s3_class(fit_gan(simulate(gan, 100), steps = 10, init = gan), "discern_gan")
})
