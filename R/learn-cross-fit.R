# How to fit a classifier to `rows`: on all folds but one, in turn, until `enough` rows have been
# left out, unless a class is small. With `eager`, "no difference" is not an answer.
#   held_out, splits  for each turn, the rows left out and the split of the others
cross_plan <- function(samples, rows, folds, enough = Inf, eager = FALSE) {
  smaller <- min(class_sizes(samples$y[rows]))
  folds <- min(folds, unit_counts(samples, rows))
  turns <- folds
  if (smaller > min(enough, 2000)) {
    turns <- min(folds, ceiling(folds * enough / length(rows)))
  }
  fold <- deal_folds(samples, rows, folds)
  features <- design_features(samples$x, thin_rows(samples, rows, 20000), samples$schema)
  list(
    whole = list(rows = rows, features = features), eager = eager,
    held_out = lapply(seq_len(turns), function(k) rows[fold == k]),
    splits = lapply(seq_len(turns), function(k) new_split(samples, rows[fold != k], features))
  )
}

# Carries out each plan, and stacks the members' scores on the folds left out. In place of its
# splits, a plan gets:
#   members       for each member, its model from each turn
#   rows, scores  all the rows left out, and each member's log ratio at them
#   stack         see learn-stack.R
#   evidence      its gain over "no difference"; see fit_stack()
cross_fit <- function(samples, plans, classifier) {
  release_memory(samples)
  learned <- learn_members(samples, lapply(plans, .subset2, "splits"), classifier)
  Map(plans, learned, f = function(plan, members) {
    rows <- unlist(plan$held_out)
    scores <- vapply(members, function(models) {
      release_memory(samples)
      clamp(unlist(log_ratios_at(models, samples$x, plan$held_out)), max_log_ratio)
    }, double(length(rows)))
    crossed <- list(
      whole = plan$whole, held_out = plan$held_out, members = members, rows = rows, scores = scores
    )
    restack(samples, crossed, plan$eager)
  })
}

restack <- function(samples, crossed, eager) {
  release_memory(samples)
  y <- samples$y[crossed$rows]
  used <- thin_places(y, 1e5)
  weights <- samples$weights[crossed$rows[used]]
  stack <- fit_stack(crossed$scores[used, , drop = FALSE], y[used], eager, weights)
  crossed$evidence <- attr(stack, "evidence")
  crossed$stack <- c(stack)
  crossed
}

# Held-out rows past this many hardly change a stack.
stacking_rows <- 20000

# With more rows, a model loses less by leaving out a larger share, and each fold costs more.
fold_count <- function(samples) {
  rows <- length(samples$rows)
  if (rows >= 100 && rows * max(10, ncol(samples$x)) <= 20000) {
    10
  } else if (rows <= 40000) {
    5
  } else if (rows <= 200000) {
    3
  } else {
    2
  }
}

# The one model that each of several cross-fits ends in (see predict_log_ratio()). Members that need
# no watched rows are fitted again to all the rows.
final_models <- function(samples, cross_fits, classifier) {
  models <- lapply(cross_fits, chosen_members)
  wholes <- lapply(cross_fits, .subset2, "whole")
  small <- vapply(wholes, function(whole) length(whole$rows) <= 50000, NA)
  for (name in c("logistic", "logistic_radial", "neighbours", "forest", "user")) {
    chosen <- vapply(models, function(model) name %in% names(model$members), NA)
    again <- which(chosen & (small | name != "logistic"))
    refitted <- if (length(again) > 0) learner_of(name, classifier)(samples, wholes[again])
    for (k in seq_along(again)) {
      models[[again[k]]]$members[[name]] <- refitted[k]
    }
  }
  models
}

# The members that have a weight, each with its models from five turns, to be averaged.
chosen_members <- function(crossed) {
  stack <- crossed$stack
  members <- lapply(crossed$members[stack$weights > 0], function(models) {
    lapply(utils::head(models, 5), function(model) {
      # The turns do the averaging now, so spare trees would only slow predictions.
      if (identical(model$kind, "trees") && length(models) > 1) model$bag <- model$bag[1]
      model
    })
  })
  stack$weights <- stack$weights[stack$weights > 0]
  list(members = members, stack = stack)
}

# A model from one split of the caller's own, whose `valid` rows both stop the learners and weigh
# them.
fit_on_split <- function(samples, split, classifier) {
  plan <- list(
    held_out = list(split$valid), eager = FALSE,
    splits = list(c(split, list(features = design_features(samples$x, split$rows, samples$schema))))
  )
  chosen_members(cross_fit(samples, list(plan), classifier)[[1]])
}
