expect_refusal <- function(object, pattern) {
  testthat::expect_error(object, pattern, class = "discern_error")
}

# Every element within an absolute distance.
expect_near <- function(object, expected, within) {
  testthat::expect_lte(max(abs(as.vector(object) - as.vector(expected))), within)
}

# Runs `check` once on each instruction set that this CPU has.
for_each_simd <- function(check) {
  sets <- c("baseline", "avx2", "avx512")
  for (set in sets[seq_len(match(discern_info()$simd, sets))]) {
    withr::with_envvar(c(DISCERN_SIMD = set), check())
  }
}

expect_same_on_any_threads <- function(compute) {
  results <- lapply(1:2, function(threads) {
    withr::with_options(list(discern.threads = threads), withr::with_seed(1, compute()))
  })
  testthat::expect_identical(results[[1]], results[[2]])
}

# The plot draws something, says nothing, and leaves par() as it was.
expect_clean_plot <- function(object) {
  withr::local_pdf(NULL)
  grDevices::dev.control("enable")
  settings <- function() {
    all <- graphics::par(no.readonly = TRUE)
    all[setdiff(names(all), c("usr", "xaxp", "yaxp", "xlog", "ylog"))]
  }
  before <- settings()
  testthat::expect_silent(object)
  testthat::expect_equal(settings(), before)
  testthat::expect_gt(length(grDevices::recordPlot()[[1]]), 3)
}
