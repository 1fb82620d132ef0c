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

# The share of 2,000 synthetic rows that are nearer to a training row than to any test row. Numbers
# are compared by rank with unit variance, and two labels are 1 apart.
share_of_copies <- function(train, test, synthetic) {
  parts <- list(train = train, test = test, synthetic = utils::head(synthetic[names(train)], 2000))
  place <- function(x) {
    if (is.numeric(x)) {
      return(rank(x) / length(x) * sqrt(12))
    }
    x <- factor(x)
    diag(nlevels(x))[x, ] / sqrt(2)
  }
  points <- as.data.frame(lapply(do.call(rbind, parts), place))
  points <- split(points, rep(names(parts), vapply(parts, nrow, 0)))
  to <- lapply(points[c("train", "test")], FNN::knnx.dist, points$synthetic, 1, "brute")
  mean((to$train < to$test) + (to$train == to$test) / 2)
}
