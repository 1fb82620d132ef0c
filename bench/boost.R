# The boosted trees beside lightgbm, with the same number, size and settings of trees.
source("bench/common.R")
fit_boost <- discern:::fit_boost
predict_boost <- discern:::predict_boost

synthetic <- function(rows, columns) {
  x <- matrix(rnorm(rows * columns), rows)
  log_odds <- x[, 1] + sin(2 * x[, 2]) + x[, 3] * x[, 4] + abs(x[, 5]) - 0.8
  list(x = x, y = rbinom(rows, 1, plogis(log_odds)), levels = integer(columns))
}

labelled <- function(frame, outcome) {
  frame <- as.data.frame(frame)[sample(nrow(frame)), ]
  table <- discern:::read_table(frame[names(frame) != outcome], "x")
  y <- frame[[outcome]]
  list(
    x = table$values, y = as.double(if (is.numeric(y)) y > median(y) else y == y[1]),
    levels = discern:::label_counts(table$schema)
  )
}

# Each learner, as a function that fits and returns a function that predicts. Binning is timed too.
learners <- function(data, train, rounds, leaves, threads = 1) {
  x <- data$x[train, ]
  y <- data$y[train]
  list(
    discern = function() {
      model <- on_threads(threads, fit_boost(
        x, y,
        levels = data$levels, leaves = leaves, rounds = rounds, min_leaf = 20, ridge = 1, bins = 255
      ))
      function(x) on_threads(threads, predict_boost(model, x))
    },
    lightgbm = function() {
      settings <- list(
        objective = "binary", num_leaves = leaves, learning_rate = 0.1, min_data_in_leaf = 20,
        lambda_l2 = 1, max_bin = 255, num_threads = threads, verbose = -1
      )
      labels <- if (any(data$levels > 0)) which(data$levels > 0)
      set <- lightgbm::lgb.Dataset(x, label = y, categorical_feature = labels)
      model <- lightgbm::lgb.train(settings, set, rounds, verbose = -1, serializable = FALSE)
      function(x) predict(model, x, type = "raw", params = list(num_threads = threads))
    }
  )
}

log_loss <- function(log_odds, y) -mean(plogis((2 * y - 1) * log_odds, log.p = TRUE))

compare <- function(name, data, rows, rounds = 100, leaves = 31, threads = 1) {
  jobs <- learners(data, seq_len(rows), rounds, leaves, threads)
  test <- data$x[-seq_len(rows), ]
  predictors <- lapply(jobs, function(job) job())
  loss <- vapply(predictors, function(f) log_loss(f(test), data$y[-seq_len(rows)]), 0)
  fitting <- do.call(time_in_turns, c(jobs, times = 3))
  predicting <- do.call(time_in_turns, c(lapply(predictors, \(f) \() f(test)), times = 1))
  data.frame(
    data = name, rows, columns = ncol(test), threads, loss = loss[[1]], lightgbm_loss = loss[[2]],
    seconds = fitting[[1]], fit_speedup = fitting[[2]] / fitting[[1]],
    predict_speedup = predicting[[2]] / predicting[[1]]
  )
}

set.seed(1)
run_parts(
  synthetic = function() {
    sizes <- data.frame(
      rows = c(500, 4000, 4000, 2e4, 1e5, 1e5, 1e5), columns = c(10, 10, 200, 20, 5, 20, 20),
      threads = c(1, 1, 1, 1, 1, 1, 2)
    )
    report("100 trees of 31 leaves", Map(function(rows, columns, threads) {
      compare("synthetic", synthetic(rows + 2e4, columns), rows, threads = threads)
    }, sizes$rows, sizes$columns, sizes$threads))
  },
  real = function() {
    tables <- list(
      credit_data = labelled(modeldata::credit_data, "Status"),
      mlc_churn = labelled(modeldata::mlc_churn, "churn"),
      ames = labelled(modeldata::ames, "Sale_Price"),
      lending_club = labelled(modeldata::lending_club, "Class"),
      diamonds = labelled(ggplot2::diamonds, "price")
    )
    report("50 trees of 15 leaves, tested on a third of the rows", Map(function(name, data) {
      compare(name, data, floor(2 / 3 * nrow(data$x)), rounds = 50, leaves = 15)
    }, names(tables), tables))
  },
  large = function() {
    data <- synthetic(2e6, 20)
    valid <- seq(1, 2e6, 10)
    train <- seq_len(2e6)[-valid]
    seconds <- system.time(megabytes <- peak_memory(
      model <- on_threads(2, fit_boost(data$x, data$y, train = train, valid = valid))
    ))[["elapsed"]]
    report("Two million rows by 20 columns, defaults, two threads", data.frame(
      trees = model$rounds, seconds, memory_over_input = megabytes * 2^20 / (8 * length(data$x))
    ))
  }
)
