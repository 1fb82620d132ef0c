# fit_mixture() beside mclust, both with their defaults.
# Rscript bench/mixture.R [tables] [truths] [scale]
source("bench/common.R")
suppressPackageStartupMessages(library(mclust))

dataset <- function(name, package) {
  get(utils::data(list = name, package = package, envir = environment()))
}

# Spreads each rounded value over its rounding interval, so that no spike on a tie can pay.
spread_ties <- function(table) {
  apply(as.matrix(stats::na.omit(table)), 2, function(column) {
    column + (stats::runif(length(column)) - 0.5) * stats::median(diff(sort(unique(column))))
  })
}

# The mean log density of `test`, the components and the CPU seconds of each method.
compare <- function(train, test) {
  seconds <- c(
    system.time(ours <- fit_mixture(train))[[1]],
    system.time(theirs <- densityMclust(train, plot = FALSE, verbose = FALSE))[[1]]
  )
  c(
    discern = mean(predict(ours, test, type = "log_density")),
    mclust = mean(predict(theirs, test, logarithm = TRUE)),
    k = length(ours$weights), mclust_k = theirs$G, seconds = seconds[[1]],
    mclust_seconds = seconds[[2]]
  )
}

average_of_three <- function(name, run) {
  result <- data.frame(data = name, t(rowMeans(replicate(3, run()))))
  cbind(result, speedup = result$mclust_seconds / result$seconds)
}

tables <- function() {
  set.seed(1)
  tables <- list(
    faithful = faithful, quakes = quakes, penguins = palmerpenguins::penguins[3:6],
    Sacramento = dataset("Sacramento", "modeldata")[c("sqft", "price", "latitude", "longitude")],
    Vowel = dataset("Vowel", "mlbench")[2:7], Ozone = dataset("Ozone", "mlbench")[4:10],
    cats = MASS::cats[2:3], diabetes = mclust::diabetes[-1], galaxies = cbind(MASS::galaxies),
    midwest = ggplot2::midwest[c("percwhite", "perchsd", "percollege", "percbelowpoverty")]
  )
  report("Held-out log-likelihood a row, 70/30 splits", Map(function(name, table) {
    average_of_three(name, function() {
      x <- spread_ties(table)
      rows <- sample(nrow(x), 0.7 * nrow(x))
      compare(x[rows, , drop = FALSE], x[-rows, , drop = FALSE])
    })
  }, names(tables), tables))
}

truths <- function() {
  set.seed(1)
  shapes <- list(c(1, 6, 300), c(3, 1, 500), c(3, 3, 200), c(4, 6, 1000), c(8, 2, 2000))
  report("KL from a random Gaussian mixture", lapply(shapes, function(shape) {
    k <- shape[1]
    p <- shape[2]
    average_of_three(sprintf("k = %d, %d x %d", k, shape[3], p), function() {
      covs <- stats::rWishart(k, p + 3, diag(p)) / (p + 3)
      truth <- gaussian_mixture(matrix(stats::rnorm(k * p, sd = 2.5), k), cov = covs)
      test <- as.matrix(simulate(truth, 10000))
      result <- compare(as.matrix(simulate(truth, shape[3])), test)
      result[1:2] <- mean(predict(truth, test, type = "log_density")) - result[1:2]
      result
    })
  }))
}

scale <- function() {
  set.seed(1)
  normal <- function(n, p) matrix(stats::rnorm(n * p), n)
  banana <- function(n, p) {
    x <- normal(n, p)
    x[, 2] <- x[, 1]^2 - 1 + x[, 2] / 2
    x
  }
  one_factor <- function(n, p) normal(n, p) + stats::rnorm(n) / 2
  jobs <- list(
    "Gaussian, 4,000 x 50" = normal(4000, 50) %*% normal(50, 50),
    "banana, 4,000 x 20" = banana(4000, 20), "banana, 4,000 x 50" = banana(4000, 50),
    "banana, 100,000 x 10" = banana(1e5, 10), "banana, 1,000,000 x 2" = banana(1e6, 2),
    "one factor, 1,000 x 300" = one_factor(1000, 300),
    "one factor, 5,000 x 500" = one_factor(5000, 500),
    "one factor, 100 x 600" = one_factor(100, 600)
  )
  report("Large tables", Map(function(name, x) {
    fit <- NULL
    run <- function() fit <<- fit_mixture(x)
    seconds <- time_in_turns(run, function() on_threads(2, run()), times = 1)
    data.frame(
      data = name, k = length(fit$weights), covariance = fit$covariance, seconds = seconds[[1]],
      two_threads = seconds[[2]]
    )
  }, names(jobs), jobs))
}

run_parts(tables = tables, truths = truths, scale = scale)
