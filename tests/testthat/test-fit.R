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
  sealed <- which(names(example$fit) %in% names(example$fit$digests) & lengths(example$fit) > 0)
  paths <- Filter(function(path) path[1] %in% sealed, leaf_paths(example$fit))
  copies <- lapply(sample(paths, min(length(paths), count)), function(path) {
    fit <- unclass(example$fit)
    harm <- sample(harms, 1)[[1]]
    try(suppressWarnings(fit[[path]] <- harm(fit[[path]])), silent = TRUE)
    structure(fit, class = class(example$fit))
  })
  Filter(function(fit) !identical(fit, example$fit), copies)
}

test_that("damage to any part of a fit is refused by every method", {
  withr::local_seed(1)
  withr::local_pdf(NULL)
  for (example in examples) {
    methods <- list(print, summary, tidy, glance, plot)
    if (inherits(example$fit, c("discern_distribution", "discern_discriminator"))) {
      methods <- c(methods, lapply(c(predict, augment), function(f) function(x) f(x, example$rows)))
    }
    if (is_distribution(example$fit)) {
      methods <- c(methods, simulate, quantile, function(x) tv_distance(x, example$fit))
    }
    outcomes <- lapply(damaged_copies(example, 25), function(fit) {
      lapply(methods, function(method) {
        tryCatch(class(method(fit)), discern_error = function(e) substr(conditionMessage(e), 1, 19))
      })
    })
    expect_identical(setdiff(unlist(outcomes), "This fit has format"), "This fit is damaged")
  }
})

# Reading past an array would crash R here, or stop the sanitizers. A damaged part that is not read,
# or that is still a possible value, gives no error.
test_that("no damage that gets past the digests crashes R", {
  withr::local_seed(2)
  errors <- 0
  for (example in examples) {
    for (fit in damaged_copies(example, 40)) {
      example$fit <- seal_fit(fit)
      outcome <- try(suppressWarnings(answers(example)), silent = TRUE)
      errors <- errors + inherits(outcome, "try-error")
    }
  }
  expect_gt(errors, 100)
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

test_that("digests do not depend on the encoding of text", {
  text <- c("caf\u00e9", "tea")
  expect_identical(core_digests(list(text)), core_digests(list(iconv(text, "UTF-8", "latin1"))))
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
