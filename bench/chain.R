# The chain behind fit_classifier_density() on whole tables: as a density, a conditional density, a
# sampler and an imputer. Arguments after the part's name choose among its tables.
source("bench/common.R")
source("bench/synthetic-judge.R")

chosen <- function(items) {
  names <- commandArgs(trailingOnly = TRUE)[-1]
  if (length(names) > 0) items[names] else items
}

published <- function(file) readRDS(file.path(Sys.getenv("DISCERN_BENCH_DATA"), file))

cpu_seconds <- function(expr) sum(system.time(expr)[1:2])

fit_quietly <- function(...) suppressMessages(fit_classifier_density(...))

from_package <- function(name, package) {
  function() as.data.frame(get(utils::data(list = name, package = package, envir = environment())))
}

tables <- list(
  credit = from_package("credit_data", "modeldata"), hpc = from_package("hpc_data", "modeldata"),
  txhousing = from_package("txhousing", "ggplot2"),
  lending = from_package("lending_club", "modeldata"),
  adult = function() published("tables.rds")$adult$train,
  concrete = from_package("concrete", "modeldata"),
  letter = from_package("LetterRecognition", "mlbench"),
  penguins = function() as.data.frame(palmerpenguins::penguins), quakes = function() quakes,
  diamonds = from_package("diamonds", "ggplot2"), churn = from_package("mlc_churn", "modeldata"),
  cells = function() from_package("cells", "modeldata")()[2:14],
  nhanes = function() from_package("NHANESraw", "NHANES")()[c(3:12, 16:17, 21, 24:26, 33:34, 38)],
  sd2011 = function() from_package("SD2011", "synthpop")()[c(1:11, 15:23, 33:35)]
)

# At most 20,000 rows, cut at random into two equal halves.
in_halves <- function(data, complete) {
  set.seed(1)
  data <- droplevels(if (complete) na.omit(data) else data)
  data[] <- lapply(data, function(x) if (is.character(x)) factor(x) else x)
  n <- min(nrow(data), 20000) %/% 2
  rows <- sample(nrow(data), 2 * n)
  list(train = data[rows[seq_len(n)], ], test = data[rows[-seq_len(n)], ])
}

# The mean log probability of a recorded row: the log density at a point of its cell of the grid,
# plus the log of the cell's volume. Rows with a label that the training rows lack are left out.
recorded_log_prob <- function(fit, data) {
  test <- data$test
  for (name in names(Filter(is.factor, test))) test <- test[test[[name]] %in% data$train[[name]], ]
  volume <- 0
  for (name in names(Filter(is.numeric, test))) {
    x <- data$train[[name]]
    digits <- Find(function(k) mean(abs(x - round(x, k)) < 1e-9) > 0.99, 0:6)
    if (is.null(digits)) next
    # The released version knew nothing of grids, so only its rows are spread.
    if (!inherits(fit, "discern_chain")) {
      test[[name]] <- test[[name]] + runif(nrow(test), -0.5, 0.5) / 10^digits
    }
    step <- fit$layer$profiles[[match(name, fit$schema$names)]]$grid[["step"]]
    defined <- inherits(fit, "discern_chain") && !match(name, fit$schema$names) %in% fit$layer$free
    volume <- volume + if (defined) 0 else log(if (isTRUE(step > 0)) step else 10^-digits)
  }
  mean(predict(fit, test, type = "log_density")) + volume
}

mixed <- function() {
  own <- 1:9
  own <- if (length(commandArgs(TRUE)) > 1) chosen(tables) else tables[own]
  report("Log probability of a held-out row", Map(names(own), own, f = function(name, read) {
    data <- if (name == "adult") published("tables.rds")$adult else in_halves(read(), TRUE)
    set.seed(1)
    seconds <- cpu_seconds(fit <- fit_quietly(data$train))
    score <- sprintf("%.2f", recorded_log_prob(fit, data))
    data.frame(table = name, rows = nrow(data$train), log_prob = score, seconds)
  }))
}

binary <- function() {
  sets <- chosen(published("binary.rds"))
  report("Test log-likelihood", Map(names(sets), sets, f = function(name, data) {
    set.seed(1)
    seconds <- cpu_seconds(fit <- fit_quietly(data$train))
    score <- mean(predict(fit, data$test, type = "log_density"))
    data.frame(table = name, log_likelihood = sprintf("%.3f", score), seconds)
  }))
}

# DISCERN_SPLITS of the 20 published splits; a quarter as many for the two large tables.
conditional <- function() {
  sets <- chosen(published("regression.rds"))
  report("Density of y given x", Map(names(sets), sets, f = function(name, set) {
    count <- as.integer(Sys.getenv("DISCERN_SPLITS", "20"))
    splits <- set$test_rows[seq_len(if (nrow(set$data) > 2000) ceiling(count / 4) else count)]
    runs <- vapply(splits, function(rows) {
      set.seed(1)
      seconds <- cpu_seconds(fit <- fit_quietly(y ~ ., data = set$data[-rows, ]))
      test <- set$data[rows, ]
      ends <- quantile(fit, c(0.05, 0.95), newdata = test)
      c(
        nll = -mean(predict(fit, test, type = "log_density")), seconds = seconds,
        coverage = mean(test$y >= ends[, 1] & test$y <= ends[, 2])
      )
    }, double(3))
    se <- sd(runs[1, ]) / sqrt(ncol(runs))
    data.frame(table = name, splits = ncol(runs), t(rowMeans(runs)), se)
  }))
}

# Writes each test set and as many draws to DISCERN_DRAWS, for XGBoost to tell apart.
draws <- function() {
  sets <- chosen(published("tables.rds"))
  report("Fit and draw", Map(names(sets), sets, f = function(name, data) {
    set.seed(1)
    seconds <- cpu_seconds(fake <- simulate(fit_quietly(data$train), nrow(data$test)))
    folder <- Sys.getenv("DISCERN_DRAWS", tempdir())
    path <- file.path(folder, paste0(name, c("-real", "-fake"), ".csv"))
    Map(write.csv, list(data$test, fake), path, row.names = FALSE)
    data.frame(table = name, seconds)
  }))
}

# DISCERN_METHOD is "discern" or "synthpop".
synthetic <- function() {
  method <- Sys.getenv("DISCERN_METHOD", "discern")
  own <- chosen(tables)
  report(paste("Synthetic rows by", method), Map(names(own), own, f = function(name, read) {
    data <- in_halves(read(), !name %in% c("nhanes", "sd2011"))
    set.seed(1)
    seconds <- cpu_seconds(fake <- if (method == "discern") {
      simulate(fit_quietly(data$train), nrow(data$train))
    } else {
      synthpop::syn(data$train, print.flag = FALSE, maxfaclevels = 100)$syn
    })
    size <- min(nrow(fake), 3000)
    filled <- lapply(c(data, list(fake = fake)), fill_missing)
    data.frame(
      table = name, rows = nrow(fake), seconds,
      forest = detectability(head(filled$test, size), head(filled$fake, size)),
      tv = suppressMessages(discern(head(data$test, size), head(fake, size)))$estimate[["tv"]],
      copy_share = share_of_copies(filled$train, filled$test, head(filled$fake, 500))
    )
  }))
}

# For the judges that take no NA.
fill_missing <- function(data) {
  data[] <- lapply(data, function(x) if (is.numeric(x)) replace(x, is.na(x), -1e6) else addNA(x))
  data
}

imputers <- list(
  discern = function(data, m) impute(fit_quietly(data), data, m),
  mice = function(data, m) mice::complete(mice::mice(data, m, printFlag = FALSE), "all"),
  missRanger = function(data, m) {
    replicate(m, simplify = FALSE, {
      missRanger::missRanger(data, pmm.k = 5, num.trees = 50, verbose = 0, num.threads = 1)
    })
  }
)

# The fair continuous ranked probability score in standard deviations, for numbers, and the log loss
# of the draws' frequencies with half a draw spread over the labels.
score_imputations <- function(truth, holes, copies) {
  m <- length(copies)
  scores <- vapply(names(truth), function(name) {
    rows <- is.na(holes[[name]])
    x <- truth[[name]]
    draws <- vapply(copies, function(copy) as.double(copy[[name]][rows]), double(sum(rows)))
    if (is.factor(x)) {
      return(-mean(log((rowSums(draws == as.double(x[rows])) + 0.5 / nlevels(x)) / (m + 0.5))))
    }
    spread <- apply(draws, 1, function(row) sum(dist(row))) / (m * (m - 1))
    mean(rowMeans(abs(draws - x[rows])) - spread) / sd(x)
  }, 0)
  labelled <- vapply(truth, is.factor, NA)
  data.frame(crps = mean(scores[!labelled]), log_loss = mean(scores[labelled]))
}

punch_holes <- function(data, share) {
  data[] <- lapply(data, function(x) replace(x, runif(length(x)) < share, NA))
  data
}

imputation <- function() {
  methods <- strsplit(Sys.getenv("DISCERN_METHOD", "discern,mice,missRanger"), ",")[[1]]
  own <- chosen(tables[c("penguins", "credit", "concrete", "quakes", "diamonds")])
  report("10% of cells removed; 10 imputations", Map(names(own), own, f = function(name, read) {
    truth <- head(in_halves(read(), TRUE)$train, 1000)
    holes <- punch_holes(truth, 0.1)
    do.call(rbind, lapply(methods, function(method) {
      seconds <- cpu_seconds(copies <- suppressWarnings(imputers[[method]](holes, 10)))
      data.frame(table = name, method, score_imputations(truth, holes, copies), seconds)
    }))
  }))
}

# Rubin's rules for the slopes of a regression, with a fifth of all cells removed.
coverage <- function() {
  set.seed(1)
  covered <- replicate(as.integer(Sys.getenv("DISCERN_SPLITS", "100")), {
    a <- rnorm(400)
    data <- data.frame(a, b = 0.5 * a + rexp(400), g = factor(runif(400) < plogis(a)))
    data$y <- data$a + 0.5 * data$b + (data$g == "TRUE") + rnorm(400)
    fits <- lapply(imputers$discern(punch_holes(data, 0.2), 10), lm, formula = y ~ a + b + g)
    pooled <- summary(mice::pool(fits), conf.int = TRUE)[-1, ]
    pooled[["2.5 %"]] < c(1, 0.5, 1) & pooled[["97.5 %"]] > c(1, 0.5, 1)
  })
  report("Coverage of pooled 95% intervals", data.frame(t(rowMeans(covered)), all = mean(covered)))
}

speed <- function() {
  set.seed(1)
  small <- head(in_halves(tables$diamonds(), TRUE)$train, 999)
  seconds <- cpu_seconds(fit <- fit_quietly(small))
  one_row <- cpu_seconds(for (i in 1:200) predict(fit, small[1, ])) / 200
  report("999 diamonds", data.frame(seconds, one_row_ms = 1000 * one_row))
  large <- in_halves(tables$diamonds(), TRUE)$train
  elapsed <- vapply(1:2, function(threads) {
    on_threads(threads, system.time(simulate(fit_quietly(large), 10000))[["elapsed"]])
  }, 0)
  report("10,000 diamonds", data.frame(threads = 1:2, elapsed))
}

parts <- list(
  mixed = mixed, binary = binary, conditional = conditional, draws = draws, synthetic = synthetic,
  imputation = imputation, coverage = coverage, speed = speed
)
asked <- head(commandArgs(trailingOnly = TRUE), 1)
for (name in if (length(asked) > 0) asked else names(parts)) parts[[name]]()
