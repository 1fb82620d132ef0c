# Which rows of the samples (see learn-samples.R) a model learns from.

# Deals `rows` at random into folds 1 to `count`, each class evenly and each unit whole.
deal_folds <- function(samples, rows, count) {
  y <- samples$y[rows]
  if (is.null(samples$units)) {
    return(core_deal_folds(y, count, new_seed()))
  }
  units <- number_groups(samples$units[rows])
  holds <- function(class) tabulate(units[y == class], max(units)) > 0
  # Units of both classes are dealt between the others, so each class reaches the folds in turn.
  core_deal_folds(1L + holds(1) - holds(0), count, new_seed())[units]
}

# The numbers of units with real rows, and with fake rows, among `rows`.
unit_counts <- function(samples, rows) {
  y <- samples$y[rows]
  if (is.null(samples$units)) {
    return(class_sizes(y))
  }
  units <- samples$units[rows]
  c(real = sum(tabulate(units[y == 1]) > 0), fake = sum(tabulate(units[y == 0]) > 0))
}

shuffle_rows <- function(rows) {
  rows[sample.int(length(rows))]
}

# Systematic resampling: each row comes as often as its weight says, rounded up or down.
resample_rows <- function(samples, rows) {
  if (is.null(samples$weights)) {
    return(rows)
  }
  rows <- shuffle_rows(rows)
  rep(rows, diff(round(cumsum(c(0, samples$weights[rows])))))
}

# The places of at most `most` of the labels `y`, dropped from the larger class first. Past 20 rows
# for each of the smaller class, more add next to nothing.
thin_places <- function(y, most) {
  sizes <- class_sizes(y)
  kept <- pmin.int(sizes, 20 * min(sizes), most - min(sizes, most %/% 2))
  if (all(kept == sizes)) seq_along(y) else core_pick_places(y, kept[2:1], new_seed())
}

thin_rows <- function(samples, rows, most) {
  places <- thin_places(samples$y[rows], most)
  if (length(places) == length(rows)) rows else rows[places]
}

# The rows that one model learns from, through `features`: all of `rows`, or `train` while it
# watches `valid`. Few watched rows stop a learner at a haphazard point, so a small split has
# `spares` that watch others.
new_split <- function(samples, rows, features) {
  fold <- deal_folds(samples, rows, max(7, min(class_sizes(samples$y[rows])) %/% 15000))
  watching <- function(k) list(train = rows[fold != k], valid = rows[fold == k])
  spares <- if (length(rows) <= 10000) lapply(2:3, watching)
  c(list(rows = rows, features = features), watching(1), list(spares = spares))
}

# A learner that stops early needs a few rows of each class to train on and to watch.
can_stop_early <- function(samples, split) {
  min(class_sizes(samples$y[split$valid])) >= 1 && min(class_sizes(samples$y[split$train])) >= 2
}
