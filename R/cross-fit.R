# Fits the classifier's members on all folds of `rows` but one, in turn, and stacks their scores on
# the folds left out. It stops once `enough` rows have been left out, unless a class is small.
#   held_out  for each turn, the rows left out
#   members   for each member, its model from each turn
#   rows, scores  all the rows left out, and each member's log ratio at them
cross_fit <- function(samples, rows, classifier, folds, enough = Inf, eager = FALSE) {
  release_memory(samples)
  smaller <- min(class_sizes(samples$y[rows]))
  folds <- min(folds, smaller)
  turns <- folds
  if (smaller > min(enough, 2000)) {
    turns <- min(folds, ceiling(folds * enough / length(rows)))
  }
  fold <- deal_folds(samples, rows, folds)
  held_out <- lapply(seq_len(turns), function(k) rows[fold == k])
  splits <- lapply(seq_len(turns), function(k) new_split(samples, rows[fold != k]))
  features <- design_features(samples$x, thin_rows(samples, rows, 20000), samples$schema)
  members <- learn_members(samples, splits, features, classifier)

  job <- new_job("Predicting")
  left_out <- unlist(held_out)
  scores <- vapply(members, function(models) {
    release_memory(samples)
    parts <- Map(model_log_ratio, models, list(samples$x), held_out, list(job))
    clamp(unlist(parts), max_log_ratio)
  }, double(length(left_out)))
  crossed <- list(
    classifier = classifier, features = features, held_out = held_out, members = members,
    rows = left_out, scores = scores
  )
  restack(samples, crossed, eager)
}

restack <- function(samples, crossed, eager) {
  release_memory(samples)
  used <- match(thin_rows(samples, crossed$rows, 1e5), crossed$rows)
  scores <- crossed$scores[used, , drop = FALSE]
  crossed$stack <- fit_stack(scores, samples$y[crossed$rows[used]], eager)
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

# The one model that a cross-fit ends in: each member's models from five turns, to be averaged.
# Members that need no watched rows are fitted again to all of `rows` instead.
final_model <- function(samples, crossed, rows) {
  members <- lapply(crossed$members[crossed$stack$weights > 0], function(models) {
    lapply(utils::head(models, 5), function(model) {
      # The turns do the averaging now, so spare trees would only slow predictions.
      if (identical(model$kind, "trees")) model$bag <- model$bag[1]
      model
    })
  })
  refitted <- c(if (length(rows) <= 50000) "logistic", "forest", "user")
  for (name in intersect(names(members), refitted)) {
    learner <- if (name == "user") crossed$classifier else name
    members[name] <- learn_members(samples, list(list(rows = rows)), crossed$features, learner)
  }
  stack <- crossed$stack
  stack$weights <- stack$weights[stack$weights > 0]
  list(classifier = classifier_name(crossed$classifier), members = members, stack = stack)
}

predict_log_ratio <- function(model, x, rows = seq_len(nrow(x))) {
  check_log_ratio_model(model)
  job <- new_job("Predicting")
  total <- double(length(rows))
  for (m in seq_along(model$members)) {
    models <- model$members[[m]]
    share <- model$stack$weights[m] / length(models)
    for (one in models) {
      total <- total + share * clamp(model_log_ratio(one, x, rows, job), max_log_ratio)
    }
  }
  check_intact(!anyNA(total), "models")
  apply_stack(model$stack, total)
}

check_log_ratio_model <- function(model) {
  check_intact(is.list(model) && is.list(model$members) && is.list(model$stack), "model")
  stack <- model$stack
  finite <- function(x, size) is.double(x) && length(x) == size && all(is.finite(x))
  check_intact(finite(stack$weights, length(model$members)) && is_number(stack$intercept), "stack")
  if (!is.null(stack$curve)) {
    size <- if (is.list(stack$curve)) length(stack$curve$knots) else 0
    complete <- size > 1 && finite(stack$curve$knots, size) && finite(stack$curve$values, size)
    check_intact(complete && !is.unsorted(stack$curve$knots, strictly = TRUE), "curve")
  }
}
