# Whether the GAN's draws of raw tables could be released: bias, the printed TV, membership,
# XGBoost's verdict, and the time of long factors.
source("bench/common.R")
source("bench/synthetic-judge.R")

raw_tables <- function() {
  set.seed(1)
  some <- function(x, rows) as.data.frame(x)[sample(nrow(x), rows), ]
  list(
    flights = some(nycflights13::flights, 20000), txhousing = some(ggplot2::txhousing, 8602),
    credit_data = some(modeldata::credit_data, 4454), diamonds = some(ggplot2::diamonds, 20000),
    SD2011 = some(synthpop::SD2011, 5000), hpc_data = some(modeldata::hpc_data, 4330)
  )
}

# Each mean, NA rate and share of a label in the draws, less that in the training rows, in standard
# errors of the latter. Labels that under ten rows hold are left out.
margin_errors <- function(train, draws) {
  unlist(Map(train, draws[names(train)], f = function(real, fake) {
    error <- function(f) {
      values <- stats::na.omit(f(real))
      (mean(f(fake), na.rm = TRUE) - mean(values)) / stats::sd(values) * sqrt(length(values))
    }
    labels <- if (is.character(real) || is.factor(real)) names(which(table(real) >= 10))
    errors <- c(
      absent = error(is.na), mean = if (is.null(labels)) error(as.double),
      vapply(labels, function(label) error(function(x) x %in% label), 0)
    )
    errors[is.finite(errors)]
  }))
}

run_parts(
  raw = function() {
    tables <- raw_tables()
    report("Raw tables, half of each to train", Map(tables, names(tables), f = function(x, name) {
      train <- x[seq_len(nrow(x) / 2), ]
      test <- x[-seq_len(nrow(x) / 2), ]
      gan <- fit_gan(train)
      draws <- simulate(gan, 1e5)
      errors <- abs(margin_errors(train, draws))
      some <- utils::head(draws, nrow(test))
      data.frame(
        name, figures = length(errors), over_2_se = sum(errors > 2), worst = max(errors),
        where = names(which.max(errors)), printed_tv = glance(gan)$tv, se = glance(gan)$tv_se,
        fresh_tv = discern(test, some)$estimate[["tv"]],
        membership = membership_auc(train, test, some)
      )
    }))
  },
  xgboost = function() {
    tables <- readRDS(file.path(Sys.getenv("DISCERN_BENCH_DATA"), "tables.rds"))
    report("XGBoost's AUC", Map(tables, names(tables), f = function(parts, name) {
      seconds <- system.time(gan <- fit_gan(parts$train))[["elapsed"]]
      data.frame(name, auc = boosted_auc(parts$test, simulate(gan, nrow(parts$test))), seconds)
    }))
  },
  levels = function() {
    fit <- function(levels) {
      set.seed(1)
      group <- sample(levels, 10000, TRUE)
      x <- data.frame(matrix(rnorm(50000), 10000) + rnorm(levels)[group], g = paste0("g", group))
      function() fit_gan(x)
    }
    seconds <- time_in_turns(fit(10), fit(100), fit(1000), times = 1)
    report("10,000 rows of five numbers and a factor", data.frame(levels = 10^(1:3), seconds))
  }
)
