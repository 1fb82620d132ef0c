# The members of a classifier: the learners that it runs, and whose models it stacks.

# `groups` is a list of lists of splits. Each group is learned from by itself, as if the others were
# not there, but their work is pooled so that threads do not idle. Returns, for each group, a named
# list of members, each a list with a model for each split.
learn_members <- function(samples, groups, classifier) {
  splits <- unlist(groups, recursive = FALSE)
  group <- rep(seq_along(groups), lengths(groups))
  name <- classifier_name(classifier)
  members <- if (name == "auto") {
    learn_auto(samples, splits, group)
  } else {
    stats::setNames(list(learner_of(name, classifier)(samples, splits)), name)
  }
  lapply(seq_along(groups), function(g) {
    Filter(function(models) !identical(models[[1]], NA), lapply(members, `[`, group == g))
  })
}

learner_of <- function(member, classifier) {
  switch(member,
    logistic = learn_logistic,
    logistic_radial = learn_radial,
    neighbours = learn_neighbours,
    boost = learn_trees,
    mlp = learn_network,
    lasso = learn_lasso,
    forest = learn_forest,
    user = function(samples, splits) learn_user(samples, splits, classifier)
  )
}

# A member of "auto" is left out of a group that has too few rows to learn from, or so many rows or
# columns that the others do its job for less.
learn_auto <- function(samples, splits, group) {
  by_group <- function(values, summary) stats::ave(values, group, FUN = summary)
  logistic <- learn_logistic(samples, splits)
  screened <- screen_columns(samples, splits, logistic)
  rows <- by_group(lengths(lapply(splits, .subset2, "rows")), min)
  inputs <- vapply(splits, function(split) sum(split$features$shape == 0), 0L)
  narrowed <- by_group(lengths(screened), mean) < 0.75 * ncol(samples$x)
  few <- by_group(lengths(screened), max) <= 500
  near <- rows >= 100 & affords_neighbours(samples, rows)
  leafy <- list(list(leaves = 24, min_leaf = 5, bins = 255))
  learn <- function(learner, ...) learn_variants(learner, samples, list(...))
  c(
    list(logistic = logistic),
    learn(
      learn_radial,
      logistic_radial = vary(splits, rows >= 100),
      logistic_axis = vary(splits, rows >= 100, axis = TRUE),
      logistic_radial_screened = vary(splits, rows >= 100 & narrowed, columns = screened)
    ),
    learn(learn_grid, grid = vary(splits, rows >= 100, columns = screened)),
    learn(
      learn_lookup,
      lookup = vary(splits, rows >= 40),
      lookup_repeated = vary(splits, rows >= 40 & any(samples$repeated > 0), repeated = TRUE)
    ),
    learn(
      learn_neighbours,
      neighbours = vary(splits, near),
      neighbours_screened = vary(splits, near & narrowed, columns = screened)
    ),
    learn(
      learn_trees,
      boost_residual = vary(splits, rows >= 40, start = logistic),
      boost_screened = vary(splits, rows >= 40 & rows < 1e5, columns = screened, settings = leafy)
    ),
    learn(
      learn_network,
      mlp_screened = vary(splits, rows >= 60 & narrowed & few, columns = screened),
      mlp = vary(splits, rows >= 60 & inputs <= ifelse(narrowed, 300, 1000), reserve = narrowed)
    )
  )
}

# The splits that are `wanted`, with the fields in `...` added, and NULL in place of the others.
vary <- function(splits, wanted, ...) {
  Map(function(split, wanted, ...) if (wanted) c(split, list(...)), splits, wanted, ...)
}

# Runs a learner once on several results of vary(). NA marks the splits that were left out.
learn_variants <- function(learner, samples, variants) {
  splits <- unlist(variants, recursive = FALSE, use.names = FALSE)
  wanted <- lengths(splits) > 0
  models <- as.list(rep(NA, length(splits)))
  if (any(wanted)) {
    models[wanted] <- learner(samples, splits[wanted])
  }
  split(models, factor(rep(names(variants), lengths(variants)), names(variants)))
}

# For each split, the columns that its logistic model picked, and those in which that has left
# something to find.
screen_columns <- function(samples, splits, logistic) {
  tasks <- lapply(splits, function(split) new_task(samples, split$rows, 1e5))
  log_ratios <- log_ratios_at(logistic, samples$x, lapply(tasks, .subset2, "rows"))
  tasks <- vary(tasks, TRUE, log_ratios = log_ratios)
  Map(run_tasks(core_screen_columns, tasks, "Screening columns"), logistic, f = function(z, model) {
    columns <- sort(union(model$picked, which(z > 0)))
    # With nothing significant, the best lead is followed: held-out rows will judge it.
    if (length(columns) > 0) columns else which(z == max(z))
  })
}
