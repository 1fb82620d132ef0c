examples <- example_fits()

test_that("every class prints, summarises, tidies and plots", {
  for (example in examples) {
    expect_output(printed <- print(example$fit))
    expect_identical(printed, example$fit)
    expect_output(print(summary(example$fit)))
    expect_identical(class(tidy(example$fit)), "data.frame")
    expect_identical(nrow(glance(example$fit)), 1L)
    expect_clean_plot(plot(example$fit))
  }
})

test_that("a fit from a newer format is refused", {
  for (example in examples) {
    example$fit$format <- format_version + 1L
    expect_refusal(answers(example), "Update discern")
    expect_refusal(print(example$fit), "Update discern")
  }
})

leaf_paths <- function(x, path = integer()) {
  if (!is.list(x) || length(x) == 0) {
    return(list(path))
  }
  do.call(c, lapply(seq_along(x), function(i) leaf_paths(.subset2(x, i), c(path, i))))
}

# Reading past an array would crash R here, or stop the sanitizers. A damaged part that is not read,
# or that is still a possible value, gives no error.
test_that("no damage to any part of a fit crashes R", {
  withr::local_seed(1)
  harms <- list(
    function(x) NULL, function(x) x[-1], function(x) c(x, x), function(x) replace(x, TRUE, NA),
    function(x) replace(x, length(x), 1e6), function(x) replace(x, 1, -1), function(x) "text"
  )
  errors <- 0
  for (example in examples) {
    paths <- leaf_paths(example$fit)
    for (path in sample(paths, min(length(paths), 40))) {
      damaged <- unclass(example$fit)
      outcome <- try(silent = TRUE, suppressWarnings({
        damaged[[path]] <- sample(harms, 1)[[1]](damaged[[path]])
        class(damaged) <- class(example$fit)
        answers(list(fit = damaged, rows = example$rows))
      }))
      errors <- errors + inherits(outcome, "try-error")
    }
  }
  expect_gt(errors, 100)
})

test_that("fits work in forked processes after threads have run", {
  skip_on_os("windows")
  withr::local_options(discern.threads = 2)
  work <- function(seed) {
    withr::with_seed(seed, list(
      lapply(examples, answers), predict(fit_kde(quakes), quakes),
      simulate(fit_gan(quakes, 20), 500), discern(quakes[1:300, ], quakes[301:600, ])$estimate
    ))
  }
  expected <- work(1)
  expect_identical(parallel::mclapply(c(1, 1), work, mc.cores = 2), list(expected, expected))
})

test_that("fits work on cluster workers", {
  skip_on_cran()
  skip_if_not(dir.exists(file.path(find.package("discern"), "libs")), "not installed")
  cluster <- parallel::makePSOCKcluster(1)
  withr::defer(parallel::stopCluster(cluster))
  parallel::clusterCall(cluster, library, "discern", lib.loc = .libPaths(), character.only = TRUE)
  environment(answers) <- globalenv()
  expect_identical(parallel::parLapply(cluster, examples, answers), lapply(examples, answers))
})
