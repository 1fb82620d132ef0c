mean_log_loss <- function(log_odds, y) {
  -mean(stats::plogis((2 * y - 1) * log_odds, log.p = TRUE))
}

# Three numeric columns, one with NA, and five labels.
boost_example <- function(n) {
  x <- cbind(matrix(rnorm(3 * n), n), sample(5, n, TRUE))
  x[runif(n) < 0.2, 2] <- NA
  truth <- sin(2 * x[, 1]) + ifelse(is.na(x[, 2]), -1, 0.5) + c(1, -1, 0, 1, -1)[x[, 4]]
  valid <- seq(1, n, 4)
  list(
    x = x, y = rbinom(n, 1, plogis(truth)), truth = truth, levels = c(0, 0, 0, 5),
    train = seq_len(n)[-valid], valid = valid
  )
}

fit_example <- function(data, x = data$x, ...) {
  fit_boost(x, data$y, data$levels, data$train, data$valid, ...)
}

# One tree of Newton steps, by trying every cut of every leaf.
reference_tree <- function(x, gradient, curvature, leaves, ridge) {
  merit <- function(rows) sum(gradient[rows])^2 / (sum(curvature[rows]) + ridge)
  leaf <- rep(1, nrow(x))
  cuts <- expand.grid(value = sort(unique(c(x))), column = seq_len(ncol(x)))
  for (new in 2:leaves) {
    sides <- unlist(recursive = FALSE, lapply(seq_len(new - 1), function(old) {
      Map(function(value, j) leaf == old & x[, j] > value, cuts$value, cuts$column)
    }))
    gains <- vapply(sides, function(side) {
      parent <- leaf == leaf[side][1]
      if (any(side)) merit(side) + merit(parent & !side) - merit(parent) else 0
    }, 0)
    leaf[sides[[which.max(gains)]]] <- new
  }
  ave(gradient, leaf, FUN = sum) / (ave(curvature, leaf, FUN = sum) + ridge)
}

test_that("trees match an exhaustive search in R, from an offset", {
  withr::local_seed(1)
  x <- matrix(as.double(sample(8, 600 * 10, TRUE)), 600)
  y <- rbinom(600, 1, plogis((x[, 1] - 4) / 2 + (x[, 10] > 3)))
  offset <- rnorm(600, sd = 0.3)
  expected <- offset
  for (round in 1:3) {
    p <- plogis(expected)
    expected <- expected + 0.5 * reference_tree(x, y - p, p * (1 - p), 5, 2)
  }
  for_each_simd(function() {
    model <- fit_boost(
      x, y,
      offset = offset, leaves = 5, rate = 0.5, rounds = 3, min_leaf = 0, ridge = 2
    )
    expect_near(offset + predict_boost(model, x), expected, 1e-4)
  })
})

test_that("numbers, NA and labels are learnt, and the best round is kept", {
  withr::local_seed(2)
  data <- boost_example(8000)
  for_each_simd(function() {
    model <- fit_example(data)
    fitted <- predict_boost(model, data$x, data$valid)
    expect_lt(mean((fitted - data$truth[data$valid])^2), 0.1 * var(data$truth))
    expect_near(model$loss, mean_log_loss(fitted, data$y[data$valid]), 1e-5)
    expect_near(model$loss, min(model$losses), 1e-5)
    expect_length(model$losses, model$rounds + 16)
    expect_equal(which.min(model$gain), 3)
  })
})

test_that("a row's prediction depends on no other row, and on no instruction set", {
  withr::local_seed(3)
  data <- boost_example(3000)
  model <- fit_example(data)
  all <- predict_boost(model, data$x)
  for_each_simd(function() {
    expect_identical(predict_boost(model, data$x, 3000:1), rev(all))
    expect_identical(predict_boost(model, data$x[2049, , drop = FALSE]), all[2049])
  })
  expect_identical(predict_boost(model, data$x, integer()), double())
  expect_identical(predict_boost(unserialize(serialize(model, NULL)), data$x), all)
})

test_that("results are the same on any number of threads, for long tables and wide ones", {
  for (shape in list(c(40000, 9), c(2000, 60), c(40000, 50))) {
    expect_same_on_any_threads(function() {
      x <- matrix(rnorm(prod(shape)), shape[1])
      y <- rbinom(nrow(x), 1, plogis(x[, 1] * x[, 9]))
      rows <- split(seq_along(y), seq_along(y) %% 2)
      model <- fit_boost(x, y, train = rows[[1]], valid = rows[[2]], rounds = 4)
      list(model, predict_boost(model, x))
    })
  }
})

test_that("models that are fitted together are those that are fitted alone", {
  withr::local_seed(9)
  data <- boost_example(2000)
  tasks <- list(
    boost_task(data$train, data$valid), boost_task(data$valid, columns = 2:3, leaves = 3),
    boost_task(data$train, offset = 0.4, rounds = 5)
  )
  alone <- lapply(tasks, function(task) fit_boosts(data$x, data$y, data$levels, list(task))[[1]])
  expect_identical(fit_boosts(data$x, data$y, data$levels, tasks), alone)
  each_row <- fit_boost(
    data$x, data$y, data$levels, data$train, offset = rep(0.4, 2000), rounds = 5
  )
  expect_identical(each_row, alone[[3]])
  expect_refusal(fit_example(data, columns = 5), "outside")
  expect_refusal(fit_example(data, offset = 1:2), "one value")
})

test_that("cuts fall between the sorted values, however those are spread", {
  withr::local_seed(10)
  for (values in list(rnorm(250), exp(60 * rnorm(250)), c(-1e308, 1e308, 1e-300 * rnorm(248)))) {
    model <- fit_boost(cbind(rep(values, 4)), rep(values > median(values), 4), bins = 255)
    expect_equal(findInterval(model$features$cuts, sort(values)), 1:249)
  }
})

test_that("units do not matter, and no cut is a value of the data", {
  withr::local_seed(4)
  data <- boost_example(600)
  data$x[, 1] <- round(50 * data$x[, 1])
  model <- fit_example(data)
  expect_false(any(model$features$cuts %in% data$x))
  moved <- sweep(sweep(data$x, 2, c(0.1, 1e-200, 1e200, 1), "*"), 2, c(1e9, 0, 0, 0), "+")
  expect_identical(predict_boost(fit_example(data, moved), moved), predict_boost(model, data$x))
})

test_that("values that differ by rounding alone are not told apart", {
  x <- cbind(rep(c(0.1 + 0.2, 0.3), 50))
  expect_near(predict_boost(fit_boost(x, rep(0:1, 50)), x), 0, 1e-6)
})

test_that("rows and columns left out play no part", {
  withr::local_seed(5)
  data <- boost_example(1000)
  kept <- fit_boost(data$x[1:700, ], data$y[1:700], data$levels, rounds = 5)
  expect_identical(fit_boost(data$x, data$y, data$levels, 1:700, rounds = 5), kept)
  expect_equal(fit_example(data, columns = c(2, 4))$gain > 0, c(FALSE, TRUE, FALSE, TRUE))
  expect_equal(fit_example(data, columns = integer())$rounds, 0)
})

test_that("NA joins either side, and values never seen go with most rows", {
  x <- cbind(rep(c(1, 2, NA), c(300, 100, 100)))
  for (y in list(rep(c(0, 1, 1), c(300, 100, 100)), rep(c(0, 1, 0), c(300, 100, 100)))) {
    fitted <- predict_boost(fit_boost(x, y, leaves = 2, rounds = 1), x)
    expect_equal(as.double(fitted > min(fitted)), y)
  }
  for (labels in c(0, 2)) {
    for (counts in list(c(300, 100), c(100, 300))) {
      model <- fit_boost(cbind(rep(c(1, 2), counts)), rep(0:1, counts), levels = labels, rounds = 5)
      unseen <- cbind(c(NA, if (labels > 0) 0))
      commonest <- cbind(as.double(which.max(counts)))
      expect_near(predict_boost(model, unseen), predict_boost(model, commonest), 0)
    }
  }
})

test_that("every one of hundreds of labels can be told apart", {
  withr::local_seed(6)
  classes <- rbinom(600, 1, 0.5)
  x <- cbind(as.double(rep(1:600, 30)))
  model <- fit_boost(x, classes[x], levels = 600, rounds = 30, rate = 0.5)
  expect_equal(as.double(predict_boost(model, x, 1:600) > 0), classes)
})

test_that("an interaction that no single column shows is found among many columns", {
  withr::local_seed(7)
  x <- matrix(runif(3000 * 60), 3000)
  truth <- ifelse((x[, 7] > 0.5) == (x[, 44] > 0.5), 0.7, -0.7)
  model <- fit_boost(x, rbinom(3000, 1, plogis(truth)), train = 1:2400, valid = 2401:3000)
  expect_setequal(order(-model$gain)[1:2], c(7, 44))
  expect_gt(cor(predict_boost(model, x, 2401:3000), truth[2401:3000]), 0.8)
})

test_that("separable, constant and tiny data give finite log odds", {
  cases <- list(
    list(cbind(as.double(1:200)), rep(0:1, each = 100)),
    list(matrix(1, 10, 2), rep(0:1, 5)),
    list(matrix(NA_real_, 4, 1), c(1, 1, 1, 1)),
    list(matrix(c(-1.7e308, 1.7e308), 2, 1), 0:1),
    list(matrix(0, 1, 1), 0)
  )
  for (case in cases) {
    model <- fit_boost(case[[1]], case[[2]], rounds = 500, rate = 1, ridge = 0)
    expect_lt(mean_log_loss(predict_boost(model, case[[1]]), case[[2]]), log(2) + 1e-6)
  }
})

test_that("a damaged model is refused", {
  withr::local_seed(8)
  data <- boost_example(500)
  model <- fit_example(data)
  damage <- list(
    list(intercept = NULL), list(trees = NULL), list(features = list(column = 9L)),
    list(features = list(cuts = 1)), list(features = list(labels = model$features$labels + 300L)),
    list(trees = list(feature = model$trees$feature + 4L)),
    list(trees = list(moves = !model$trees$moves)), list(trees = list(moves = raw(3))),
    list(trees = list(move_counts = -model$trees$move_counts)),
    list(trees = list(values = model$trees$values * NA))
  )
  for (change in damage) {
    expect_refusal(predict_boost(utils::modifyList(model, change), data$x), "damaged")
  }
  expect_refusal(predict_boost(model, data$x, 501), "`rows`")
})

test_that("a row's weight counts as that many rows", {
  set.seed(1)
  x <- cbind(sample(6, 400, TRUE), sample(5, 400, TRUE)) + 0
  y <- rbinom(400, 1, plogis(x[, 1] - x[, 2]))
  weights <- sample(0:3, 400, TRUE)
  copies <- rep(1:400, weights)
  grow <- function(x, y, ...) fit_boost(x, y, rounds = 10, leaves = 3, min_leaf = 0, ...)
  weighted <- grow(x, y, weights = weights, valid = 1:400)
  repeated <- grow(x[copies, ], y[copies], valid = seq_along(copies))
  expect_equal(predict_boost(weighted, x), predict_boost(repeated, x), tolerance = 1e-4)
  expect_equal(weighted$losses, repeated$losses, tolerance = 1e-4)
})

test_that("an infinite value can be split from the largest finite ones", {
  x <- cbind(rep(c(-Inf, 1, 2, Inf), 50))
  y <- as.double(is.infinite(x))
  expect_equal(predict_boost(fit_boost(x, y), x) > 0, y == 1)
})
