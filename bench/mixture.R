# fit_mixture() beside mclust, both with their defaults.
# Rscript bench/mixture.R [tables] [truths] [scale] [classes] [gaps]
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

random_mixture <- function(k, p) {
  covs <- stats::rWishart(k, p + 3, diag(p)) / (p + 3)
  gaussian_mixture(matrix(stats::rnorm(k * p, sd = 2.5), k), cov = covs)
}

truths <- function() {
  set.seed(1)
  shapes <- list(c(1, 6, 300), c(3, 1, 500), c(3, 3, 200), c(4, 6, 1000), c(8, 2, 2000))
  report("KL from a random Gaussian mixture", lapply(shapes, function(shape) {
    k <- shape[1]
    p <- shape[2]
    average_of_three(sprintf("k = %d, %d x %d", k, shape[3], p), function() {
      truth <- random_mixture(k, p)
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

# Each is its numbers and its labels. Long tables are cut to 600 rows.
labelled_tables <- function() {
  part <- function(table, label, numbers = setdiff(names(table), label)) {
    table <- stats::na.omit(as.data.frame(table)[c(label, numbers)])
    if (nrow(table) > 1000) table <- table[sample(nrow(table), 600), ]
    list(x = data.matrix(table[numbers]), labels = interaction(table[label], drop = TRUE))
  }
  set.seed(1)
  letter <- dataset("LetterRecognition", "mlbench")
  list(
    iris = part(iris, "Species"),
    penguins = part(palmerpenguins::penguins, "species", names(palmerpenguins::penguins)[3:6]),
    diabetes = part(mclust::diabetes, "class"), banknote = part(mclust::banknote, "Status"),
    thyroid = part(mclust::thyroid, "Diagnosis"),
    wdbc = part(mclust::wdbc[2:12], "Diagnosis"),
    crabs = part(MASS::crabs[-3], c("sp", "sex")),
    Glass = part(dataset("Glass", "mlbench"), "Type"),
    Vehicle = part(dataset("Vehicle", "mlbench"), "Class"),
    Vowel = part(dataset("Vowel", "mlbench")[-1], "Class"),
    Satellite = part(dataset("Satellite", "mlbench")[c(17:20, 37)], "classes"),
    letter = part(letter[letter$lettr %in% LETTERS[1:4], 1:11], "lettr"),
    Pima = part(MASS::Pima.tr, "type"), biopsy = part(MASS::biopsy[-1], "class"),
    cats = part(MASS::cats, "Sex"),
    Shuttle = part(dataset("Shuttle", "mlbench"), "Class", paste0("V", c(1, 3, 5, 7, 8))),
    survey = part(MASS::survey, "Sex", c("Wr.Hnd", "NW.Hnd", "Height")),
    mtcars = part(mtcars, "cyl", c("mpg", "disp", "hp", "wt", "qsec"))
  )
}

classes <- function() {
  tables <- labelled_tables()
  rows <- do.call(rbind, lapply(tables, function(table) {
    agreement <- function(classes) adjustedRandIndex(classes, table$labels)
    ours <- function(k) agreement(predict(fit_mixture(table$x, k), table$x, type = "class"))
    theirs <- function(k) agreement(Mclust(table$x, k, verbose = FALSE)$classification)
    k <- nlevels(table$labels)
    c(discern = ours(NULL), mclust = theirs(NULL), discern_k = ours(k), mclust_k = theirs(k))
  }))
  rows <- data.frame(data = c(names(tables), "mean"), rbind(rows, colMeans(rows)))
  report("Adjusted Rand index, with k chosen and with k given", rows)
}

gaps <- function() {
  set.seed(1)
  shapes <- list(c(3, 3, 500), c(4, 6, 2000), c(4, 12, 5000))
  report("KL with a fifth of the cells missing", lapply(shapes, function(shape) {
    truth <- random_mixture(shape[1], shape[2])
    test <- simulate(truth, 10000)
    error <- function(fit) c(logLik(truth, test) - logLik(fit, test)) / nrow(test)
    whole <- simulate(truth, shape[3])
    x <- replace(whole, stats::runif(length(whole)) < 0.2, NA)
    seconds <- system.time(fit <- fit_mixture(x))[[1]]
    data.frame(
      data = sprintf("k = %d, %d x %d", shape[1], shape[3], shape[2]), em = error(fit),
      complete_rows = error(fit_mixture(x, na.rm = TRUE)), none_missing = error(fit_mixture(whole)),
      seconds = seconds
    )
  }))
}

run_parts(tables = tables, truths = truths, scale = scale, classes = classes, gaps = gaps)
