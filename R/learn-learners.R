# A learner takes the samples and a list of splits (see learn-splits.R), and returns a model (see
# learn-models.R) for each split. Where a split has `columns`, the learner reads no others.

# What the core needs to fit one model: the table, at `most` so many of `rows`, and `...`.
new_task <- function(samples, rows, most, ...) {
  rows <- thin_rows(samples, rows, most)
  list(x = samples$x, y = samples$y, weights = samples$weights, rows = rows, ...)
}

# A result for each task, or NULL for NULL. The longest start first, so that threads end together.
run_tasks <- function(core_learner, tasks, label) {
  sizes <- vapply(tasks, function(task) length(task$rows) * (20 + length(task$features$shape)), 0)
  turns <- order(sizes, decreasing = TRUE)[seq_len(sum(sizes > 0))]
  replace(vector("list", length(tasks)), turns, core_learner(tasks[turns], new_job(label)))
}

learn_logistic <- function(samples, splits) {
  fit_polynomials(lapply(splits, function(split) {
    most <- max(2000, min(50000, 5e6 %/% max(1, feature_count(split$features))))
    new_task(samples, split$rows, most, features = split$features)
  }))
}

fit_polynomials <- function(tasks) {
  Map(run_tasks(core_fit_logistic, tasks, "Picking terms"), tasks, f = function(fit, task) {
    model <- new_polynomial(fit$terms, fit$coefficients, task$features)
    if (!is.null(model)) {
      # The columns of the terms that stood out alone, and not only as a group.
      model$picked <- setdiff(task$features$columns[, c(fit$terms[, seq_len(fit$picked)])], 0L)
    }
    model
  })
}

# `terms` has three rows: the features whose product each term is, then zeros.
new_polynomial <- function(terms, coefficients, features) {
  used <- setdiff(terms, 0L)
  if (length(used) == 0) {
    return(NULL)
  }
  terms[] <- match(terms, used, 0L)
  features <- stored_features(select_features(features, used))
  list(
    kind = "polynomial", columns = columns_read(features), features = features, terms = terms,
    coefficients = coefficients
  )
}

learn_grid <- function(samples, splits) {
  tasks <- lapply(splits, function(split) {
    # The grid counts whole rows, so weights are rounded to numbers of copies.
    rows <- resample_rows(samples, split$rows)
    if (min(class_sizes(samples$y[rows])) > 0) {
      new_task(samples[c("x", "y")], rows, 30000, columns = split$columns)
    }
  })
  lapply(run_tasks(core_fit_grid, tasks, "Placing cuts"), function(grid) {
    if (length(grid$columns) > 0) c(list(kind = "grid"), grid)
  })
}

learn_network <- function(samples, splits) {
  tasks <- lapply(splits, function(split) {
    features <- plain_features(split$features, split$columns)
    inputs <- feature_count(features)
    if (inputs > 0 && can_stop_early(samples, split)) {
      most <- max(2000, min(3e5, 1e7 %/% inputs))
      task <- new_task(samples, split$train, most, features = features)
      task$valid <- thin_rows(samples, split$valid, most %/% 10)
      task$options <- network_options(length(task$rows), inputs, isTRUE(split$reserve))
      task
    }
  })
  Map(run_tasks(core_fit_mlp, tasks, "Training"), tasks, f = function(network, task) {
    if (!is.null(task)) {
      features <- stored_features(task$features)
      list(
        kind = "network", columns = columns_read(features), features = features, network = network
      )
    }
  })
}

# A few inputs are likely to matter, and get depth for fine detail. Of many, most are likely noise.
# A `reserve` is there only for what other networks were not shown, and stays narrow.
network_options <- function(rows, inputs, reserve) {
  few <- inputs <= 4
  batch_size <- if (rows < 10000) 64 else if (rows < 50000) 128 else 256
  check_every <- min(200, max(10, ceiling(rows / batch_size)))
  list(
    hidden = rep(if (rows < 10000 || reserve) 32L else 64L, if (few) 4 else 3),
    batch_size = batch_size, check_every = check_every, max_steps = 120 * check_every,
    patience = 10, learning_rate = if (few || rows >= 10000) 0.007 else 0.01, weight_decay = 0.02,
    input_penalty = if (few) 0 else 0.35 / sqrt(rows) * min(1, inputs / 10), seed = new_seed()
  )
}

# Where a split has a model to `start` from, the trees learn only what that has missed. Its
# `settings` go to boost_task(). Trees that find something are grown again on the split's spares, to
# be averaged.
learn_trees <- function(samples, splits) {
  able <- vapply(splits, can_stop_early, NA, samples = samples)
  models <- vector("list", length(splits))
  splits <- splits[able]
  offsets <- tree_offsets(samples, splits)
  # `parts` are the train and valid rows to use, and `of` the split that each comes from.
  grow <- function(parts, of) {
    tasks <- Map(parts, splits[of], offsets[of], f = function(part, split, offset) {
      given <- list(part$train, part$valid, offset, split$columns, weights = samples$weights)
      do.call(boost_task, c(given, split$settings))
    })
    release_memory(samples)
    fit_boosts(samples$x, samples$y, label_counts(samples$schema), tasks)
  }
  firsts <- grow(splits, seq_along(splits))
  spares <- Map(firsts, splits, f = function(first, split) {
    found <- first$rounds > 0 && (first$losses[1] - first$loss) * length(split$valid) > 1
    # Few watched rows can hide a find, so a second look is taken where that is cheap.
    doubtful <- length(split$valid) < 200 && ncol(samples$x) * length(split$train) < 1e5
    if (found || doubtful) split$spares
  })
  of <- rep(seq_along(splits), lengths(spares))
  others <- grow(unlist(spares, recursive = FALSE), of)
  models[able] <- lapply(seq_along(splits), function(k) new_trees(c(firsts[k], others[of == k])))
  models
}

# For each split, the log odds that its trees start from: one, or one for each row of the table.
tree_offsets <- function(samples, splits) {
  starts <- lapply(splits, .subset2, "start")
  row_sets <- lapply(starts, function(start) if (is.null(start)) 1L else seq_along(samples$y))
  Map(log_ratios_at(starts, samples$x, row_sets), splits, f = function(log_ratios, split) {
    log_ratios + prior_log_odds(samples, split$rows)
  })
}

new_trees <- function(bag) {
  gain <- Reduce(`+`, lapply(bag, .subset2, "gain"))
  bag <- lapply(bag, `[`, c("intercept", "features", "trees"))
  if (any(gain > 0)) list(kind = "trees", columns = which(gain > 0), bag = bag)
}
