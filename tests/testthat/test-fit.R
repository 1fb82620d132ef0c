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

harms <- list(
  function(x) NULL, function(x) x[-1], function(x) c(x, x), function(x) replace(x, TRUE, NA),
  function(x) replace(x, length(x), 1e6), function(x) replace(x, 1, -1), function(x) "text"
)

# Copies of an example, each with one part changed.
damaged_copies <- function(example, count) {
  paths <- leaf_paths(example$fit)
  copies <- lapply(sample(paths, min(length(paths), count)), function(path) {
    fit <- unclass(example$fit)
    harm <- sample(harms, 1)[[1]]
    try(suppressWarnings(fit[[path]] <- harm(fit[[path]])), silent = TRUE)
    structure(fit, class = class(example$fit))
  })
  Filter(function(fit) !identical(fit, example$fit), copies)
}

# Reading past an array would crash R here, or stop the sanitizers. A damaged part that is not read,
# or that is still a possible value, gives no error.
test_that("no damage to a fit crashes R", {
  withr::local_seed(2)
  # A condition of two values is an error from R 4.3. Before that, --as-cran makes it end R.
  withr::local_envvar(`_R_CHECK_LENGTH_1_LOGIC2_` = "true", `_R_CHECK_LENGTH_1_CONDITION_` = "true")
  errors <- 0
  for (example in examples) {
    for (fit in damaged_copies(example, 40)) {
      example$fit <- fit
      outcome <- try(suppressWarnings(answers(example)), silent = TRUE)
      errors <- errors + inherits(outcome, "try-error")
    }
  }
  expect_gt(errors, 50)
})

test_that("a fit stays whole when it is annotated, or saved as text", {
  for (example in examples) {
    expected <- answers(example)
    example$fit$comment <- "first try"
    example$fit <- unserialize(serialize(example$fit, NULL, ascii = TRUE))
    expect_equal(answers(example), expected)
  }
  comparison <- examples$comparison$fit
  comparison$data.name <- "before and after"
  expect_identical(glance(comparison), glance(examples$comparison$fit))
})

test_that("a fit stays whole when data.table changes its data or its draws in place", {
  skip_if_not_installed("data.table")
  for (x in list(data.table::as.data.table(faithful), data.table::copy(faithful))) {
    fit <- fit_kde(x)
    before <- serialize(fit, NULL)
    data.table::setnames(simulate(fit, 2), 1, "drawn")
    data.table::setnames(x, 1, "renamed")
    data.table::set(x, 1L, 2L, 0)
    expect_identical(serialize(fit, NULL), before)
  }
})

test_that("a fit works after dput(), which rounds its numbers", {
  withr::local_seed(1)
  path <- withr::local_tempfile()
  for (example in examples[names(examples) != "custom"]) {
    expected <- answers(example)
    dput(example$fit, path)
    example$fit <- dget(path)
    expect_equal(answers(example), expected, tolerance = 1e-5)
  }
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
