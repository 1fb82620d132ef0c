# Gradient-boosted trees for the log loss, on an encoded matrix. They use no random numbers.
#
#   y, weights, offset  a value for each row of `x`: the class (0 or 1), its weight (NULL for equal
#                       weights) and log odds to start from (NULL for a fitted intercept)
#   levels              the number of labels in each column, from label_counts()
#   train, valid        row numbers. The trees up to the best loss on `valid` are kept, and
#                       `patience` more are tried. With no such rows, all `rounds` are grown.
#   columns             the columns that may be split
#   leaves, rate        the size of a tree, and the share of each Newton step that is taken
#   min_leaf            the least curvature of a leaf, in rows of its parent's mean curvature
#   min_gain            the least gain of a split, on the scale of a chi-squared statistic
#   ridge               added to a leaf's curvature, with weights scaled to a mean of 1
#   bins                the most intervals into which a column of numbers is cut
#
# The result holds `rounds`, the number of trees kept; `gain`, each column's part in the fall of the
# training loss; `loss`, the weighted mean log loss on `valid`; and `losses`, its path from 0 trees.
fit_boost <- function(x, y, weights = NULL, levels = integer(ncol(x)), train = seq_len(nrow(x)),
                      valid = integer(), offset = NULL, columns = seq_len(ncol(x)), leaves = 12,
                      rate = 0.1, rounds = if (length(valid) > 0) 1000 else 100, patience = 15,
                      min_leaf = min(20, ceiling(length(train) / 20)), min_gain = 0, ridge = 1,
                      bins = min(255, 16 + floor(sqrt(length(train))))) {
  if (!is.null(weights) && min(weights) == 0) {
    train <- train[weights[train] > 0]
    valid <- valid[weights[valid] > 0]
  }
  stopifnot(
    length(train) > 0, length(y) == nrow(x), length(levels) == ncol(x), levels >= 0,
    columns >= 1, columns <= ncol(x)
  )
  data <- list(
    y = as.double(y), weights = as.double(weights), offset = as.double(offset),
    train = as.integer(train), valid = as.integer(valid), columns = columns, levels = levels
  )
  options <- list(
    leaves = check_count(leaves, 2, 255), rate = check_number(rate, 0, 1),
    rounds = check_count(rounds), patience = check_count(patience, 1),
    min_leaf = check_number(min_leaf, 0), min_gain = check_number(min_gain, 0),
    ridge = check_number(ridge, 0), bins = check_count(bins, 2, 255)
  )
  model <- core_fit_boost(x, data, options, new_job("Growing trees"))
  model$loss <- model$losses[model$rounds + 1]
  model
}

# The log odds of class 1 at the given rows of `x`, or at all. Any offset is the caller's to add.
predict_boost <- function(model, x, rows = NULL) {
  check_intact(is.list(model), "trees")
  core_predict_boost(model, x, as.integer(rows), is.null(rows), new_job("Predicting"))
}
