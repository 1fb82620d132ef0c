# Yardsticks for synthetic tables that owe nothing to the package.

# Two random halves of the complete rows, with at most 10,000 in each.
split_in_two <- function(table, seed) {
  set.seed(seed)
  table <- droplevels(stats::na.omit(as.data.frame(table)))
  half <- min(nrow(table) %/% 2, 10000)
  parts <- split(sample(nrow(table), 2 * half), rep(c("train", "test"), each = half))
  lapply(parts, function(rows) table[rows, ])
}

# Twice a random forest's out-of-bag accuracy, less 1.
detectability <- function(test, synthetic) {
  forest <- ranger::ranger(
    x = rbind(test, synthetic[names(test)]), y = gl(2, nrow(test), labels = 1:0), num.trees = 200,
    seed = 1, num.threads = 2
  )
  1 - 2 * forest$prediction.error
}

# Each table's rows as points. Numbers count by rank with unit variance, and two labels are 1 apart.
as_points <- function(parts) {
  place <- function(x) {
    if (!is.character(x) && !is.factor(x)) {
      return(rank(replace(as.double(x), is.na(x), Inf)) / length(x) * sqrt(12))
    }
    x <- addNA(factor(x), ifany = TRUE)
    common <- utils::head(order(-table(x)), 200)
    outer(as.integer(x), common, "==") / sqrt(2)
  }
  rows <- do.call(rbind, lapply(parts, function(part) part[names(parts[[1]])]))
  split(as.data.frame(lapply(rows, place)), rep(names(parts), vapply(parts, nrow, 0)))
}

# The share of 2,000 synthetic rows that are nearer to a training row than to any test row.
share_of_copies <- function(train, test, synthetic) {
  points <- as_points(list(train = train, test = test, synthetic = utils::head(synthetic, 2000)))
  to <- lapply(points[c("train", "test")], FNN::knnx.dist, points$synthetic, 1, "brute")
  mean((to$train < to$test) + (to$train == to$test) / 2)
}

# The chance that a training row is nearer to its nearest synthetic row than a test row is to its
# own, over 2,000 of each.
membership_auc <- function(train, test, synthetic) {
  points <- as_points(list(
    train = utils::head(train, 2000), test = utils::head(test, 2000), synthetic = synthetic
  ))
  to <- lapply(points[c("train", "test")], function(rows) {
    FNN::knnx.dist(points$synthetic, rows, 1, "brute")[, 1]
  })
  mean(outer(to$train, to$test, "<") + outer(to$train, to$test, "==") / 2)
}

# Needs Python with xgboost, scikit-learn and pandas. Labels go in as their alphabetical ranks.
boosted_auc <- function(test, synthetic) {
  rows <- rbind(test, synthetic[names(test)])
  rows[] <- lapply(rows, function(x) if (is.numeric(x)) x else as.integer(factor(as.character(x))))
  path <- tempfile(fileext = ".csv")
  utils::write.csv(cbind(rows, real = rep(1:0, each = nrow(test))), path, row.names = FALSE)
  run_python("xgboost_auc.py", path)
}
