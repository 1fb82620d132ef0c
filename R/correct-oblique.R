# A quick learner for the rounds of a generator whose margins are already right. A tree's first cut
# along a column then gains nothing, so it misses clusters in the wrong places. These boosted trees
# can also cut along the sum and the difference of strongly correlated columns.

# Twelve more columns about double the time of trees on a typical table.
oblique_pairs <- 6

# A model for round_log_ratio(), of `trees`, `pairs` and a `calibration`. A leaf spans the curvature
# of `least_rows` real rows, so that it cannot single one out.
learn_oblique <- function(samples, split, least_rows = 6) {
  y <- samples$y
  real <- split$train[y[split$train] == 1]
  some <- real[spaced_rows(length(real), 2000)]
  pairs <- choose_pairs(samples$x[some, , drop = FALSE], samples$schema)
  trees <- fit_boost(
    core_add_pairs(samples$x, seq_along(y), pairs), y,
    levels = c(label_counts(samples$schema), integer(length(pairs$slopes))),
    train = split$train, valid = split$valid, weights = samples$weights,
    leaves = min(max(length(real) %/% 20, 16), 64), rate = 0.2, ridge = 5, rounds = 150, bins = 255,
    min_leaf = least_rows * length(split$train) / length(real)
  )
  if (trees$rounds == 0) {
    return(NULL)
  }
  trees$intercept <- 0
  model <- list(trees = trees[c("intercept", "features", "trees")], pairs = pairs)
  scores <- predict_oblique(model, samples$x, split$valid)
  model$calibration <- calibrate_trees(scores, y[split$valid], samples$weights[split$valid])
  model
}

# Trees that stop early overrate some odds and underrate others. A logistic regression on the
# held-out rows gives their log ratio one slope below the `knee`, which a tenth of the real rows are
# under, and another above it. NULL unless both are positive.
calibrate_trees <- function(scores, y, weights) {
  knee <- stats::quantile(scores[y == 1], 0.1, names = FALSE)
  parts <- cbind(pmin(scores - knee, 0), pmax(scores - knee, 0))
  line <- nonnegative_regression(parts, y, balancing_weights(y, weights), 1:2, least_z = 0)
  if (all(line$weights > 0)) list(knee = knee, slopes = line$weights)
}

predict_oblique <- function(model, x, rows) {
  scores <- predict_boost(model$trees, core_add_pairs(x, rows, model$pairs))
  line <- model$calibration
  if (is.null(line)) scores else (scores - line$knee) * line$slopes[1 + (scores > line$knee)]
}

# Each new column is column `first` plus `slopes` times column `second`.
choose_pairs <- function(x, schema) {
  columns <- which(!is_discrete(schema))
  spreads <- vapply(columns, function(j) {
    diff(stats::quantile(x[, j], c(0.05, 0.95), na.rm = TRUE, names = FALSE))
  }, 0)
  usable <- which(spreads > 0 & spreads < Inf)
  ranks <- vapply(columns[usable], function(j) rank(x[, j]), double(nrow(x)))
  strength <- if (length(usable) > 1) abs(correlation_of(ranks)) else diag(1)
  pairs <- which(upper.tri(strength), arr.ind = TRUE)
  pairs <- pairs[utils::head(order(-strength[pairs]), oblique_pairs), , drop = FALSE]
  first <- rep(usable[pairs[, 1]], 2)
  second <- rep(usable[pairs[, 2]], 2)
  list(
    first = columns[first], second = columns[second],
    slopes = rep(c(1, -1), each = nrow(pairs)) * spreads[first] / spreads[second]
  )
}
