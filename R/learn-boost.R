# Gradient-boosted trees for the log loss, on an encoded matrix. They use no random numbers.

# What one model is to learn from, and how:
#   train, valid  row numbers. The trees up to the best loss on `valid` are kept, and `patience`
#                 more are tried. With no such rows, all `rounds` are grown.
#   offset        log odds to start from: one, one for each row, or NULL for a fitted intercept
#   columns       the columns that may be split, or NULL for all
#   leaves, rate  the size of a tree, and the share of each Newton step that is taken
#   min_leaf      the least curvature of a leaf, in rows of its parent's mean curvature
#   ridge         added to a leaf's curvature
#   bins          the most intervals into which a column of numbers is cut
#   weights       NULL, or each row's part in the training and validation losses, with a mean near 1
boost_task <- function(train, valid = integer(), offset = NULL, columns = NULL, leaves = 12,
                       rate = 0.1, rounds = if (length(valid) > 0) 1000 else 100, patience = 15,
                       min_leaf = min(20, ceiling(length(train) / 20)), ridge = 1,
                       bins = min(255, 16 + floor(sqrt(length(train)))), weights = NULL) {
  stopifnot(length(train) > 0)
  list(
    train = as.integer(train), valid = as.integer(valid), offset = as.double(offset),
    columns = columns, leaves = check_count(leaves, 2, 255), rate = check_number(rate, 0, 1),
    rounds = check_count(rounds), patience = check_count(patience, 1),
    min_leaf = check_number(min_leaf, 0), ridge = check_number(ridge, 0),
    bins = check_count(bins, 2, 255), weights = as.double(weights)
  )
}

# A model for each task. `y` is each row's class, 0 or 1, and `levels` is from label_counts().
#
# A model holds `rounds`, the number of trees kept; `gain`, each column's part in the fall of the
# training loss; `loss`, the mean log loss on `valid`; and `losses`, its path from 0 trees.
fit_boosts <- function(x, y, levels, tasks) {
  core_fit_boosts(x, y, levels, tasks, new_job("Growing trees"))
}

# One model. `...` goes to boost_task().
fit_boost <- function(x, y, levels = integer(ncol(x)), train = seq_len(nrow(x)), ...) {
  fit_boosts(x, y, levels, list(boost_task(train, ...)))[[1]]
}

# The log odds of class 1 at the given rows of `x`. Any offset is the caller's to add.
predict_boost <- function(model, x, rows = seq_len(nrow(x))) {
  core_predict_boost(model, x, as.integer(rows), new_job("Predicting"))
}
